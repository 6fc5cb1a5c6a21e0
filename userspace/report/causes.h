/* SPDX-License-Identifier: GPL-2.0-only */
/* Why something is missing from a recording, and what to do about it. */
#ifndef REPORT_CAUSES_H
#define REPORT_CAUSES_H

#include "profile/profile.h"

struct cause {
	const char *key; /* for JSON; never changes */
	const char *text;
	const char *remedy;
};

/* Any number gives a cause. */
const struct cause *cause_of_loss(enum ksonde_loss loss);
extern const struct cause cause_missed, cause_missed_returns, cause_throttled;

/* What is missing in one file for one cause. */
struct shortfall {
	const struct cause *cause;
	const char *path; /* NULL for a stack without any user frame */
	uint64_t samples;
	uint64_t addresses; /* unnamed ones */
};

/* Those of a cause lie together, the worst first. */
struct shortfalls {
	VECTOR(struct shortfall) list;
};

struct shortfalls truncated_stacks(const struct profile *profile);
struct shortfalls unnamed_addresses(const struct profile *profile);
void shortfalls_release(struct shortfalls *shortfalls);

/* The known cgroups, the busiest first. Free the result. */
struct profile_cgroup *busiest_cgroups(const struct profile *profile, size_t *count);
/* As record's --unwind has it. */
const char *unwind_name(enum ksonde_unwind unwind);

#endif
