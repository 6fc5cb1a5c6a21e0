// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12 arm64 newest */
/* Addresses and paths that hold one piece of code after another. */
#include <sys/wait.h>

#include "lib/guest/recorder.h"
#include "lib/guest/stacks.h"

#include "kselftest_harness.h"

#define PROGRAMS "one two three"
#define ANY_PROGRAM "bpf_prog_*_job_*_[k]"

/* Each thread is named after the code that it runs, so no other program may be in its stacks. */
static void expect_own_program(struct __test_metadata *_metadata, const struct folded *folded,
			       const char *name)
{
	EXPECT_CHAIN(folded, xasprintf("%s;...;" ANY_PROGRAM ";...", name),
		     xasprintf("...;bpf_prog_*_job_%s_[k];...", name));
}

static pid_t hold_a_program(void)
{
	pid_t holder = start_shell("names_bpf hold").pid;

	waitpid(holder, NULL, WUNTRACED);
	return holder;
}

TEST(bpf_programs_that_take_turns_have_their_own_names_and_a_seccomp_filter_has_none)
{
	struct folded folded;

	hold_a_program();
	folded = folded_record("-e cpu-clock -- names_bpf " PROGRAMS " seccomp");
	ASSERT_STATUS(0, folded.ran);
	expect_own_program(_metadata, &folded, "one");
	expect_own_program(_metadata, &folded, "two");
	expect_own_program(_metadata, &folded, "three");
	EXPECT_EQ(0, folded_count(&folded, "seccomp;...;" ANY_PROGRAM ";..."));
	EXPECT_LT(0, folded_count(&folded, "seccomp;...;[unlisted]*_[k]"));
	EXPECT_CONTAINS(run_shell("ksonde info").out, "such as a seccomp filter");
}

TEST(a_bpf_program_from_before_the_run_has_its_name)
{
	pid_t holder = hold_a_program();
	struct folded folded =
		folded_record("-e cpu-clock -p %d -- stack_resume %d", holder, holder);

	ASSERT_STATUS(0, folded.ran);
	expect_own_program(_metadata, &folded, "hold");
}

TEST(a_cpu_that_was_offline_still_tells_of_bpf_programs)
{
	struct folded folded = folded_record(
		"-e cpu-clock -- sh -c 'cd /sys/devices/system/cpu/cpu1; echo 0 >online; "
		"echo 1 >online; sleep 1; names_bpf -1 " PROGRAMS "'");

	ASSERT_STATUS(0, folded.ran);
	expect_own_program(_metadata, &folded, "three");
}

/* The lines of a script's output that have a BPF program, and those among them with a wrong one. */
#define WITH_PROGRAM "grep _job_ out"
#define WITH_WRONG_PROGRAM WITH_PROGRAM " | grep -v '^\\([a-z]*\\);.*_job_\\1'"

static struct ran trace_programs(const char *stack, const char *programs)
{
	return run_shell("ksonde trace -f folded -e 'profile:hz:4999 { @[comm, %s] = count(); }' "
			 "-- names_bpf %s >out",
			 stack, programs);
}

TEST(a_script_gives_no_bpf_program_the_hits_of_another)
{
	ASSERT_STATUS(0, trace_programs("kstack", "alone"));
	EXPECT_CONTAINS(run_shell(WITH_PROGRAM).out, "_job_alone");
	/* The kernel picks their places at random, and an address that was used twice has no name. */
	ASSERT_STATUS(0, trace_programs("kstack", PROGRAMS));
	ASSERT_STATUS(0, run_shell("grep -E '^three;.*;(0xffff|bpf_prog_[^;]*_job_three)' out"));
	EXPECT_STREQ("", run_shell(WITH_WRONG_PROGRAM).out);
}

TEST(a_script_that_takes_no_callers_gives_no_program_the_hits_of_a_seccomp_filter)
{
	ASSERT_STATUS(0, trace_programs("kstack(1)", PROGRAMS " seccomp"));
	EXPECT_CONTAINS(run_shell("grep ^seccomp out").out, ";0xffff");
	EXPECT_STREQ("", run_shell(WITH_WRONG_PROGRAM).out);
}

/* The recorder is stopped, so it can read the file only after both builds have run. */
TEST(a_build_of_the_same_size_and_mtime_never_lends_its_names)
{
	struct started recorder;
	struct folded folded;
	struct ran ran;

	ASSERT_STATUS(0, run_shell("cp %s one && cp %s two && touch -r one two && "
				   "test $(wc -c <one) = $(wc -c <two) && "
				   "ln -s app as_one && ln -s app as_two",
				   beside_test("workloads/names_twin_one"),
				   beside_test("workloads/names_twin_two")));
	recorder = start_shell("ksonde record -a " AT_GETPPID);
	ASSERT_TRUE(await_recording_by(recorder.pid));
	kill(recorder.pid, SIGSTOP);
	ran = run_shell("cp -p one app && ./as_one && cp -p two app && ./as_two");
	kill(recorder.pid, SIGCONT);
	ASSERT_STATUS(0, ran);
	ASSERT_STATUS(0, started_finish(&recorder, SIGINT));
	folded = folded_read("");
	EXPECT_CHAIN(&folded, "as_one;...", "...;app+0x*;getppid");
	EXPECT_CHAIN(&folded, "as_two;...", "...;main;in_two;getppid");
}

TEST_HARNESS_MAIN
