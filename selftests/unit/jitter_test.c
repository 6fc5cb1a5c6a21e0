// SPDX-License-Identifier: GPL-2.0-only
/* The module's varied periods, on a model of a loop in a third of which a sample costs more. */
#include <math.h>

#include "source/jitter.h"

#include "kselftest_harness.h"

#define LOOPS 200
#define SAMPLES 20000
#define MS 1000000

FIXTURE(periods){};

FIXTURE_VARIANT(periods)
{
	bool is_clock;
	u64 period;
	/* A loop is tight if it is much shorter than the part of a period that varies by chance. */
	u64 longest_loop;
};

FIXTURE_VARIANT_ADD(periods, of_the_default_clock){ true, MS, 10000 };
FIXTURE_VARIANT_ADD(periods, of_a_fast_clock){ true, MS / 15, 1000 };
FIXTURE_VARIANT_ADD(periods, of_the_fastest_clock){ true, KSONDE_MIN_CLOCK_PERIOD, 1000 };
FIXTURE_VARIANT_ADD(periods, of_a_pmu){ false, MS, 10000 };

FIXTURE_SETUP(periods)
{
}

FIXTURE_TEARDOWN(periods)
{
}

static u64 next_gap(const FIXTURE_VARIANT(periods) * variant, struct ks_jitter *jitter)
{
	if (variant->is_clock)
		return ks_jitter_clock(jitter, variant->period);
	return ks_jitter_frequency(jitter, (s64)variant->period + jitter->added);
}

/* How far the dear third's samples are from their share, in standard deviations of pure chance. */
static double imbalance(const FIXTURE_VARIANT(periods) * variant, unsigned int *seed)
{
	u64 third = 50 + rand_r(seed) % (variant->longest_loop / 3 - 50), at = 0;
	u64 costs[2] = { 3000 + rand_r(seed) % 3000, 6000 + rand_r(seed) % 3000 };
	struct ks_jitter jitter = { .place = rand_r(seed) };
	int dear = 0;

	for (int i = 0; i < SAMPLES; i++) {
		dear += at < third;
		at = (at + next_gap(variant, &jitter) - costs[at < third]) % (3 * third);
	}
	return (dear - SAMPLES / 3.0) / sqrt(SAMPLES * 2 / 9.0);
}

TEST_F(periods, favour_no_part_of_a_tight_loop)
{
	unsigned int seed = 1;
	double squares = 0;

	for (int loop = 0; loop < LOOPS; loop++)
		squares += pow(imbalance(variant, &seed), 2);
	TH_LOG("the spread is %.2f times that of chance", sqrt(squares / LOOPS));
	EXPECT_TRUE(sqrt(squares / LOOPS) <= 1.2);
}

TEST_F(periods, keep_their_mean_and_leave_time_for_the_handler)
{
	u64 sum = 0, shortest = U64_MAX, expected = SAMPLES * variant->period;
	struct ks_jitter jitter = {};

	for (int i = 0; i < SAMPLES; i++) {
		u64 gap = next_gap(variant, &jitter);

		sum += gap;
		shortest = min_t(u64, shortest, gap);
	}
	EXPECT_GE(shortest, 35000);
	EXPECT_GE(sum, expected - expected / 500);
	EXPECT_LE(sum, expected + expected / 500);
}

TEST_HARNESS_MAIN
