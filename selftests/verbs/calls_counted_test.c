// SPDX-License-Identifier: GPL-2.0-only
/* Suites: arm64-counted */
/* The times and counters of calls, where the clock and the PMU are exact. */
#include <signal.h>

#include "kselftest_harness.h"
#include "lib/guest/calls.h"

#define MS 1000000LL
#define TURNS 2000000LL

#define EXPECT_WITHIN(percent, expected, called, name, field)                            \
	do {                                                                             \
		long long true_ = (expected), seen_ = called_field(called, name, field); \
		TH_LOG("%s %s: %lld for %lld", name, field, seen_, true_);               \
		EXPECT_NEAR(true_, seen_, true_ *(percent) / 100);                       \
	} while (0)

TEST(exclusive_times_are_those_of_the_spins_and_sleeps)
{
	struct called called = calls_of("'uprobe:timed:t_*' -- timed known 5");

	EXPECT_WITHIN(5, 15 * MS, called, "t_outer", "exclusive_ns");
	EXPECT_WITHIN(5, 80 * MS, called, "t_outer", "inclusive_ns");
	EXPECT_WITHIN(5, 30 * MS, called, "t_spins", "exclusive_ns");
	EXPECT_WITHIN(5, 35 * MS, called, "t_sleeps", "exclusive_ns");
	EXPECT_WITHIN(5, 2 * MS, called, "t_spins", "p50_ns");
	EXPECT_WITHIN(5, 4 * MS, called, "t_spins", "p99_ns");
}

TEST(a_function_is_charged_its_own_instructions_beside_a_busy_neighbour)
{
	struct started neighbour = start_shell("count_work loop 0");
	struct called called =
		calls_of("-e instructions:u 'uprobe:timed:t_loops*' -- timed loops %lld", TURNS);

	EXPECT_WITHIN(1, 2 * TURNS, called, "t_loops", "counters/0/exclusive");
	EXPECT_WITHIN(1, 8 * TURNS, called, "t_loops", "counters/0/inclusive");
	EXPECT_WITHIN(1, 6 * TURNS, called, "t_loops_inside", "counters/0/exclusive");
	EXPECT_EQ(128 + SIGKILL, started_finish(&neighbour, SIGKILL).status);
}

TEST(the_calibrated_cost_is_what_a_program_feels)
{
	struct called user =
		calls_of("--max-overhead 100 uprobe:timed:t_leaf -- timed user-pairs 2000");
	struct called kernel =
		calls_of("--max-overhead 100 kprobe:%s -- timed pairs 5000", GETPPID);
	int64_t plain = strtoll(run_shell("timed pairs 5000").out, NULL, 10);

	EXPECT_WITHIN(10, called_printed(user, ""), user, "t_leaf", "probe_cost/total_ns");
	EXPECT_WITHIN(10, called_field(user, "t_leaf", "min_ns"), user, "t_leaf",
		      "probe_cost/inside_ns");
	EXPECT_WITHIN(10, called_printed(kernel, "") - plain, kernel, GETPPID,
		      "probe_cost/total_ns");
}

TEST_HARNESS_MAIN
