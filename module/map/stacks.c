// SPDX-License-Identifier: GPL-2.0-only
#include "map/stacks.h"

#include "map/map.h"

#define HEADER_WORDS (sizeof(struct ks_stack) / sizeof(u64))
#define KIND_WORDS (sizeof(struct ks_stack_kind) / sizeof(u64))
#define BYTES_PER_CHAIN 256

int ks_stacks_init(struct ks_stacks *stacks, u32 bytes)
{
	u32 chains = roundup_pow_of_two(bytes / BYTES_PER_CHAIN ?: 1);

	stacks->seed = get_random_u64();
	stacks->head_mask = chains - 1;
	stacks->used = 1;
	stacks->room = max_t(s64, (s64)bytes - chains * sizeof(u32), sizeof(u64)) / sizeof(u64);
	stacks->heads = ks_zeroed(chains * sizeof(u32));
	stacks->words = ks_uncleared(stacks->room * sizeof(u64));
	return stacks->heads && stacks->words ? 0 : -ENOMEM;
}

void ks_stacks_release(struct ks_stacks *stacks)
{
	kvfree(stacks->heads);
	kvfree(stacks->words);
}

static __always_inline u32 *head_for(const struct ks_stacks *stacks,
				     const struct ks_stack_kind *kind, const u64 *frames)
{
	u64 hash = ks_hash_words(stacks->seed, (const u64 *)kind, KIND_WORDS);

	return &stacks->heads[ks_hash_words(hash, frames, kind->words) & stacks->head_mask];
}

static __always_inline u32 search(const struct ks_stacks *stacks, u32 number,
				  const struct ks_stack_kind *kind, const u64 *frames)
{
	while (number) {
		const struct ks_stack *stack = ks_stacks_at(stacks, number);

		if (ks_same_words((const u64 *)&stack->kind, (const u64 *)kind, KIND_WORDS) &&
		    ks_same_words(stack->frames, frames, kind->words))
			break;
		number = stack->next;
	}
	return number;
}

u32 ks_stacks_search(const struct ks_stacks *stacks, const struct ks_stack_kind *kind,
		     const u64 *frames)
{
	/* Pairs with ks_stacks_add(). */
	return search(stacks, smp_load_acquire(head_for(stacks, kind, frames)), kind, frames);
}

static void list_as_new(struct ks_stacks *stacks, u32 number)
{
	u32 newest = READ_ONCE(stacks->newest);

	do {
		ks_stacks_at(stacks, number)->older = newest;
	} while (!try_cmpxchg(&stacks->newest, &newest, number));
}

/* Of two CPUs that add one stack at once, the slower wastes its copy. */
u32 ks_stacks_add(struct ks_stacks *stacks, const struct ks_stack_kind *kind, const u64 *frames,
		  u64 time)
{
	u32 number = READ_ONCE(stacks->used), size = HEADER_WORDS + kind->words;
	u32 *head, first, found;
	struct ks_stack *stack;

	do {
		if (size > stacks->room - number)
			return 0;
	} while (!try_cmpxchg(&stacks->used, &number, number + size));
	stack = ks_stacks_at(stacks, number);
	stack->time = time;
	stack->kind = *kind;
	ks_copy_words(stack->frames, frames, kind->words);
	/* Before another CPU can find it: whoever reads its number in a map can then take it. */
	list_as_new(stacks, number);

	head = head_for(stacks, kind, frames);
	/* Pairs with the exchange below. */
	first = smp_load_acquire(head);
	while (!(found = search(stacks, first, kind, frames))) {
		stack->next = first;
		if (try_cmpxchg(head, &first, number))
			return number;
	}
	return found;
}

const struct ks_stack *ks_stacks_find(const struct ks_stacks *stacks, u64 number)
{
	u32 used = READ_ONCE(stacks->used), other;
	const struct ks_stack *stack;
	struct ks_stack_kind kind;

	if (!number || number >= used || used - number < HEADER_WORDS)
		return NULL;
	stack = ks_stacks_at(stacks, number);
	ks_copy_words((u64 *)&kind, (const u64 *)&stack->kind, KIND_WORDS);
	if (used - number - HEADER_WORDS < kind.words)
		return NULL;
	/* Pairs with ks_stacks_add(). */
	other = smp_load_acquire(head_for(stacks, &kind, stack->frames));
	while (other && other != number)
		other = ks_stacks_at(stacks, other)->next;
	return other ? stack : NULL;
}
