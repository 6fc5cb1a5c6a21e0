// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12 arm64 newest */
/* Containers, cgroups and vanishing files, in cases that each need a recording of their own. */
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "lib/guest/marks.h"
#include "lib/run.h"

#include "kselftest_harness.h"

#define ASSERT_RUNS(...)                                  \
	({                                                \
		struct ran ran_ = run_shell(__VA_ARGS__); \
		ASSERT_STATUS(0, ran_);                   \
		ran_;                                     \
	})

/* A line for sh that tries a command again and again, for some seconds. */
static char *retry(unsigned int seconds, const char *command)
{
	return xasprintf(
		"end=$(($(date +%%s) + %u)); until %s; do [ $(date +%%s) -lt $end ] || exit 1; sleep 0.2; done",
		seconds, command);
}

#define FIRST_FOLDED ";main;play;step_mark;first_outer;first_inner;getppid;"

FIXTURE(session)
{
	struct captured run;
};

/* The case's mounts end with it, and the machine's store of binaries is left alone. */
FIXTURE_SETUP(session)
{
	captured_init(&self->run);
	ASSERT_EQ(0, unshare(CLONE_NEWNS));
	ASSERT_EQ(0, mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	ASSERT_EQ(0, mount("tmpfs", "/var", "tmpfs", 0, "mode=755"));
	ASSERT_EQ(0, mkdir("/var/cache", 0755));
	ASSERT_RUNS("for name in first second stripped; do cp %s/life_$name $name; done",
		    beside_test("workloads"));
}

FIXTURE_TEARDOWN(session)
{
	captured_clear(&self->run);
}

#define ASSERT_RECORDED() ASSERT_TRUE(captured_read(&self->run, scratch_path("ksonde.data")))

TEST_F(session, ksonde_works_inside_a_privileged_container)
{
	struct marks marks;
	struct ran ran;

	ASSERT_RUNS("cp %s .", beside_test("ksonde"));
	ran = ASSERT_RUNS("life_container sh -c 'mv first /app && ./" RECORD_MARKS
			  " -- /app name inside mark print-pid'");
	ASSERT_RECORDED();
	marks = ASSERT_MARKS(1, &self->run, "inside", MARK(first) ".*_sys_getppid$");
	EXPECT_EQ(strtoul(ran.out, NULL, 10), marks.last->thread.pid);
	EXPECT_EQ(1, marks.in_kernel);
}

TEST_F(session, ksonde_in_a_container_names_programs_outside_it)
{
	struct started outside = start_shell("./second await go name outside mark create done");
	struct marks marks;

	ASSERT_TRUE(started_says(&outside, "waiting"));
	ASSERT_RUNS("rm second && cp %s .", beside_test("ksonde"));
	ASSERT_RUNS("life_container ./" RECORD_MARKS " -a -- ./first create go await done");
	ASSERT_RECORDED();
	marks = ASSERT_MARKS(1, &self->run, "outside", MARK(second));
	EXPECT_EQ(0, marks.last->thread.pid);
}

TEST_F(session, running_target_needs_neither_its_file_nor_its_main_thread)
{
	struct started target = start_shell(
		"./second remove second end-main-thread await go name orphan mark create done");
	struct marks marks;

	ASSERT_TRUE(started_says(&target, "waiting"));
	ASSERT_RUNS(RECORD_MARKS " -p %d -- ./first create go await done", target.pid);
	ASSERT_RECORDED();
	marks = ASSERT_MARKS(1, &self->run, "orphan", IN_SURVIVOR "step_mark;" PART(second));
	EXPECT_EQ(1, marks.in_kernel);
}

TEST_F(session, latest_entry_of_a_jit_map_in_a_vanished_container_names_the_code)
{
	const char *script =
		"generate announce stale announce early call await seen announce late call";
	struct started recorder =
		start_shell(RECORD_MARKS " -- life_container ./first name jit %s", script);
	struct ran ran;

	ASSERT_TRUE(started_says(&recorder, "waiting"));
	ASSERT_RUNS("%s; touch seen", retry(120, "ksonde export -f folded | grep -q ^jit"));
	ran = started_finish(&recorder, 0);
	ASSERT_STATUS(0, ran);
	ASSERT_RECORDED();
	ASSERT_MARKS(1, &self->run, "jit", IN_MAIN "step_call;early;getppid;");
	ASSERT_MARKS(1, &self->run, "jit", IN_MAIN "step_call;late;getppid;");
}

TEST_F(session, cgroup_of_records_that_cgroup_and_samples_carry_theirs)
{
	char *cgroup = xasprintf("/lifetimes-%d", getpid());
	char *folder = xasprintf("/sys/fs/cgroup%s", cgroup);
	struct started member;
	struct marks marks;
	struct ran ran;

	ASSERT_RUNS("mkdir %s %s/below", folder, folder);
	scratch_file("join", "echo $$ >$1/cgroup.procs && shift && exec \"$@\"\n");
	member = start_shell("sh join %s ./first await go name member mark create done", folder);
	ASSERT_TRUE(started_says(&member, "waiting"));
	ran = run_shell(RECORD_MARKS " --cgroup-of %d -- sh -ec '%s; sh join %s/below %s'",
			member.pid, "./first name stranger mark create go await done", folder,
			"./second name below mark");
	started_finish(&member, SIGKILL);
	ASSERT_RUNS("rmdir %s/below %s", folder, folder);
	ASSERT_STATUS(0, ran);

	ASSERT_RECORDED();
	marks = ASSERT_MARKS(1, &self->run, "member", MARK(first));
	EXPECT_STREQ(cgroup, marks.last->thread.cgroup);
	marks = ASSERT_MARKS(1, &self->run, "below", MARK(second));
	EXPECT_STREQ(xasprintf("%s/below", cgroup), marks.last->thread.cgroup);
	ASSERT_MARKS(0, &self->run, "stranger", "^");
}

/* The wait is shorter than the 30 s after which the module lets go of a file by itself. */
TEST_F(session, file_system_can_be_unmounted_during_the_run_once_its_programs_have_ended)
{
	ASSERT_RUNS("mkdir disk && mount -t tmpfs none disk && mv first stripped disk");
	ASSERT_RUNS(
		RECORD_MARKS
		" -- sh -ec 'disk/first name mounted mark; disk/stripped; %s; ./second name later mark'",
		retry(20, "umount disk"));
	ASSERT_RECORDED();
	ASSERT_MARKS(1, &self->run, "mounted", MARK(first));
	ASSERT_MARKS(1, &self->run, "later", MARK(second));
}

TEST_F(session, symfs_names_a_stripped_program_only_from_the_same_build)
{
	struct ran ran;

	ASSERT_RUNS("mv stripped app && " RECORD_MARKS " -- ./app mark && rm app");
	ASSERT_RUNS("mkdir -p right$PWD && mv first right$PWD/app");
	ASSERT_RUNS("mkdir -p wrong$PWD && mv second wrong$PWD/app");

	ran = ASSERT_RUNS("ksonde export -f folded --symfs right");
	EXPECT_CONTAINS(ran.out, FIRST_FOLDED);
	ran = ASSERT_RUNS("ksonde export -f folded --symfs wrong");
	EXPECT_CONTAINS(ran.out, ";app+0x");
	EXPECT_EQ(NULL, strstr(ran.out, "_inner"));
	EXPECT_CONTAINS(ran.err, "another build");
}

/* A recording has the names of its own files, so only that of a stripped copy shows the gain. */
TEST_F(session, kept_binary_gives_names_after_it_is_deleted)
{
	struct ran ran;

	ASSERT_RUNS(RECORD_MARKS " -o stripped.data -- ./stripped mark");
	ran = ASSERT_RUNS("ksonde export -f folded stripped.data");
	EXPECT_CONTAINS(ran.out, ";stripped+0x");

	ASSERT_RUNS(RECORD_MARKS " --keep-binaries -- ./first remove first mark");
	ASSERT_RUNS("rm stripped");
	ran = ASSERT_RUNS("ksonde export -f folded stripped.data");
	EXPECT_CONTAINS(ran.out, FIRST_FOLDED);
}

TEST_HARNESS_MAIN
