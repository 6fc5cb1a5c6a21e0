/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Even periods can fall in step with a loop, and then sample the same part of it each time. This
 * varies them.
 */
#ifndef KS_SOURCE_JITTER_H
#define KS_SOURCE_JITTER_H

#include <ksonde/control.h>

#include "compat/portable.h"

/* Of one CPU's counter. Only its overflow handler touches it. */
struct ks_jitter {
	u32 place; /* a fraction of 2^32 */
	s64 added; /* to the period that the kernel last chose for a frequency */
};

/*
 * A fraction that is as good as random. A sample's cost depends on where it lands, and moves the
 * next one. With any pattern in the gaps, that draws the samples to one part of a tight loop. The
 * square alone still has one.
 */
static __always_inline u32 ks_jitter_scatter(u32 place)
{
	u32 square = place * place;

	return (square ^ (square >> 16)) * GOLDEN_RATIO_32;
}

/*
 * How late in its period a clock's sample comes. Steps of the golden ratio spread over a long loop
 * more evenly than chance, and the blur hides their pattern from a tight one.
 */
static __always_inline u64 ks_jitter_delay(u32 place, u64 span, u64 blur)
{
	return mul_u64_u32_shr(span, place, 32) +
	       mul_u64_u32_shr(blur, ks_jitter_scatter(place), 32);
}

/*
 * The gap to a clock's next sample. Each period still has one, but at another place in it. The
 * timer skips a gap that is over before the handler ends, so the steps make none shorter than the
 * shortest period that a user may ask for.
 */
static inline u64 ks_jitter_clock(struct ks_jitter *jitter, u64 period)
{
	u64 blur = period / 8;
	u64 room = period - min_t(u64, period, KSONDE_MIN_CLOCK_PERIOD + blur);
	u64 span = min_t(u64, period, room * 3 / 2);
	u64 rest = period - ks_jitter_delay(jitter->place, span, blur);

	jitter->place += GOLDEN_RATIO_32;
	return rest + ks_jitter_delay(jitter->place, span, blur);
}

/* The next period of a PMU's event with a frequency, whose samples weigh what they counted. */
static inline u64 ks_jitter_frequency(struct ks_jitter *jitter, s64 length)
{
	/* The kernel may have cut the period since, by more than was added. */
	s64 size = max_t(s64, jitter->added, -jitter->added);
	s64 chosen = size <= length / 4 ? length - jitter->added : length;

	jitter->place += GOLDEN_RATIO_32;
	jitter->added = mul_u64_u32_shr(chosen / 4, ks_jitter_scatter(jitter->place), 32) -
			chosen / 8;
	return chosen + jitter->added;
}

#endif
