// SPDX-License-Identifier: GPL-2.0-only
/* Suites: arm64-counted */
/* Threads and processes that live less than a period get their true share, and others pay nothing. */
#include <math.h>
#include <signal.h>
#include <sys/personality.h>

#include "lib/guest/stacks.h"
#include "lib/guest/stat.h"

#include "kselftest_harness.h"

/* A turn takes 2 ns here, so each works for a fifth of the default period. */
#define FIFTH_OF_A_MS "spin 100000"
/* 200 ms in each function, in pieces of 0.1 ms. */
#define MANY_BRIEF "threads 2000 spin 50000"

static void expect_near(struct __test_metadata *_metadata, const char *what, double truth,
			double seen, double slack)
{
	TH_LOG("%s: %.1f, and the truth is %.1f", what, seen, truth);
	EXPECT_TRUE(fabs(seen - truth) <= slack);
}

/* Only the user's part is known. The faults after a fork depend on where the stack happens to lie. */
static double weight_of(const struct folded *folded, const char *function)
{
	return (double)(folded_count(folded, "...;%s;...", function) -
			folded_count(folded, "...;%s;...;*_[k]", function));
}

/* Records it, and expects @each events in either function. */
static void expect_even(struct __test_metadata *_metadata, const char *arguments, double each)
{
	struct ran ran = run_shell("ksonde record %s", arguments);
	double in_short, in_main;
	struct folded folded;

	ASSERT_STATUS(0, ran);
	folded = folded_read("");
	in_short = weight_of(&folded, "short_work");
	in_main = weight_of(&folded, "main_work");
	expect_near(_metadata, "percent", 50, 100 * in_short / (in_short + in_main), 5);
	expect_near(_metadata, "both", 2 * each, in_short + in_main, each / 5);
}

TEST(three_thousand_threads_get_their_half_by_default)
{
	expect_even(_metadata, "-- sampling_short threads 3000 " FIFTH_OF_A_MS, 600e6);
}

TEST(three_thousand_processes_get_their_half_by_default)
{
	expect_even(_metadata, "-- sampling_short processes 3000 " FIFTH_OF_A_MS, 600e6);
}

/* At the default rate, two rounds of this program take very nearly one period. */
TEST(threads_get_their_half_of_a_clock)
{
	expect_even(_metadata, "-e cpu-clock -- sampling_short threads 3000 " FIFTH_OF_A_MS, 600e6);
}

/* Here the share varies as a coin's would, so 3,000 threads would miss by chance now and then. */
TEST(threads_get_their_half_of_the_whole_machines_clock)
{
	expect_even(_metadata, "-a -e cpu-clock -- sampling_short threads 9000 " FIFTH_OF_A_MS,
		    1800e6);
}

TEST(threads_get_their_half_of_a_fixed_period)
{
	expect_even(_metadata, "-e cycles -c 1000003 -- sampling_short threads 1000 " FIFTH_OF_A_MS,
		    200e6);
}

TEST(threads_get_their_half_of_a_software_event)
{
	expect_even(_metadata, "-e page-faults -c 47 -- sampling_short threads 1000 fault 10",
		    10000);
	expect_even(_metadata, "-e page-faults -F 4999 -- sampling_short threads 2000 fault 10",
		    20000);
}

/* A thread may wait for a page as well, so only the switches of the sleep itself are counted. */
TEST(a_context_switch_is_the_leaving_threads)
{
	struct folded folded = folded_record("-e cs -c 1 -- sampling_short threads 20 sleep 3");

	ASSERT_STATUS(0, folded.ran);
	EXPECT_EQ(60, folded_count(&folded, "...;short_work;...;do_nanosleep_[k];..."));
	EXPECT_EQ(60, folded_count(&folded, "...;main_work;...;do_nanosleep_[k];..."));
}

TEST(threads_born_to_a_running_process_get_their_half)
{
	struct started started = start_shell(
		"sh -c 'until grep -q running /proc/ksonde; do sleep 0.1; done; exec sampling_short " MANY_BRIEF
		"'");

	expect_even(_metadata, xasprintf("-e task-clock -F 3999 -p %d", started.pid), 200e6);
}

TEST(a_scripts_profile_probe_gives_them_their_half)
{
	struct ran ran = run_shell(
		"ksonde trace -f folded -e 'profile:hz:4000 { @[ustack] = count(); }' -c 'sampling_short threads 4000 spin 50000"
		"' | awk '/short_work/ { n += $NF } END { print n + 0 }'");

	expect_near(_metadata, "samples", 1600, strtod(ran.out, NULL), 160);
}

/* The kernel takes a task's own counters away before that. */
TEST(a_process_is_sampled_while_it_frees_its_memory)
{
	const char *command = "-e cpu-clock -c 100003 %s -- sampling_short processes 300 spin 1";
	struct folded all = folded_record(command, "-a"), own = folded_record(command, "");
	double truth = (double)folded_count(&all, "sampling_short;...;exit_mmap_[k];...");

	ASSERT_TRUE(truth > 50);
	expect_near(_metadata, "samples", truth,
		    (double)folded_count(&own, "sampling_short;...;exit_mmap_[k];..."), truth / 4);
}

TEST(a_setuid_program_is_sampled)
{
	ASSERT_STATUS(0, run_shell("cp %s setuid && chmod 4711 setuid",
				   beside_test("workloads/sampling_short")));
	expect_even(_metadata, "-e cpu-clock -F 3999 --user nobody -- ./setuid " MANY_BRIEF, 200e6);
	EXPECT_EQ(NULL, strstr(run_shell("ksonde info").out, "setuid exec"));
}

static double interrupts(void)
{
	return strtod(run_shell("awk '/^intr/ { print $2 }' /proc/stat").out, NULL);
}

static double interrupts_in_half_a_second_of_work(void)
{
	double before = interrupts();

	run_shell("sampling_short threads 1 spin 125000000");
	return interrupts() - before;
}

TEST(other_tasks_are_not_interrupted)
{
	static const char *const events[] = { "cycles -F 9999", "cycles -c 100000",
					      "cpu-clock -F 9999" };
	/* Sampling them would add 5,000. */
	long most = (long)interrupts_in_half_a_second_of_work() + 100, count;

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		struct started recorder = start_shell(
			"ksonde record -e %s -- sh -c 'echo begun; exec sleep 1000'", events[i]);

		ASSERT_TRUE(started_says(&recorder, "begun"));
		count = (long)interrupts_in_half_a_second_of_work();
		/* At first the recorder may still be reading the command's files from the host. */
		if (count >= most)
			count = (long)interrupts_in_half_a_second_of_work();
		EXPECT_LT(count, most)
		TH_LOG("%s", events[i]);
		started_finish(&recorder, SIGINT);
	}
}

TEST(other_tasks_events_are_not_in_the_targets_weights)
{
	const char *command = "-e page-faults -- sampling_short processes 100 sleep 1";
	struct started other;
	struct folded folded;
	struct ran ran;
	double truth;

	/* Where the stack happens to lie decides how many faults each child takes. */
	ASSERT_NE(-1, personality(ADDR_NO_RANDOMIZE));
	truth = (double)stat_count(stat_json("%s", command));
	other = start_shell("sampling_short threads 1000000 fault 100");
	ran = run_shell("ksonde record %s", command);
	started_finish(&other, SIGKILL);
	ASSERT_STATUS(0, ran);
	folded = folded_read("");
	expect_near(_metadata, "faults", truth, (double)folded_count(&folded, "..."), truth / 20);
}

TEST_HARNESS_MAIN
