/* SPDX-License-Identifier: GPL-2.0-only */
/* The time for which an address keeps a name, on the samples' clock. */
#ifndef SYMBOLIZE_PERIOD_H
#define SYMBOLIZE_PERIOD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

#define FOR_EVER UINT64_MAX
#define ALL_TIME ((struct period){ 0, FOR_EVER })

struct period {
	uint64_t from;
	uint64_t until; /* inclusive */
};

static inline bool period_has(struct period period, uint64_t time)
{
	return time >= period.from && time <= period.until;
}

static inline void period_narrow(struct period *period, struct period other)
{
	period->from = MAX(period->from, other.from);
	period->until = MIN(period->until, other.until);
}

/* Narrows @period to the side of @change that @time is on. The change itself counts as after. */
static inline void period_split(struct period *period, uint64_t change, uint64_t time)
{
	period_narrow(period, time < change ? (struct period){ 0, change - 1 } :
					      (struct period){ change, FOR_EVER });
}

#endif
