// SPDX-License-Identifier: GPL-2.0-only
#include "symbolize/intervals.h"

#include <stdlib.h>

#define MAX_OVERLAP 1024 /* keeps a look-up quick whatever the input */

void intervals_add(struct intervals *intervals, uint64_t start, uint64_t end, uint32_t value)
{
	*vector_add(&intervals->all) =
		(struct interval){ .start = start, .end = end, .value = value };
}

static int compare_intervals(const void *left, const void *right)
{
	const struct interval *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start) ?:
							       (a->end < b->end) - (a->end > b->end);
}

void intervals_sort(struct intervals *intervals)
{
	struct interval *all = intervals->all.items;

	if (!all)
		return;
	qsort(all, intervals->all.count, sizeof(*all), compare_intervals);
	for (size_t i = 0; i < intervals->all.count; i++) {
		uint32_t outer = i;

		while (outer && all[outer - 1].end <= all[i].start)
			outer = all[outer - 1].outer;
		all[i].outer = outer;
	}
}

static bool is_tighter(const struct interval *a, const struct interval *b)
{
	if (a->end - a->start != b->end - b->start)
		return a->end - a->start < b->end - b->start;
	return a->value > b->value;
}

const struct interval *intervals_find(const struct intervals *intervals, uint64_t address)
{
	const struct interval *last = vector_floor(&intervals->all, start, address), *best = NULL;
	size_t low = last ? last + 1 - intervals->all.items : 0;

	for (unsigned int steps = 0; low && steps < MAX_OVERLAP; steps++) {
		const struct interval *interval = &intervals->all.items[low - 1];

		if (address < interval->end && (!best || is_tighter(interval, best)))
			best = interval;
		low = interval->outer;
	}
	return best;
}
