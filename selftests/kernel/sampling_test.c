// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12 arm64 newest */
/* Rates of sampling: true weights, the limits, and the kernel's own throttle. */
#include <math.h>

#include "lib/guest/stacks.h"

#include "kselftest_harness.h"

#define RATE_LIMIT "/proc/sys/kernel/perf_event_max_sample_rate"
#define TIME_LIMIT "/proc/sys/kernel/perf_cpu_time_max_percent"
#define CPU_1_ONLINE "/sys/devices/system/cpu/cpu1/online"
#define SHOW_SYSCTLS "cat /proc/sys/kernel/perf_*"

/* The kernel takes no new rate while its limit on time is off, as it is in the guests. */
#define SET_RATE_LIMIT(rate)                                                                 \
	"old=$(cat " TIME_LIMIT ") && echo 25 >" TIME_LIMIT " && echo " rate " >" RATE_LIMIT \
	" && echo $old >" TIME_LIMIT

static int set_rate_limit(long rate)
{
	return run_shell(SET_RATE_LIMIT("%ld"), rate).status;
}

static long rate_limit(void)
{
	return strtol(run_shell("cat " RATE_LIMIT).out, NULL, 10);
}

FIXTURE(rate)
{
	long old_limit;
};

/* The kernel's default, which a slow emulated PMU may have made it lower. */
FIXTURE_SETUP(rate)
{
	self->old_limit = rate_limit();
	ASSERT_EQ(0, set_rate_limit(100000));
}

FIXTURE_TEARDOWN(rate)
{
	EXPECT_EQ(0, set_rate_limit(self->old_limit));
}

static double percent_in_bursts(const struct folded *folded)
{
	double burst = (double)folded_count(folded, "*;" TO_MAIN ";burst;fault");
	double trickle = (double)folded_count(folded, "*;" TO_MAIN ";trickle;fault");

	return 100 * burst / (burst + trickle);
}

TEST_F(rate, a_bursty_event_is_reported_in_its_true_proportions)
{
	struct folded samples = folded_record("-e page-faults -F 999 -- sampling_bursts");
	struct folded faults = folded_read("");
	double total = (double)folded_count(&faults, "...;fault");
	double true_total = strtod(samples.ran.out, NULL);

	ASSERT_STATUS(0, samples.ran);
	TH_LOG("bursts are 90%% of %.0f faults: reported as %.2f%% of %.0f, from %.2f%% of %ju samples",
	       true_total, percent_in_bursts(&faults), total, percent_in_bursts(&samples),
	       (uintmax_t)folded_count(&samples, "..."));
	EXPECT_TRUE(fabs(percent_in_bursts(&faults) - 90) <= 2);
	EXPECT_TRUE(fabs(total / true_total - 1) <= 0.05);
}

TEST_F(rate, throttling_is_reported)
{
	struct folded folded;

	ASSERT_EQ(0, set_rate_limit(100));
	folded = folded_record("-e cpu-clock -c 200000 -- sampling_split");
	ASSERT_STATUS(0, folded.ran);
	TH_LOG("throttled %jd times", (intmax_t)info_count(&folded, "throttled"));
	EXPECT_LT(0, info_count(&folded, "throttled"));
	EXPECT_CONTAINS(folded.ran.err, "the kernel throttled sampling");
	EXPECT_CONTAINS(run_shell("ksonde info").out, "lower -F or raise -c");
}

TEST_F(rate, a_command_is_sampled_on_a_cpu_that_went_offline_and_came_back)
{
	struct folded folded = folded_record("-e cpu-clock -- sh -ec 'echo 0 >" CPU_1_ONLINE
					     "; echo 1 >" CPU_1_ONLINE
					     "; exec taskset 2 sampling_split'");

	ASSERT_STATUS(0, folded.ran);
	EXPECT_LT(10, folded_count(&folded, "sampling_split;" TO_MAIN ";seventy;spin"));
}

static void expect_refusal(struct __test_metadata *_metadata, const char *rate, const char *limit)
{
	struct ran ran = run_shell("ksonde record -e cpu-clock %s -- echo ran", rate);

	ASSERT_STATUS(125, ran);
	EXPECT_STREQ("", ran.out);
	EXPECT_CONTAINS(ran.err, limit);
	EXPECT_EQ(1, count_lines(ran.err));
	EXPECT_NE(0, access(scratch_path("ksonde.data"), F_OK));
}

TEST_F(rate, one_that_could_lock_the_machine_up_is_refused_with_the_limit)
{
	expect_refusal(_metadata, "-F 25001", "25,000");
	expect_refusal(_metadata, "-c 39999", "40000 ns");
}

TEST_F(rate, one_above_the_kernels_limit_is_refused_and_the_limit_left)
{
	ASSERT_EQ(0, set_rate_limit(500));
	expect_refusal(_metadata, "-F 501", "kernel.perf_event_max_sample_rate, which is 500");
	EXPECT_EQ(500, rate_limit());
}

TEST_F(rate, the_default_yields_to_the_kernels_limit_and_no_sysctl_changes)
{
	struct ran ran;
	char *before;

	ASSERT_EQ(0, set_rate_limit(500));
	before = run_shell(SHOW_SYSCTLS).out;
	ran = run_shell("ksonde record -e cpu-clock -- " SHOW_SYSCTLS);
	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.err, "sampling at only 500 Hz");
	EXPECT_STREQ(before, ran.out);
	EXPECT_STREQ(before, run_shell(SHOW_SYSCTLS).out);
}

TEST_F(rate, a_limit_lowered_during_the_run_is_told_with_its_remedy)
{
	struct ran ran =
		run_shell("ksonde record -e cpu-clock -- sh -c '" SET_RATE_LIMIT("2000") "'");

	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.err, "from 100000 to 2000");
	EXPECT_CONTAINS(ran.err, "sysctl kernel.perf_event_max_sample_rate=100000");
	EXPECT_EQ(2000, rate_limit());
}

TEST_HARNESS_MAIN
