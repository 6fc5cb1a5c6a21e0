/* SPDX-License-Identifier: GPL-2.0-only */
/* Kernel functions by address, compact enough to keep all of them and to cache as bytes. */
#ifndef SYMBOLIZE_KERNEL_TABLE_H
#define SYMBOLIZE_KERNEL_TABLE_H

#include <stdio.h>

#include "base/cursor.h"
#include "base/memory.h"

struct kernel_symbol {
	uint64_t start;
	const char *name;
	const char *module; /* "" in the kernel proper */
};

struct kernel_entry {
	uint64_t start;
	uint32_t size;
	uint32_t text; /* in the table's strings: the type letter, the name, NUL, the module, NUL */
};

/* Empty when zeroed. */
struct kernel_table {
	VECTOR(struct kernel_entry) entries;
	VECTOR(char) strings;
};

void kernel_table_clear(struct kernel_table *table);
/* The caller sets the size, and sorts before any search. */
struct kernel_entry *kernel_table_add(struct kernel_table *table, char type,
				      struct kernel_symbol symbol);
void kernel_table_sort(struct kernel_table *table);

char kernel_table_type(const struct kernel_table *table, const struct kernel_entry *entry);
struct kernel_symbol kernel_table_symbol(const struct kernel_table *table,
					 const struct kernel_entry *entry);

/* The last entry that starts at or below @address, or NULL. */
static inline const struct kernel_entry *kernel_table_floor(const struct kernel_table *table,
							    uint64_t address)
{
	return vector_floor(&table->entries, start, address);
}

/* Of a function's aliases, it gives the most telling. */
bool kernel_table_find(const struct kernel_table *table, uint64_t address,
		       struct kernel_symbol *symbol);

void kernel_table_pack(const struct kernel_table *table, FILE *out);
/* False for bytes that make no sense. */
bool kernel_table_unpack(struct cursor *from, struct kernel_table *table);

static inline const char *kernel_table_name(const struct kernel_table *table,
					    const struct kernel_entry *entry)
{
	return table->strings.items + entry->text + 1;
}

#endif
