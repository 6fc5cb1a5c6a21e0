// SPDX-License-Identifier: GPL-2.0-only
#include "resolve/nodes.h"

#include <stdlib.h>

#define FIRST_CAPACITY_BITS 13
/* It grows fourfold while memory is of less account than the time that growing takes. */
#define SMALL_CAPACITY_BITS 17

void nodes_forget(struct nodes *nodes)
{
	free(nodes->slots);
	*nodes = (struct nodes){};
}

/* The key's slot, or the free one where it would go. */
static inline uint64_t *find(const struct nodes *nodes, uint64_t key)
{
	size_t mask = (1UL << nodes->capacity_bits) - 1;
	size_t at = key * 0x9e3779b97f4a7c15 >> (64 - nodes->capacity_bits);

	while (nodes->slots[at] && nodes->slots[at] >> NODE_BITS != key)
		at = (at + 1) & mask;
	return &nodes->slots[at];
}

static __attribute__((noinline)) void grow(struct nodes *nodes)
{
	size_t old_capacity = nodes->slots ? 1UL << nodes->capacity_bits : 0;
	AUTO_FREE uint64_t *old = nodes->slots;

	if (!old)
		nodes->capacity_bits = FIRST_CAPACITY_BITS;
	else
		nodes->capacity_bits += nodes->capacity_bits <= SMALL_CAPACITY_BITS ? 2 : 1;
	nodes->most = 1U << (nodes->capacity_bits - 1);
	nodes->slots = xcalloc(1UL << nodes->capacity_bits, sizeof(*old));
	for (size_t at = 0; at < old_capacity; at++)
		if (old[at])
			*find(nodes, old[at] >> NODE_BITS) = old[at];
}

uint32_t nodes_number(struct nodes *nodes, struct sink *sink, uint32_t caller, uint32_t frame)
{
	uint64_t key = (uint64_t)caller << NODE_BITS | frame;
	uint64_t *slot;

	if (nodes->count >= nodes->most)
		grow(nodes);
	slot = find(nodes, key);
	if (*slot)
		return *slot & ((1 << NODE_BITS) - 1);
	*slot = key << NODE_BITS | ++nodes->count;
	sink->node(sink, &(struct sink_node){ .caller = caller, .frame = frame });
	return nodes->count;
}
