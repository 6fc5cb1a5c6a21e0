/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef LBR_PMU_H
#define LBR_PMU_H

#include <linux/types.h>

#define LBR_PMU_SIZE 16

struct lbr_pmu_calls {
	/* If not 0, so many are counted, and only the end of a period is an overflow. */
	__u64 events;
	__u64 top;
	__u64 count;
	__u64 calls[LBR_PMU_SIZE]; /* newest first */
};

#endif
