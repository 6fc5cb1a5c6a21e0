// SPDX-License-Identifier: GPL-2.0-only
/* Suites: arm64-counted */
/* Samples of a real PMU's cycles, against a count and a split of work that are known. */
#include <math.h>

#include "lib/guest/stacks.h"

#include "kselftest_harness.h"

#define PERIOD 200000

static struct folded record(const char *rate)
{
	return folded_record("-e cycles %s -- sampling_split", rate);
}

static struct folded record_by_period(void)
{
	return folded_shared(xasprintf("-c %d", PERIOD), record);
}

/*
 * The count is of a run of its own. QEMU drops an overflow's interrupt if a second counter is
 * switched in while it is pending.
 */
TEST(a_fixed_period_gives_count_over_period_samples)
{
	struct folded folded = record_by_period();
	double expected = strtod(run_shell("sampling_split 10 count").out, NULL) / PERIOD;
	double samples = (double)info_count(&folded, "samples");

	ASSERT_STATUS(0, folded.ran);
	TH_LOG("%.0f samples for %.1f periods", samples, expected);
	ASSERT_TRUE(expected > 1000);
	EXPECT_TRUE(fabs(samples / expected - 1) <= 0.02);
	EXPECT_EQ(0, info_count(&folded, "throttled"));
}

static void expect_split(struct __test_metadata *_metadata, const struct folded *folded)
{
	static const struct {
		const char *function;
		double percent;
	} parts[] = { { "seventy", 70 }, { "twenty", 20 }, { "ten", 10 } };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		uint64_t weight = folded_count(folded, "sampling_split;" TO_MAIN ";%s;spin",
					       parts[i].function);
		double percent = 100.0 * (double)weight / (double)folded_count(folded, "...");

		TH_LOG("%s: %.2f%%", parts[i].function, percent);
		EXPECT_TRUE(fabs(percent - parts[i].percent) <= 2);
	}
	EXPECT_CHAIN(folded, "...;spin", "sampling_split;" TO_MAIN ";seventy|twenty|ten;spin");
}

TEST(work_split_70_20_10_is_reported_so_by_period)
{
	struct folded folded = record_by_period();

	ASSERT_STATUS(0, folded.ran);
	expect_split(_metadata, &folded);
}

TEST(work_split_70_20_10_is_reported_so_by_frequency)
{
	struct ran ran = run_shell("ksonde record -e cycles -F 4999 -- sampling_split");
	struct folded folded;

	ASSERT_STATUS(0, ran);
	folded = folded_read("");
	expect_split(_metadata, &folded);
}

/* A sample costs more on the deep stack, which moves the next one's place in the loop. */
TEST(a_clock_does_not_favour_one_part_of_a_tight_loop)
{
	static const int rates[] = { 4999, 7001, 9973, 14983 };

	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		struct folded folded =
			folded_record("-e cpu-clock -F %d -- sampling_tight", rates[i]);
		double shallow = (double)folded_count(&folded, "...;main;spin");
		double deep = (double)folded_count(&folded, "...;descend;spin");

		ASSERT_STATUS(0, folded.ran);
		TH_LOG("%d Hz: %.0f shallow and %.0f deep", rates[i], shallow, deep);
		ASSERT_TRUE(shallow + deep > 500);
		/* Four standard deviations of a fair coin. */
		EXPECT_TRUE(fabs(shallow - deep) <= 4 * sqrt(shallow + deep));
	}
}

TEST(a_period_of_a_few_cycles_is_refused_with_the_limit)
{
	struct ran ran = run_shell("ksonde record -e cycles -c 100 -- echo ran");

	ASSERT_STATUS(125, ran);
	EXPECT_STREQ("", ran.out);
	EXPECT_CONTAINS(ran.err, "the shortest period is 10000");
}

TEST(diff_passes_a_program_against_itself_and_fails_a_tenth_more_work)
{
	const char *record = "ksonde record -q -e cycles:u -o %s -- sampling_split %d";
	struct ran slower;

	ASSERT_STATUS(0, run_shell(record, "first", 10));
	ASSERT_STATUS(0, run_shell(record, "again", 10));
	ASSERT_STATUS(0, run_shell(record, "slower", 11));
	ASSERT_STATUS(0, run_shell("ksonde diff --sort total --fail-above 0 first again"));
	ASSERT_STATUS(0, run_shell("ksonde diff --sort total --fail-above 0 again first"));
	slower = run_shell("ksonde diff --fail-above 5 first slower");
	ASSERT_STATUS(3, slower);
	TH_LOG("%s", slower.err);
}

TEST_HARNESS_MAIN
