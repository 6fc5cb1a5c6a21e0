/* SPDX-License-Identifier: GPL-2.0-only */
/* Adds names, lines and inlined functions to a recording, from the files at hand as it is read. */
#ifndef INPUT_ADD_NAMES_H
#define INPUT_ADD_NAMES_H

#include "symbolize/names.h"

/* A sink that passes everything on to @next, with better frames. Borrows both. */
struct sink *add_names_create(struct sink *next, const struct names_options *options);
void add_names_destroy(struct sink *sink);
DEFINE_CLEANUP(add_names_destroy, struct sink)

#endif
