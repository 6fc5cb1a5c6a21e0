// SPDX-License-Identifier: GPL-2.0-only
#include "base/name_table.h"

#include <string.h>
#include <xxhash.h>

static struct name_slot *find_slot(const struct name_table *table, const char *name)
{
	for (size_t i = XXH3_64bits(name, strlen(name));; i++) {
		struct name_slot *slot = &table->slots[i & (table->capacity - 1)];

		if (!slot->name || !strcmp(slot->name, name))
			return slot;
	}
}

void *name_table_get(const struct name_table *table, const char *name)
{
	return table->count ? find_slot(table, name)->value : NULL;
}

void name_table_set(struct arena *arena, struct name_table *table, const char *name, void *value)
{
	struct name_slot *slot;

	if (table->count >= table->capacity / 2) {
		struct name_table old = *table;

		table->capacity = old.capacity ? 2 * old.capacity : 8;
		table->slots = arena_alloc(arena, table->capacity * sizeof(*table->slots));
		for (size_t i = 0; i < old.capacity; i++)
			if (old.slots[i].name)
				*find_slot(table, old.slots[i].name) = old.slots[i];
	}
	slot = find_slot(table, name);
	table->count += !slot->name;
	*slot = (struct name_slot){ name, value };
}
