/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Starts each thread's own counter part of the way through its first period. A thread that lives
 * a fifth of a period then has one chance in five of a sample, which weighs a whole period.
 */
#ifndef KS_SOURCE_STAGGER_H
#define KS_SOURCE_STAGGER_H

#include "compat/perf_period.h"
#include "source/counter.h"

struct ks_stagger {
	const struct ks_counter *counter;
	struct ks_hook on_fork;
	atomic_t gone; /* of the last thread's period, as a fraction of 2^32 */
	u64 busy_period; /* with a frequency: that of a thread that runs all the time */
};

/* After the start of @counter, which is on tasks. */
int ks_stagger_start(struct ks_stagger *stagger, const struct ks_counter *counter,
		     struct netlink_ext_ack *why);
void ks_stagger_stop(struct ks_stagger *stagger);

/*
 * In the overflow handler of a counter with a frequency. The kernel gives a new thread the first
 * thread's period, which is too short if that mostly sleeps. The new thread's would then grow while
 * it lives, and it would lose more at its end than its head start makes up for.
 */
static inline void ks_stagger_note_period(struct ks_stagger *stagger,
					  const struct perf_event *event)
{
	u64 before = READ_ONCE(stagger->busy_period);

	WRITE_ONCE(stagger->busy_period, max(ks_perf_period_length(event), before - before / 64));
}

#endif
