// SPDX-License-Identifier: GPL-2.0-only
/* Suites: arm64-counted */
/* Instruction counts, where the emulated PMU is exact. */
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/memory.h"
#include "kselftest_harness.h"
#include "lib/guest/stat.h"

/* With as many digits as each other, so that parsing them takes the same work. */
#define SHORT_LOOP 10000000
#define LONG_LOOP 60000000
#define LOOP_DIFFERENCE (2LL * (LONG_LOOP - SHORT_LOOP))
#define TEN_COUNTERS "-e r8,r8,r8,r8,r8,r8,r8,r8,r8,r8"

/* @command has a %d for the length of the loop. */
static int64_t difference(const char *command)
{
	return stat_count(stat_json("-e instructions:u %s", xasprintf(command, LONG_LOOP))) -
	       stat_count(stat_json("-e instructions:u %s", xasprintf(command, SHORT_LOOP)));
}

/* Within 0.001%. */
#define EXPECT_LOOPS(loops, seen)                                                  \
	do {                                                                       \
		long long true_ = (loops)*LOOP_DIFFERENCE, counted_ = (seen);      \
		TH_LOG("%lld instructions for %lld: off by %lld", counted_, true_, \
		       counted_ - true_);                                          \
		EXPECT_NEAR(true_, counted_, true_ / 100000);                      \
	} while (0)

TEST(loops_differ_by_their_difference)
{
	EXPECT_LOOPS(1, difference("-- count_work loop %d"));
}

TEST(busy_neighbours_change_nothing)
{
	struct started first = start_shell("count_work loop 0"),
		       second = start_shell("count_work loop 0");

	EXPECT_LOOPS(1, difference("-- count_work loop %d"));
	EXPECT_LOOPS(1, difference("--per-thread -- count_work loop %d"));
	EXPECT_EQ(128 + SIGKILL, started_finish(&first, SIGKILL).status);
	EXPECT_EQ(128 + SIGKILL, started_finish(&second, SIGKILL).status);
}

TEST(threads_and_children_are_summed)
{
	EXPECT_LOOPS(5, difference("-- count_work loop %d 2 2"));
}

TEST(each_thread_gets_its_own_instructions)
{
	static const char *const names[] = { "count_work", "thread", "child" };
	yajl_val few =
		stat_json("-e instructions:u --per-thread -- count_work loop %d 1 1", SHORT_LOOP);
	yajl_val many =
		stat_json("-e instructions:u --per-thread -- count_work loop %d 1 1", LONG_LOOP);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		EXPECT_LOOPS(1, stat_count(json_find(many, "threads/comm=%s", names[i])) -
					stat_count(json_find(few, "threads/comm=%s", names[i])));
}

TEST(a_cgroup_gets_its_own_instructions)
{
	struct started neighbour = start_shell("count_work loop 0");
	char *cgroup = cgroup_make("ksonde-counted");

	scratch_file("enter", xasprintf("echo $$ >%s/cgroup.procs; exec \"$@\"\n", cgroup));
	EXPECT_LOOPS(3, difference("--cgroup ksonde-counted -- sh enter count_work loop %d 1 1"));
	started_finish(&neighbour, SIGKILL);
	EXPECT_EQ(0, rmdir(cgroup));
}

/* The counter is off here, and comes on in a child at its exec. */
static int64_t plain_kernel_count(char *const *argv)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.disabled = true,
		.inherit = true,
		.enable_on_exec = true,
		.exclude_user = true,
		.exclude_hv = true,
	};
	AUTO_CLOSE int fd =
		(int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	int64_t count;

	if (!fork()) {
		execv(argv[0], argv);
		_exit(127);
	}
	wait(NULL);
	return read(fd, &count, sizeof(count)) == sizeof(count) ? count : -1;
}

TEST(kernel_instructions_agree_with_a_plain_counter)
{
	char *const argv[] = { beside_test("workloads/count_work"), "mmaps", "10000", NULL };
	int64_t plain, ours;

	/* Once to bring the program into the page cache. */
	plain_kernel_count(argv);
	plain = plain_kernel_count(argv);
	ours = stat_count(stat_json("-e instructions:k -- %s mmaps 10000", argv[0]));
	TH_LOG("%lld instructions, and %lld by perf_event_open: %+.3f%%", (long long)ours,
	       (long long)plain, 100.0 * (double)(ours - plain) / (double)plain);
	ASSERT_GT(plain, 10000000);
	EXPECT_NEAR(plain, ours, plain / 100);
}

TEST(more_events_than_counters_are_estimates)
{
	yajl_val root = stat_json(TEN_COUNTERS " -- count_work loop 200000000");

	for (int i = 0; i < 10; i++) {
		EXPECT_STREQ("estimate", json_string_at(root, "events/%d/status", i));
		EXPECT_TRUE(json_number_at(root, "events/%d/share", i) < 0.9);
		EXPECT_NEAR(400000000, json_integer_at(root, "events/%d/count", i), 20000000);
	}
	TH_LOG("%lld estimated for a loop of 400000000, from a share of %.2f",
	       (long long)stat_count(root), json_number_at(root, "events/0/share"));
}

TEST(more_events_than_counters_are_refused_per_thread)
{
	struct ran ran = run_shell("ksonde stat --per-thread " TEN_COUNTERS " -- touch ran");

	ASSERT_STATUS(125, ran);
	EXPECT_CONTAINS(ran.err, "more events than free hardware counters");
	EXPECT_EQ(-1, access(scratch_path("ran"), F_OK));
}

TEST_HARNESS_MAIN
