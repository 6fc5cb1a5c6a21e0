// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 */
/* ksonde record: bad input, exit statuses, and runs that end badly. */
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/system.h"
#include "lib/guest/modules.h"
#include "lib/guest/recorder.h"

#include "kselftest_harness.h"

/* One line, the right status, no session left, and both earlier recordings as they were. */
static void expect_refusal(struct __test_metadata *_metadata, const char *command, int status,
			   const char *words)
{
	struct ran ran;

	scratch_file("ksonde.data", "last");
	scratch_file("ksonde.data.old", "before");
	ran = run_shell("%s", command);
	EXPECT_EQ(status, ran.status) TH_LOG("%s: %s", command, ran.err);
	EXPECT_EQ(1, count_lines(ran.err)) TH_LOG("%s: %s", command, ran.err);
	EXPECT_CONTAINS(ran.err, words);
	EXPECT_EQ(0, sessions_now());
	EXPECT_STREQ("last", system_read("%s", scratch_path("ksonde.data")) ?: "");
	EXPECT_STREQ("before", system_read("%s", scratch_path("ksonde.data.old")) ?: "");
}

#define EXPECT_REFUSAL(...) expect_refusal(_metadata, __VA_ARGS__)

TEST(unknown_names_get_suggestions)
{
	EXPECT_REFUSAL("ksonde record -e cpu-clok -a", 2, "cpu-clock");
	EXPECT_REFUSAL("ksonde record -e kprobe:vfs_raed -- true", 125, "vfs_read");
}

TEST(wrong_values_are_refused_with_the_limit)
{
	EXPECT_REFUSAL("ksonde record", 2, "-p PID");
	EXPECT_REFUSAL("ksonde record -a -F 1M", 2, "25,000");
	EXPECT_REFUSAL("ksonde record -a -F 99 -c 100000", 2, "only one");
	EXPECT_REFUSAL("ksonde record -a --buffer-size 1k", 2, "16");
	EXPECT_REFUSAL("ksonde record -a --unwind dwarf", 2, "auto, copy, fp, none or lbr");
	EXPECT_REFUSAL("ksonde record -a --debug-dir nowhere", 2, "nowhere");
}

TEST(a_target_that_is_not_there_loses_nothing)
{
	scratch_file("text", "not a program");
	EXPECT_REFUSAL(RECORD_USER_TIME "-- no-such-program", 127, "no-such-program");
	EXPECT_REFUSAL(RECORD_USER_TIME "-- ./text", 126, "./text");
	EXPECT_REFUSAL(RECORD_USER_TIME "-p 4194303", 1, "4194303");
}

TEST(an_output_that_cannot_be_written_keeps_the_command_from_running)
{
	EXPECT_REFUSAL(RECORD_USER_TIME "-o nowhere/file -- touch ran", 125, "nowhere/file");
	EXPECT_REFUSAL(RECORD_USER_TIME "-o /dev/full -- touch ran", 125, "No space left");
	EXPECT_NE(0, access(scratch_path("ran"), F_OK));
}

TEST(a_late_exec_failure_loses_nothing)
{
	ASSERT_EQ(0, chmod(scratch_file("script", "#!/nowhere\n"), 0755));
	EXPECT_REFUSAL(RECORD_USER_TIME "--unwind none -- ./script", 127, "interpreter");
}

TEST(without_privilege_it_says_sudo)
{
	ASSERT_EQ(0, chown(scratch_directory(), 65534, 65534));
	ASSERT_EQ(0, setresuid(65534, 65534, 65534));
	EXPECT_REFUSAL(RECORD_USER_TIME "-a", 1, "sudo");
}

TEST(without_debugfs_it_says_how_to_mount_it)
{
	ASSERT_TRUE(enter_own_mounts());
	for (char *path; (path = system_find_mount("debugfs")); free(path))
		ASSERT_EQ(0, umount2(path, MNT_DETACH));
	EXPECT_REFUSAL(RECORD_USER_TIME "-a", 1, "mount -t debugfs");
}

TEST(without_the_right_module_it_says_what_to_load)
{
	if (access(beside_test("ksonde.ko"), R_OK))
		SKIP(return, "ksonde.ko is not beside the test, so it could not be loaded again");
	ASSERT_TRUE(await_no_sessions());
	ASSERT_EQ(0, unload_module("ksonde"));
	EXPECT_REFUSAL(RECORD_USER_TIME "--off-cpu -a", 1, "insmod");
	EXPECT_CONTAINS(run_shell(RECORD_USER_TIME "-o other -- true").err,
			"using perf_event_open");
	EXPECT_EQ(0, load_module("other_version"));
	EXPECT_REFUSAL(RECORD_USER_TIME "--off-cpu -- true", 125, "interface version");
	EXPECT_EQ(0, unload_module("other_version"));
	EXPECT_EQ(0, load_module("ksonde"));
}

