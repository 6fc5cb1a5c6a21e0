// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12 arm64 newest */
/* status and list, and what each verb says when the module is out of reach. */
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>

#include "control/control.h"
#include "kselftest_harness.h"
#include "lib/json_path.h"
#include "lib/run.h"

static yajl_val status_json(void)
{
	return json_parse(run_shell("ksonde status --json").out);
}

TEST(status_shows_the_module_and_each_session_while_it_lasts)
{
	struct started stat = start_shell("ksonde stat -e cs,page-faults -a --per-cpu");
	struct ran ran;
	yajl_val root;

	ASSERT_TRUE(started_says(&stat, "Ctrl-C stops"));
	root = status_json();
	EXPECT_STREQ(KSONDE_RELEASE, json_string_at(root, "module_release"));
	EXPECT_TRUE(json_bool_at(root, "checks/name=abilities/ok"));
	root = json_find(root, "sessions/owner_pid=%d", stat.pid);
	EXPECT_STREQ("count-per-cpu", json_string_at(root, "mode"));
	EXPECT_STREQ("running", json_string_at(root, "state"));
	EXPECT_EQ(2, json_integer_at(root, "sources"));
	ran = run_shell("ksonde status");
	EXPECT_CONTAINS(ran.out, "count-per-cpu, running");

	ran = started_finish(&stat, SIGTERM);
	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.out, "Counts for all CPUs");
	EXPECT_EQ(NULL, json_find(status_json(), "sessions/owner_pid=%d", stat.pid));
}

TEST(without_debugfs_record_gives_the_remedy_and_stat_works)
{
	struct ran ran;

	ASSERT_EQ(0, unshare(CLONE_NEWNS));
	ASSERT_EQ(0, mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	for (const char *path; (path = system_find_mount("debugfs"));)
		ASSERT_EQ(0, umount2(path, MNT_DETACH));

	ran = run_shell("ksonde record -e cpu-clock -a -d 1ms");
	ASSERT_STATUS(1, ran);
	EXPECT_CONTAINS(ran.err, "debugfs is not mounted; run 'sudo mount");
	EXPECT_EQ(1, count_lines(ran.err));
	EXPECT_CONTAINS(json_string_at(status_json(), "checks/name=debugfs/problem"), "mount -t");
	ASSERT_STATUS(0, run_shell("ksonde stat -e cs -a -d 1ms"));
}

TEST(a_user_is_told_to_use_sudo)
{
	struct control *control;
	struct error *error;

	ASSERT_EQ(0, setuid(65534));
	error = control_open(&control);
	ASSERT_NE(NULL, error);
	EXPECT_CONTAINS(error->message, "run this with sudo");
}

TEST(a_refusal_comes_in_the_modules_words)
{
	struct ran ran = run_shell("ksonde record -e cpu-clock -c 100 -a -d 1ms");

	ASSERT_STATUS(1, ran);
	EXPECT_CONTAINS(ran.err, "40000");
	EXPECT_EQ(1, count_lines(ran.err));
}

TEST(a_glob_skips_what_the_module_refuses_and_says_so)
{
	struct ran ran = run_shell("ksonde record -e 'kprobe:mem[cd][pu]*' --unwind none -- true");

	/* memdup_user() can be probed, but the module's own handlers call memcpy(). */
	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.err, "skipped");
	EXPECT_CONTAINS(ran.err, "such as memcpy");
}

TEST(every_generic_event_that_list_shows_can_be_counted)
{
	yajl_val listed = json_parse(run_shell("ksonde list --json").out);
	size_t tried = 0;
	char *names = "";
	struct ran ran;

	EXPECT_STREQ("tracepoint", json_string_at(listed, "events/name=sched:sched_switch/kind"));
	for (; !strpbrk(json_string_at(listed, "events/%zu/name", tried), ":/"); tried++)
		names = xasprintf("%s,%s", names, json_string_at(listed, "events/%zu/name", tried));
	EXPECT_GE(tried, 10);
	ran = run_shell("ksonde stat -e %s -- true", names);
	ASSERT_STATUS(0, ran);
	EXPECT_EQ(NULL, strstr(ran.out, "not supported"));
}

TEST_HARNESS_MAIN
