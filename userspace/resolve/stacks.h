/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Turns raw addresses into the nodes of a window. Two caches keep that cheap: one
 * knows whole chains of callers, and one a single call from a known node. The leaf
 * is no part of a chain, as it differs from sample to sample where its callers do not.
 */
#ifndef RESOLVE_STACKS_H
#define RESOLVE_STACKS_H

#include <string.h>

#include "resolve/frames.h"
#include "resolve/nodes.h"

#define STACK_AWAITED UINT32_MAX
#define KERNEL_MAP_VERSION 0

#define CALL_BITS 14
#define CHAIN_BITS 14
#define CHAIN_ROOM_WORDS (1 << 17)
#define STACK_HASH_FACTOR 0x9e3779b97f4a7c15ULL

/* Whose addresses these are. */
struct stack_owner {
	uint64_t map_version;
	const struct ksonde_sample *sample;
};

struct known_call {
	uint64_t address;
	uint64_t map_version;
	uint32_t caller;
	uint32_t node; /* 0 in a free slot */
};

struct known_chain {
	uint64_t map_version;
	uint32_t shape; /* how many frames, and how many of them in the kernel */
	uint32_t node;
	__u64 addresses[];
};

/* The mapping that the last new address was in. The next is likely to be there too. */
struct recent_range {
	uint64_t map_version; /* KERNEL_MAP_VERSION if there is none */
	struct range range;
};

struct stacks {
	struct sink *sink;
	const struct spaces *spaces;
	struct frames *frames;
	struct mapped_file *awaited; /* the reason for the last STACK_AWAITED */
	struct nodes nodes;
	struct recent_range recent;
	uint32_t room_used;
	uint32_t
		last_chain; /* in @chains: a kernel probe often has the same callers as at its last hit */
	uint32_t chains[1 << CHAIN_BITS]; /* where each starts in @room; 0 if none */
	struct known_call calls[1 << CALL_BITS];
	uint64_t room[CHAIN_ROOM_WORDS];
};

/* For a new window. */
void stacks_forget(struct stacks *stacks);
/* For when addresses have gained names, or changed them. */
void stacks_forget_addresses(struct stacks *stacks);

/* For when files may be freed. */
static inline void stacks_forget_range(struct stacks *stacks)
{
	stacks->recent.map_version = KERNEL_MAP_VERSION;
}

/* The slow halves of the two functions below. */
uint32_t stacks_add_call(struct stacks *stacks, struct stack_owner owner, uint32_t caller,
			 uint64_t address, struct known_call *slot);
uint32_t stacks_add_chain(struct stacks *stacks, struct stack_owner owner, const __u64 *addresses,
			  uint32_t shape, uint32_t *slot);

/* The node for @address under @caller, or STACK_AWAITED. */
static inline uint32_t stacks_call(struct stacks *stacks, struct stack_owner owner, uint32_t caller,
				   uint64_t address)
{
	uint64_t hash = (address + ((uint64_t)caller << 24) + owner.map_version) *
			STACK_HASH_FACTOR;
	struct known_call *call = &stacks->calls[hash >> (64 - CALL_BITS)];

	if (call->address == address && call->caller == caller &&
	    call->map_version == owner.map_version && call->node)
		return call->node;
	return stacks_add_call(stacks, owner, caller, address, call);
}

static inline const struct known_chain *stacks_known_chain(const struct stacks *stacks,
							   const uint32_t *slot,
							   struct stack_owner owner,
							   const __u64 *addresses, uint32_t shape)
{
	const struct known_chain *chain = (const struct known_chain *)&stacks->room[*slot];
	bool is_same = chain->shape == shape && chain->map_version == owner.map_version &&
		       !memcmp(chain->addresses, addresses, (uint16_t)shape * sizeof(*addresses));

	return is_same ? chain : NULL;
}

/* The node for @count @addresses, the first @in_kernel of them the kernel's; or STACK_AWAITED. */
static inline uint32_t stacks_chain(struct stacks *stacks, struct stack_owner owner,
				    const __u64 *addresses, size_t count, uint32_t in_kernel)
{
	const __u64 *at = addresses, *end = addresses + count;
	uint32_t shape = count | in_kernel << 16;
	const struct known_chain *chain;
	uint64_t hash = owner.map_version;
	uint32_t *slot;

	if (!count)
		return 0;
	if (in_kernel) {
		chain = stacks_known_chain(stacks, &stacks->chains[stacks->last_chain], owner,
					   addresses, shape);
		if (chain)
			return chain->node;
	}
	if (count & 1)
		hash += *at++;
	if (count & 2) {
		hash += at[0] + at[1];
		at += 2;
	}
	for (; at != end; at += 4)
		hash = hash * STACK_HASH_FACTOR + at[0] + at[1] + at[2] + at[3];
	stacks->last_chain = hash * STACK_HASH_FACTOR >> (64 - CHAIN_BITS);
	slot = &stacks->chains[stacks->last_chain];
	chain = stacks_known_chain(stacks, slot, owner, addresses, shape);
	return chain ? chain->node : stacks_add_chain(stacks, owner, addresses, shape, slot);
}

#endif
