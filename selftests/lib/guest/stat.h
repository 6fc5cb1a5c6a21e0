/* SPDX-License-Identifier: GPL-2.0-only */
/* What the tests of stat share. */
#ifndef LIB_GUEST_STAT_H
#define LIB_GUEST_STAT_H

#include "lib/json_path.h"
#include "lib/run.h"

/* Runs "ksonde stat --json ARGUMENTS", which must succeed. */
yajl_val stat_json(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The first event's count, of a whole result or of one row. */
int64_t stat_count(yajl_val counts);

/* Makes the cgroup @name, if it is not there yet, and returns its directory. */
char *cgroup_make(const char *name);

#define EXPECT_NEAR(expected, seen, slack)                                            \
	do {                                                                          \
		int64_t wanted_ = (expected), got_ = (seen);                          \
		EXPECT_LE(llabs(got_ - wanted_), (int64_t)(slack))                    \
		TH_LOG("%lld is not near %lld", (long long)got_, (long long)wanted_); \
	} while (0)

#endif
