/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Even periods can fall in step with a loop, and then sample the same part of it each time. This
 * varies them by steps of the golden ratio, which spread more evenly than chance.
 */
#ifndef KS_SOURCE_JITTER_H
#define KS_SOURCE_JITTER_H

#include <ksonde/control.h>
#include <linux/hash.h>

#include "compat/perf_period.h"

/* Of one CPU's counter. Only its overflow handler touches it. */
struct ks_jitter {
	u32 place; /* a fraction of 2^32 */
	s64 added; /* to the period that the kernel last chose for a frequency */
};

/*
 * How late in its period a clock's sample comes. The steps alone give only two lengths of gap.
 * Since a sample's cost depends on where it lands, a tight loop would then draw the samples to one
 * of its parts. The square of @place is as good as random, and blurs them.
 */
static __always_inline u64 ks_jitter_delay(u32 place, u64 span, u64 blur)
{
	return mul_u64_u32_shr(span, place, 32) + mul_u64_u32_shr(blur, place * place, 32);
}

/*
 * Each period still has one sample, but at another place in it. The timer skips a gap that is over
 * before the handler ends, so the steps make none shorter than the shortest period that a user may
 * ask for.
 */
static inline void ks_jitter_clock(struct ks_jitter *jitter, struct perf_event *event)
{
	u64 period = event->attr.sample_period, blur = period / 8;
	u64 room = period - min_t(u64, period, KSONDE_MIN_CLOCK_PERIOD + blur);
	u64 span = min(period, room * 3 / 2);
	u64 rest = period - ks_jitter_delay(jitter->place, span, blur);

	jitter->place += GOLDEN_RATIO_32;
	ks_perf_set_period_length(event, rest + ks_jitter_delay(jitter->place, span, blur));
}

/* For a PMU's event with a frequency, whose samples weigh what was counted since the last. */
static inline void ks_jitter_frequency(struct ks_jitter *jitter, struct perf_event *event)
{
	s64 length = ks_perf_period_length(event);
	/* The kernel may have cut the period since, by more than was added. */
	s64 chosen = abs(jitter->added) <= length / 4 ? length - jitter->added : length;

	jitter->place += GOLDEN_RATIO_32;
	jitter->added = mul_u64_u32_shr(chosen / 4, jitter->place, 32) - chosen / 8;
	ks_perf_set_period_length(event, chosen + jitter->added);
}

#endif
