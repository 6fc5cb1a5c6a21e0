/* SPDX-License-Identifier: GPL-2.0-only */
/* Knows each distinct string once, by a 128-bit hash. Empty when zeroed. */
#ifndef BASE_INTERNER_H
#define BASE_INTERNER_H

#include "base/arena.h"
#include "base/idmap.h"

struct interner {
	struct idmap numbers;
	VECTOR(const char *) copies; /* by number less one */
	struct arena arena;
};

/* Leaves it empty. */
void interner_clear(struct interner *interner);

/* An interner serves one of these two. This one numbers strings from 1, and keeps none of them. */
uint32_t interner_number(struct interner *interner, const char *text, bool *is_new);
/* This one gives the one copy of @text, so that equal strings are equal pointers. */
const char *interner_copy(struct interner *interner, const char *text);

#endif
