// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12-hardened arm64-hardened debug newest */
/* ksonde calls, and probes at scale. Several scenes share a run, since attaching is slow. */
#include <signal.h>

#include "events/events.h"
#include "kselftest_harness.h"
#include "lib/guest/calls.h"
#include "lib/guest/modules.h"

#define SETAFFINITY SYSCALL_FUNCTION("sched_setaffinity")

/* Newer kernels have one function for pipes and another for FIFOs. */
static const char *pipe_reader(void)
{
	bool has_two = !run_shell("grep -q ' anon_pipe_read$' /proc/kallsyms").status;

	return has_two ? "anon_pipe_read" : "pipe_read";
}

TEST(counts_and_times_hold_under_recursion_migration_longjmp_and_exits)
{
	struct called called = calls_of(
		"--tree --hist 'uprobe:timed:t_*' uprobe:timed:t_leaf kprobe:%s 'tracepoint:syscalls:sys_enter_getpp*' -- timed leaves 300 turns 70 known 3 recursion 20 jumps 70 exits 5 syscalls 9 migrations 10",
		SETAFFINITY);
	int64_t in_buckets = 0, exclusive = 0, roots = 0;

	EXPECT_CALLS(called, "t_leaf", 300, 300);
	EXPECT_CALLS(called, "t_turns", 2, 2);
	EXPECT_CALLS(called, "t_spins", 6, 6);
	EXPECT_CALLS(called, "t_loops", 0, 0);
	EXPECT_EQ(9, called_field(called, "syscalls:sys_enter_getppid", "calls"));
	/* Whatever the load, a time lies between those seen from inside and from outside. */
	EXPECT_GE(called_field(called, "t_outer", "exclusive_ns"), called_printed(called, "own "));
	EXPECT_LE(called_field(called, "t_outer", "inclusive_ns"),
		  called_printed(called, ", all "));
	EXPECT_GE(called_field(called, "t_spins", "min_ns"), 2000000);
	EXPECT_GE(called_field(called, "t_spins", "p99_ns"), 4000000);

	EXPECT_CALLS(called, "t_recurs", 20, 20);
	EXPECT_LE(called_field(called, "t_recurs", "inclusive_ns"),
		  called_printed(called, "t_recurs: all "));
	EXPECT_GE(called_field(called, "t_recurs", "min_ns"), 2000000);

	EXPECT_CALLS(called, "t_catches", 70, 70);
	EXPECT_CALLS(called, "t_abandoned", 70, 0);
	EXPECT_EQ(70, called_field(called, "t_abandoned", "unwound"));
	EXPECT_CALLS(called, "t_after_jump", 70, 70);
	EXPECT_STREQ("t_catches", caller_of(called, "t_after_jump"));
	EXPECT_EQ(70, json_integer_at(called.json, "tree/name=t_after_jump/calls"));
	EXPECT_CALLS(called, "t_exits", 5, 0);

	EXPECT_CALLS(called, "t_migrates", 10, 10);
	EXPECT_CALLS(called, SETAFFINITY, 10, 10);
	EXPECT_STREQ("t_migrates", caller_of(called, SETAFFINITY));
	EXPECT_LE(called_field(called, "t_migrates", "inclusive_ns"),
		  called_printed(called, "t_migrates: all "));
	EXPECT_EQ(called_field(called, "t_migrates", "inclusive_ns"),
		  called_field(called, "t_migrates", "exclusive_ns") +
			  called_field(called, SETAFFINITY, "inclusive_ns"));

	for (size_t i = 0; i < json_length_at(called.json, "tree"); i++) {
		exclusive += json_integer_at(called.json, "tree/%zu/exclusive_ns", i);
		if (!json_integer_at(called.json, "tree/%zu/depth", i))
			roots += json_integer_at(called.json, "tree/%zu/inclusive_ns", i);
	}
	EXPECT_EQ(roots, exclusive);
	for (size_t i = 0; i < json_length_at(called.json, "functions/name=t_leaf/histogram"); i++)
		in_buckets += called_field(called, "t_leaf", xasprintf("histogram/%zu/returns", i));
	EXPECT_EQ(300, in_buckets);
	EXPECT_GT(called_field(called, "t_leaf", "probe_cost/inside_ns"), 0);
	EXPECT_GT(called_field(called, SETAFFINITY, "probe_cost/total_ns"), 0);
}

TEST(a_thousand_sleepers_are_counted_and_memory_stays_flat)
{
	const char *reader = pipe_reader();
	struct called called = calls_of(
		"--hist --tree --max-overhead 100 uprobe:timed:t_waits kprobe:%s kprobe:%s -- timed memory 50000 sleepers 1000",
		reader, GETPPID);

	EXPECT_CALLS(called, "t_waits", 1000, 1000);
	EXPECT_CALLS(called, reader, 1000, 1000);
	EXPECT_GE(called_field(called, reader, "p50_ns"), 50000000);
	EXPECT_CALLS(called, GETPPID, 50000, 50000);
	/* Less than a word for each call. */
	EXPECT_LT(called_printed(called, "kernel grew by "), 256);
}

TEST(misses_stand_beside_the_counts)
{
	const char *reader = pipe_reader();
	struct called called = calls_of(
		"--active-returns 70 kprobe:%s uprobe:timed:t_deep -- timed deep 100 sleepers 100",
		reader);

	EXPECT_EQ(70, called_field(called, "t_deep", "calls"));
	EXPECT_EQ(30, called_field(called, "t_deep", "missed"));
	EXPECT_GT(called_field(called, reader, "missed"), 0);
	EXPECT_EQ(100,
		  called_field(called, reader, "calls") + called_field(called, reader, "missed"));
	EXPECT_CONTAINS(called.err, "raise --active-returns from 70");
}

