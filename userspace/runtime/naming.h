/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts the texts of a place together as its language would write them. */
#ifndef RUNTIME_NAMING_H
#define RUNTIME_NAMING_H

#include <ksonde/records.h>

#include "base/memory.h"

struct language_name {
	char *function;
	char *file; /* "" if it has none */
};

/* @texts are by role; each is NULL or valid until the call returns. Free both parts of the result. */
struct language_name language_name_of(enum ksonde_language language,
				      char *const texts[KSONDE_TEXT_ROLES]);
/* The @size @bytes as UTF-8, to free. Bytes of no stated encoding stay as they are. */
char *language_text(enum ksonde_encoding encoding, const void *bytes, size_t size);

#endif
