/* SPDX-License-Identifier: GPL-2.0-only */
/* Each distinct stack, stored once and for good. Stacks are compared whole, never by hash. */
#ifndef KS_MAP_STACKS_H
#define KS_MAP_STACKS_H

#include <ksonde/sample.h>

#include "compat/portable.h"

/* All that tells one stack from another, apart from its frames. */
struct ks_stack_kind {
	u32 space;
	u32 generation;
	u16 words; /* the frames, and the parts that follow them as in a sample */
	u8 end; /* enum ksonde_stack_end */
	bool user;
	u16 flags;
	u16 part_words;
} __aligned(8);

struct ks_stack {
	u32 next;
	u32 older; /* in the list of those that have not been taken */
	u64 time;
	struct ks_stack_kind kind;
	u64 frames[];
};

/* A stack's number is the word at which it starts, and is never 0. */
struct ks_stacks {
	u32 *heads;
	u64 *words;
	u64 seed;
	u32 head_mask;
	u32 room;
	u32 used ____cacheline_aligned;
	u32 newest; /* of those that have not been taken */
};

#define KS_MAX_STACK_BYTES (1 << 30)

/* Sleeps. @stacks starts zeroed, and needs its release also after a failure. */
int ks_stacks_init(struct ks_stacks *stacks, u32 bytes);
void ks_stacks_release(struct ks_stacks *stacks);

/* These three are for any context. The first gives 0 for a new stack, the others without room. */
u32 ks_stacks_search(const struct ks_stacks *stacks, const struct ks_stack_kind *kind,
		     const u64 *frames);
u32 ks_stacks_add(struct ks_stacks *stacks, const struct ks_stack_kind *kind, const u64 *frames,
		  u64 time);

static inline u32 ks_stacks_intern(struct ks_stacks *stacks, const struct ks_stack_kind *kind,
				   const u64 *frames)
{
	return ks_stacks_search(stacks, kind, frames) ?: ks_stacks_add(stacks, kind, frames, 0);
}

/* The newest of the stacks added since the last call, or 0. Their @older leads to the rest. */
static inline u32 ks_stacks_take_new(struct ks_stacks *stacks)
{
	return xchg(&stacks->newest, 0);
}

static inline struct ks_stack *ks_stacks_at(const struct ks_stacks *stacks, u32 number)
{
	return (struct ks_stack *)(stacks->words + number);
}

/* For a number that a script gave, which could be any: NULL unless it is a stack's. */
const struct ks_stack *ks_stacks_find(const struct ks_stacks *stacks, u64 number);

#endif
