/* SPDX-License-Identifier: GPL-2.0-only */
/* How evenly the ranks of a parallel job share each function's cost. */
#ifndef PROFILE_BALANCE_H
#define PROFILE_BALANCE_H

#include "profile/selection.h"

/* A rank that never ran the function counts with 0. */
struct spread {
	uint64_t sum;
	uint64_t min;
	uint64_t max;
	uint32_t max_rank;
	uint32_t ranks; /* that ran it */
};

struct function_spread {
	struct spread self;
	struct spread total;
};

struct balance {
	size_t ranks; /* with any sample, selected or not */
	struct function_spread *functions; /* one for each of the profile's; NULL below two ranks */
};

struct balance balance_find(const struct selection *selection);
void balance_release(struct balance *balance);

/* Takes each rank's weight once. The spread starts zeroed. */
void spread_add(struct spread *spread, uint32_t rank, uint64_t weight);
uint64_t spread_mean(const struct spread *spread, size_t ranks);
/* By how many percent the maximum exceeds the mean. */
double spread_imbalance(const struct spread *spread, size_t ranks);

#endif
