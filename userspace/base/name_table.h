/* SPDX-License-Identifier: GPL-2.0-only */
/* A table from names to pointers, in an arena. Empty when zeroed. */
#ifndef BASE_NAME_TABLE_H
#define BASE_NAME_TABLE_H

#include "base/arena.h"

struct name_slot {
	const char *name; /* NULL in a free slot */
	void *value;
};

struct name_table {
	struct name_slot *slots;
	size_t capacity;
	size_t count;
};

/* NULL if there is none. */
void *name_table_get(const struct name_table *table, const char *name);
/* @name is borrowed. */
void name_table_set(struct arena *arena, struct name_table *table, const char *name, void *value);

#endif
