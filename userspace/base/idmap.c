// SPDX-License-Identifier: GPL-2.0-only
#include "base/idmap.h"

#include <stdlib.h>

#include "base/memory.h"

static inline size_t home_of(const struct idmap *map, uint64_t high, uint64_t low)
{
	const uint64_t golden = 0x9e3779b97f4a7c15;
	uint64_t mixed = (high * golden ^ low) * golden;

	return (mixed ^ mixed >> 32) * golden >> 32 & (map->capacity - 1);
}

/* The key's slot, or the free one where it would go. */
static inline struct idmap_slot *find(const struct idmap *map, uint64_t high, uint64_t low)
{
	for (size_t at = home_of(map, high, low);; at = (at + 1) & (map->capacity - 1)) {
		struct idmap_slot *slot = &map->slots[at];

		if (!slot->value || (slot->low == low && slot->high == high))
			return slot;
	}
}

static __attribute__((noinline)) void grow(struct idmap *map)
{
	struct idmap old = *map;

	map->capacity = old.capacity ? 2 * old.capacity : 16;
	map->slots = xcalloc(map->capacity, sizeof(*map->slots));
	for (const struct idmap_slot *slot = old.slots; slot != old.slots + old.capacity; slot++)
		if (slot->value)
			*find(map, slot->high, slot->low) = *slot;
	free(old.slots);
}

uint64_t idmap_get(const struct idmap *map, uint64_t high, uint64_t low)
{
	return map->count ? find(map, high, low)->value : 0;
}

void idmap_set(struct idmap *map, uint64_t high, uint64_t low, uint64_t value)
{
	struct idmap_slot *slot;

	if (4 * map->count >= 3 * map->capacity)
		grow(map);
	slot = find(map, high, low);
	map->count += !slot->value;
	*slot = (struct idmap_slot){ high, low, value };
}

void idmap_remove(struct idmap *map, uint64_t high, uint64_t low)
{
	size_t mask = map->capacity - 1;
	size_t hole;

	if (!idmap_get(map, high, low))
		return;
	hole = find(map, high, low) - map->slots;
	/* Later entries of the run move up, so that no search stops short of them. */
	for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
		size_t home = home_of(map, map->slots[at].high, map->slots[at].low);

		if (((at - home) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].value = 0;
	map->count--;
}

void idmap_clear(struct idmap *map)
{
	free(map->slots);
	*map = (struct idmap){};
}

const struct idmap_slot *idmap_next(const struct idmap *map, const struct idmap_slot *slot)
{
	for (size_t at = slot ? slot - map->slots + 1 : 0; at < map->capacity; at++)
		if (map->slots[at].value)
			return &map->slots[at];
	return NULL;
}