TEST(the_exit_status_is_the_commands)
{
	struct ran ran = run_shell(RECORD_USER_TIME "--unwind none -- sh -c 'exit 42'");

	ASSERT_STATUS(42, ran);
	ran = run_shell(RECORD_USER_TIME "--unwind none -- sh -c 'kill -USR1 $$'");
	ASSERT_STATUS(128 + SIGUSR1, ran);
	EXPECT_TRUE(recording_in("ksonde.data")->ended);
}

/* Whether the process of the first sample is still there. */
static bool command_lives(const struct captured *recording)
{
	const char *status = system_read("/proc/%u/status", recording->samples.items[0].thread.pid);

	return status && !strstr(status, "(zombie)");
}

TEST(ctrl_c_leaves_a_good_recording_and_no_command)
{
	struct started recorder = start_shell(RECORD_USER_TIME "-- recorded spin 600000");
	struct captured *recording;
	struct ran ran;

	ASSERT_TRUE(await_samples_in("ksonde.data"));
	ran = started_finish(&recorder, SIGINT);
	ASSERT_STATUS(128 + SIGINT, ran);
	recording = recording_in("ksonde.data");
	EXPECT_TRUE(recording->ended);
	EXPECT_EQ(recording->totals.items[0].accounts.delivered, recording->samples.count);
	EXPECT_CONTAINS(ran.err, "ksonde report");
	EXPECT_FALSE(command_lives(recording));
}

TEST(the_guard_ends_the_recording_but_not_the_command)
{
	struct started recorder = start_shell("ksonde record -e kprobe:" GETPPID
					      " --max-overhead 1 -- recorded calls 100000000000");
	struct captured *recording;
	struct ran ran;

	ASSERT_TRUE(started_says(&recorder, "raise --max-overhead from 1"));
	ASSERT_TRUE(await_no_sessions());
	recording = recording_in("ksonde.data");
	EXPECT_TRUE(recording->ended);
	ASSERT_GT(recording->samples.count, 0);
	EXPECT_TRUE(command_lives(recording));
	ran = run_shell(
		"timeout 20 sh -c 'while ls -l /proc/%d/fd | grep -q recorded; do sleep 1; done'",
		recorder.pid);
	EXPECT_EQ(0, ran.status) TH_LOG("the command's program is still open");
	ran = started_finish(&recorder, SIGTERM);
	ASSERT_STATUS(128 + SIGTERM, ran);
}

TEST(kill_9_leaves_no_session_and_what_was_recorded)
{
	struct spinning target = start_spinning("recorded");
	struct started recorder = start_shell(RECORD_USER_TIME "-p %d", target.process.pid);

	ASSERT_TRUE(await_samples_in("ksonde.data"));
	EXPECT_EQ(1, sessions_now());
	started_finish(&recorder, SIGKILL);
	EXPECT_TRUE(await_no_sessions());
	EXPECT_FALSE(recording_in("ksonde.data")->ended);
	EXPECT_GT(captured_count(recording_in("ksonde.data"), ";spin_as;spin"), 0);
}

TEST(a_full_disk_ends_the_recording_but_not_the_command)
{
	struct started recorder;
	struct ran ran;

	ASSERT_TRUE(enter_own_mounts());
	ASSERT_EQ(0, mkdir(scratch_path("small"), 0755));
	ASSERT_EQ(0, mount("none", scratch_path("small"), "tmpfs", 0, "size=256k"));
	recorder = start_shell(RECORD_USER_TIME "-o small/data -- recorded spin 600000");
	EXPECT_TRUE(await_samples_in("small/data"));
	run_shell("cat /dev/zero >small/filler");
	ASSERT_TRUE(started_says(&recorder, "the command runs on"));
	EXPECT_EQ(0, sessions_now());
	EXPECT_TRUE(command_lives(recording_in("small/data")));
	ran = started_finish(&recorder, SIGTERM);
	EXPECT_EQ(125, ran.status);
	EXPECT_EQ(2, count_lines(ran.err));
	EXPECT_CONTAINS(ran.err, "No space left");
	EXPECT_GT(captured_count(recording_in("small/data"), ";main;spin"), 0);
	EXPECT_FALSE(command_lives(recording_in("small/data")));
	EXPECT_EQ(0, sessions_now());
	umount2(scratch_path("small"), MNT_DETACH);
}

TEST_HARNESS_MAIN