TEST(a_hot_function_is_throttled_and_an_unsafe_return_only_counted)
{
	struct ran ran = run_shell(
		"ksonde calls --throttle-calls 500 --throttle-mean 50ms 'uprobe:timed:t_[ls][el][ae]*' uprobe:timed:_start uprobe:timed:unsteppable -- timed until-unprobed recursion 1");

	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.out, " t_leaf (throttled)\n");
	EXPECT_CONTAINS(ran.out, " t_sleeps\n");
	EXPECT_CONTAINS(ran.out, " _start (counted)\n");
	EXPECT_CONTAINS(ran.out, " unsteppable (refused)\n");
	EXPECT_CONTAINS(ran.err, "cannot probe its first instruction");
	EXPECT_CONTAINS(ran.out, "Timing a user call");
	EXPECT_CONTAINS(ran.err, "_start is counted but not timed");
}

TEST(a_glob_reaches_modules_and_skips_what_is_unsafe)
{
	struct called called;

	ASSERT_EQ(0, load_module("prey"));
	/* Linux 6.12 faults as it examines fscache_exit, the last function of its module. */
	EXPECT_CONTAINS(run_shell("ksonde list --check 'kprobe:*:cleanup_module'").out, "refused");
	ASSERT_STATUS(125, run_shell("ksonde calls kprobe:fscache_exit -- true"));
	called = calls_of(
		"'kprobe:prey:prey_n*' 'kprobe:fixup_[eu][xs]*' -a -- sh -c 'sleep 0.5; rmmod prey'");
	EXPECT_GT(json_integer_at(called.json, "functions/name=prey_naps/returns"), 0);
	EXPECT_STREQ("prey", json_string_at(called.json, "functions/name=prey_naps/file"));
	EXPECT_TRUE(json_bool_at(called.json, "functions/name=prey_naps/unloaded"));
	EXPECT_GT(json_integer_at(called.json, "skipped"), 0);
	EXPECT_CONTAINS(called.err, ": skipped ");
}

TEST(a_container_has_its_own_files_probed)
{
	struct started container, timing;
	struct called called;
	struct ran ran;

	ASSERT_STATUS(
		0,
		run_shell("modprobe overlay; mkfifo gate && cp \"$(command -v timed)\" outside"));
	/* Its library is a copy, and its program is only reached through an absolute link. */
	container = start_shell(
		"life_container sh -c 'mkdir /own && cp outside /own/inside && cp /lib/*-linux-gnu/libc.so.6 /own && ln -s /own /link && LD_LIBRARY_PATH=/own exec /own/inside gate leaves 7 syscalls 5'");
	ASSERT_TRUE(started_says(&container, "ready"));
	timing = start_shell(
		"ksonde calls --json uprobe:/link/inside:t_leaf uprobe:libc:getppid -p $(busybox pidof inside)");
	ASSERT_TRUE(started_says(&timing, "Ctrl-C stops"));
	ASSERT_STATUS(0, run_shell(": >gate"));
	ASSERT_STATUS(0, started_finish(&container, 0));
	ran = started_finish(&timing, 0);
	ASSERT_STATUS(0, ran);
	called.json = json_parse(ran.out);
	EXPECT_CALLS(called, "t_leaf", 7, 7);
	EXPECT_CALLS(called, "getppid", 5, 5);
	EXPECT_STREQ("/own/libc.so.6", json_string_at(called.json, "functions/name=getppid/file"));
}

TEST(stat_counts_probes_beside_counters)
{
	yajl_val counts = stat_json(
		"-e 'uprobe:timed:t_[ld]e*,task-clock,uretprobe:timed:t_[ac][ba]*' -- timed leaves 20 deep 3 jumps 4");

	EXPECT_EQ(23, json_integer_at(counts, "events/0/count"));
	EXPECT_GT(json_integer_at(counts, "events/1/count"), 0);
	EXPECT_EQ(4, json_integer_at(counts, "events/2/count"));
	EXPECT_EQ(6, stat_count(stat_json("-e uprobe:libc:getppid -r 2 -- timed syscalls 6")));
}

static void interrupt_attaching(const char *doing, size_t done, size_t total)
{
	if (total && !strcmp(doing, "attaching"))
		raise(SIGINT);
}

TEST(attaching_can_be_interrupted)
{
	struct session_request request = { .mode = KSONDE_MODE_CALLS, .cgroup_fd = -1 };
	struct events events = { .progress = interrupt_attaching };
	struct ksonde_session_status session;
	struct control *control;
	struct error *error;
	sigset_t interrupt;

	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIGINT);
	sigprocmask(SIG_BLOCK, &interrupt, NULL);
	ASSERT_EQ(NULL,
		  events_parse(&events, "uprobe:libc:pthread_attr_*,uprobe:libc:pthread_rw*"));
	ASSERT_EQ(NULL, control_open(&control));
	ASSERT_EQ(NULL, control_create(control, &request, &session));
	ASSERT_EQ(NULL, events_add(&events, control, &session));
	error = events_attach(&events, control, &session);
	ASSERT_NE(NULL, error);
	EXPECT_CONTAINS(error->message, "interrupted while attaching");
	EXPECT_EQ(SIGINT, events.interruption);
	control_close(control);
	EXPECT_TRUE(await_no_sessions());
}

TEST_HARNESS_MAIN
