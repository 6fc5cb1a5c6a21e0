/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns all of a file's call-frame information into the table that the module walks by. */
#ifndef UNWIND_COMPILE_H
#define UNWIND_COMPILE_H

#include "unwind/input.h"

/* Raise this with any change to the rules that a file gets, or caches will keep the old ones. */
#define COMPILER_VERSION 10

#define UNWIND_TEXT_(number) #number
#define UNWIND_TEXT(number) UNWIND_TEXT_(number)
/* For a struct file_entry. */
#define UNWIND_RECIPE(what) \
	what " " UNWIND_TEXT(COMPILER_VERSION) " " UNWIND_TEXT(KSONDE_TABLE_VERSION)

/*
 * Reads all that compile_table() would, in the same order, so that the file need
 * not be read again. False if there is more than a table can be made of.
 */
bool read_for_table(struct unwind_input *input);
/* Gives the bytes of a table, to free. */
struct error *compile_table(struct unwind_input *input, void **bytes, size_t *size) MUST_CHECK;

#endif
