// SPDX-License-Identifier: GPL-2.0-only
#include "profile/balance.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* What the rank in hand has spent in a function. */
struct share {
	uint64_t self;
	uint64_t total;
	const struct profile_stack *counted_for;
};

void spread_add(struct spread *spread, uint32_t rank, uint64_t weight)
{
	spread->min = spread->ranks ? MIN(spread->min, weight) : weight;
	if (!spread->ranks++ || weight > spread->max) {
		spread->max = weight;
		spread->max_rank = rank;
	}
	spread->sum += weight;
}

static void spread_finish(struct spread *spread, size_t ranks)
{
	if (spread->ranks < ranks)
		spread->min = 0;
}

uint64_t spread_mean(const struct spread *spread, size_t ranks)
{
	return spread->sum / ranks + (2 * (spread->sum % ranks) >= ranks);
}

double spread_imbalance(const struct spread *spread, size_t ranks)
{
	if (spread->min == spread->max)
		return 0;
	return 100 * ((double)spread->max * (double)ranks / (double)spread->sum - 1);
}

static size_t count_ranks(const struct profile *profile)
{
	struct idmap seen = {};
	size_t count;

	vector_for_each(stack, &profile->stacks)
		if (stack->rank != PROFILE_NO_RANK)
			idmap_set(&seen, 0, stack->rank, true);
	count = seen.count;
	idmap_clear(&seen);
	return count;
}

static int compare_ranks(const void *left, const void *right)
{
	const struct profile_stack *a = left, *b = right;

	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	return (a->node > b->node) - (a->node < b->node);
}

/* Only the rank's own stacks are walked, so many ranks take no more than their stacks do. */
static const struct profile_stack *add_rank(const struct profile *profile, struct balance *balance,
					    struct share *shares, const struct profile_stack *first,
					    const struct profile_stack *end)
{
	const struct profile_node *nodes = profile->nodes.items;
	const struct profile_stack *stack = first;
	id_list touched = {};

	for (; stack < end && stack->rank == first->rank; stack++) {
		if (stack->node)
			shares[nodes[stack->node].function].self += stack->weight;
		for (uint32_t node = stack->node; node; node = nodes[node].caller) {
			struct share *share = &shares[nodes[node].function];

			if (!share->counted_for)
				*vector_add(&touched) = nodes[node].function;
			if (share->counted_for != stack)
				share->total += stack->weight;
			share->counted_for = stack;
		}
	}
	vector_for_each(function, &touched) {
		spread_add(&balance->functions[*function].self, first->rank,
			   shares[*function].self);
		spread_add(&balance->functions[*function].total, first->rank,
			   shares[*function].total);
		shares[*function] = (struct share){};
	}
	free(touched.items);
	return stack;
}

struct balance balance_find(const struct selection *selection)
{
	const struct profile *profile = selection->profile;
	struct balance balance = { count_ranks(profile) };
	size_t count = selection->ranked.count;
	AUTO_FREE struct profile_stack *stacks = NULL;
	AUTO_FREE struct share *shares = NULL;

	if (balance.ranks < 2 || !count)
		return balance;
	balance.functions = xcalloc(profile->functions.count, sizeof(*balance.functions));
	shares = xcalloc(profile->functions.count, sizeof(*shares));
	stacks = xcalloc(count, sizeof(*stacks));
	memcpy(stacks, selection->ranked.items, count * sizeof(*stacks));
	qsort(stacks, count, sizeof(*stacks), compare_ranks);
	for (const struct profile_stack *stack = stacks; stack < stacks + count;)
		stack = add_rank(profile, &balance, shares, stack, stacks + count);
	for (size_t i = 0; i < profile->functions.count; i++) {
		spread_finish(&balance.functions[i].self, balance.ranks);
		spread_finish(&balance.functions[i].total, balance.ranks);
	}
	return balance;
}

void balance_release(struct balance *balance)
{
	free(balance->functions);
}
