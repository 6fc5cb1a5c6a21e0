// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12 arm64 newest */
/* ksonde record: each form of TARGET takes what it should, and nothing else. */
#include <signal.h>
#include <sys/sysinfo.h>

#include "base/system.h"
#include "lib/guest/recorder.h"

#include "kselftest_harness.h"

#define RECORD_BRIEFLY RECORD_USER_TIME "-F 200 -d 400ms "

static size_t samples_of_pid(const struct captured *recording, pid_t pid)
{
	size_t count = 0;

	vector_for_each(sample, &recording->samples)
		count += sample->thread.pid == pid;
	return count;
}

TEST(a_command_takes_all_it_starts)
{
	struct spinning bystander = start_spinning("recorded");
	struct ran ran = run_shell(
		RECORD_USER_TIME "-- sh -c 'recorded spin 100 & (recorded spin 100; true); wait'");
	struct captured *recording;
	uint32_t first = 0, second = 0;

	ASSERT_STATUS(0, ran);
	recording = recording_in("ksonde.data");
	vector_for_each(sample, &recording->samples) {
		if (!strstr(sample->stack, ";main;spin"))
			continue;
		first = first ?: sample->thread.pid;
		second = sample->thread.pid != first ? sample->thread.pid : second;
	}
	EXPECT_NE(0, second);
	EXPECT_EQ(0, samples_of_pid(recording, bystander.process.pid));
	EXPECT_EQ(0, samples_of_comm(recording, "ksonde"));
}

TEST(a_pid_takes_its_threads_with_whole_stacks_from_the_first_sample)
{
	struct spinning target = start_spinning("recorded");
	struct captured *recording;
	struct ran ran;

	start_spinning("recorded");
	ran = run_shell(RECORD_BRIEFLY "-p %d", target.process.pid);
	ASSERT_STATUS(0, ran);
	recording = recording_in("ksonde.data");
	EXPECT_GT(samples_of_comm(recording, "left"), 0);
	EXPECT_GT(samples_of_comm(recording, "right"), 0);
	vector_for_each(sample, &recording->samples) {
		ASSERT_EQ(target.process.pid, sample->thread.pid);
		ASSERT_EQ(KSONDE_END_COMPLETE, sample->given.user_end);
		ASSERT_EQ(SINK_SAMPLE_IN_KERNEL, sample->given.flags);
	}
	EXPECT_EQ(recording->samples.count, captured_count(recording, ";spin_as;spin"));
}

TEST(a_tid_takes_that_thread)
{
	struct spinning target = start_spinning("recorded");
	struct ran ran = run_shell(RECORD_BRIEFLY "-t %d", target.right);
	struct captured *recording;

	ASSERT_STATUS(0, ran);
	recording = recording_in("ksonde.data");
	EXPECT_GT(captured_count(recording, ";spin_as;spin"), 0);
	EXPECT_EQ(recording->samples.count, samples_of_comm(recording, "right"));
}

TEST(a_cpu_takes_what_runs_there)
{
	struct spinning elsewhere, here;
	struct captured *recording;
	struct ran ran;

	if (get_nprocs() < 2)
		SKIP(return, "this machine has one CPU");
	elsewhere = start_spinning("taskset 1 recorded");
	here = start_spinning("taskset 2 recorded");
	ran = run_shell(RECORD_BRIEFLY "-C 1");
	ASSERT_STATUS(0, ran);
	recording = recording_in("ksonde.data");
	EXPECT_GT(samples_of_pid(recording, here.process.pid), 0);
	EXPECT_EQ(0, samples_of_pid(recording, elsewhere.process.pid));
	vector_for_each(sample, &recording->samples)
		ASSERT_EQ(1, sample->given.cpu);
}

TEST(a_cgroup_takes_those_below_it_and_samples_carry_its_path)
{
	struct spinning target = start_spinning("recorded");
	AUTO_FREE char *mount = system_find_mount("cgroup2");
	struct captured *recording;
	struct ran ran;

	ASSERT_NE(NULL, mount);
	start_spinning("recorded");
	ran = run_shell(
		"top=%s/ksonde-test; mkdir -p $top/inner && echo %d >$top/inner/cgroup.procs && " RECORD_BRIEFLY
		"--cgroup $top",
		mount, target.process.pid);
	started_finish(&target.process, SIGKILL);
	run_shell("rmdir %s/ksonde-test/inner %s/ksonde-test", mount, mount);
	ASSERT_STATUS(0, ran);
	recording = recording_in("ksonde.data");
	EXPECT_GT(captured_count(recording, ";spin_as;spin"), 0);
	vector_for_each(sample, &recording->samples) {
		ASSERT_EQ(target.process.pid, sample->thread.pid);
		ASSERT_STREQ("/ksonde-test/inner", sample->thread.cgroup);
	}
}

TEST(beside_the_whole_machine_a_command_only_bounds_the_run)
{
	struct spinning bystander = start_spinning("recorded");
	struct ran ran = run_shell(RECORD_USER_TIME "-F 200 -a -- recorded spin 200");
	struct captured *recording;

	ASSERT_STATUS(0, ran);
	recording = recording_in("ksonde.data");
	EXPECT_GT(samples_of_pid(recording, bystander.process.pid), 0);
	EXPECT_GT(captured_count(recording, ";spin_as;spin"), 0);
	EXPECT_GT(captured_count(recording, ";main;spin"), 0);
}

TEST(a_delay_skips_the_start)
{
	struct ran ran = run_shell(
		"ksonde record -e page-faults:u -c 1 --delay 2s -- sh -c 'recorded faults 100; sleep 3; recorded faults 300'");
	size_t faults;

	ASSERT_STATUS(0, ran);
	faults = captured_count(recording_in("ksonde.data"), ";main;touch_pages");
	EXPECT_GE(faults, 300);
	EXPECT_LT(faults, 400);
}

TEST(sessions_run_side_by_side)
{
	struct spinning target = start_spinning("recorded");
	struct started left = start_shell(RECORD_USER_TIME "-F 200 -o left -t %d", target.left);
	struct started right = start_shell(RECORD_USER_TIME "-F 200 -o right -t %d", target.right);
	struct ran ran;

	ASSERT_TRUE(await_samples_in("left") && await_samples_in("right"));
	EXPECT_EQ(2, sessions_now());
	ran = started_finish(&left, SIGTERM);
	ASSERT_STATUS(0, ran);
	EXPECT_EQ(1, sessions_now());
	/* A run ends with its target. */
	started_finish(&target.process, SIGKILL);
	ran = started_finish(&right, 0);
	ASSERT_STATUS(0, ran);
	EXPECT_EQ(recording_in("left")->samples.count,
		  samples_of_comm(recording_in("left"), "left"));
	EXPECT_EQ(recording_in("right")->samples.count,
		  samples_of_comm(recording_in("right"), "right"));
}

TEST_HARNESS_MAIN
