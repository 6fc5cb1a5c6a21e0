// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 */
/* ksonde record: the files that it opens never hold up the run, or anyone else. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "lib/guest/fuse_file.h"
#include "lib/guest/recorder.h"

#include "kselftest_harness.h"

FIXTURE(files)
{
	char *mount;
};

FIXTURE_SETUP(files)
{
	self->mount = scratch_path("mount");
	ASSERT_TRUE(enter_own_mounts());
	ASSERT_EQ(0, mkdir(self->mount, 0755));
}

FIXTURE_TEARDOWN(files)
{
	umount2(self->mount, MNT_DETACH);
}

TEST_F(files, a_hung_file_system_costs_only_its_own_names)
{
	struct spinning healthy = start_spinning("recorded"), stuck;
	struct captured *recording;
	struct ran ran;
	pid_t server;

	run_shell("modprobe fuse");
	server = fuse_file_mount(self->mount, beside_test("workloads/recorded"));
	ASSERT_GT(server, 0);
	stuck = start_spinning("mount/program");
	kill(server, SIGSTOP);
	ran = run_shell(RECORD_USER_TIME "-F 100 -d 1s -p %d,%d", stuck.process.pid,
			healthy.process.pid);
	kill(server, SIGCONT);
	started_finish(&stuck.process, SIGKILL);

	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.err, "mount/program could not be read in time");
	recording = recording_in("ksonde.data");
	EXPECT_GT(captured_count(recording, ";spin_as;spin"), 0);
	EXPECT_GT(captured_count(recording, "mount/program+0x"), 0);
	EXPECT_EQ(recording->totals.items[0].accounts.delivered, recording->samples.count);
}

static void *generate_loop(int sharing)
{
#ifdef __aarch64__
	const uint32_t endless_loop = 0x14000000;
#else
	const uint32_t endless_loop = 0xfeeb;
#endif
	uint32_t *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			      sharing | MAP_ANONYMOUS, -1, 0);

	if (code == MAP_FAILED)
		abort();
	*code = endless_loop;
	__builtin___clear_cache((char *)code, (char *)(code + 1));
	return code;
}

/* Its JIT map would be on the hung file system. */
static void hang_tmp(const char *mount_point, void *unread, int ready)
{
	if (unshare(CLONE_NEWNS) || mount(mount_point, "/tmp", NULL, MS_BIND, NULL))
		abort();
	close(ready);
	((void (*)(void))generate_loop(MAP_PRIVATE))();
}

/* Unlike a page fault, this keeps the mmap lock while it waits for the page. */
static void *read_under_lock(void *unread)
{
	char byte;

	return (void *)pread(open("/proc/self/mem", O_RDONLY), &byte, 1, (off_t)unread);
}

/* Later readers, such as those of /proc/PID/environ, queue behind this writer. */
static void *await_lock(void *unread)
{
	usleep(200000);
	return mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void hang_mmap_lock(const char *mount_point, void *unread, int ready)
{
	void *code = generate_loop(MAP_PRIVATE);
	pthread_t thread;

	/* Nothing below may need the lock, not even for its first use. */
	close(-1);
	usleep(1);
	pthread_create(&thread, NULL, await_lock, unread);
	pthread_create(&thread, NULL, read_under_lock, unread);
	usleep(600000);
	close(ready);
	((void (*)(void))code)();
}

/* The recorder first hears of the hung process when it is hung already. */
static void expect_no_cost(struct __test_metadata *_metadata, const char *mount_point,
			   void (*hang)(const char *mount_point, void *unread, int ready))
{
	struct spinning healthy = start_spinning("recorded");
	struct started recorder;
	struct captured *recording;
	pid_t server, stuck;
	struct ran ran;
	int ready[2];
	void *unread;
	char byte;

	run_shell("modprobe fuse");
	server = fuse_file_mount(mount_point, beside_test("workloads/recorded"));
	ASSERT_GT(server, 0);
	unread = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE,
		      open(xasprintf("%s/file", mount_point), O_RDONLY), 0);
	ASSERT_NE(MAP_FAILED, unread);
	recorder = start_shell(RECORD_USER_TIME "-F 500 -p %d,%d", getpid(), healthy.process.pid);
	ASSERT_TRUE(await_recording_by(recorder.pid));
	kill(server, SIGSTOP);
	kill(recorder.pid, SIGSTOP);
	ASSERT_EQ(0, pipe(ready));
	stuck = fork();
	if (!stuck) {
		prctl(PR_SET_NAME, "stuck");
		hang(mount_point, unread, ready[1]);
	}
	close(ready[1]);
	EXPECT_EQ(0, read(ready[0], &byte, 1));
	kill(recorder.pid, SIGCONT);
	sleep(4);
	recording = recording_in("ksonde.data");
	EXPECT_GT(samples_of_comm(recording, "stuck"), 0);
	ran = started_finish(&recorder, SIGINT);
	kill(stuck, SIGKILL);
	kill(server, SIGCONT);

	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.err, "none lost");
	recording = recording_in("ksonde.data");
	EXPECT_GT(captured_count(recording, ";spin_as;spin"), 0);
	EXPECT_EQ(recording->totals.items[0].accounts.delivered, recording->samples.count);
}

TEST_F_TIMEOUT(files, a_target_whose_tmp_hangs_costs_no_sample, 120)
{
	expect_no_cost(_metadata, self->mount, hang_tmp);
}

TEST_F_TIMEOUT(files, a_target_that_hangs_in_its_mmap_lock_costs_no_sample, 120)
{
	expect_no_cost(_metadata, self->mount, hang_mmap_lock);
}

TEST_F(files, a_file_system_can_be_unmounted_soon_after_its_last_program_ends)
{
	struct started recorder = start_shell(RECORD_USER_TIME "-F 200 -a");
	int tries = 100;
	struct ran ran;

	ASSERT_EQ(0, mount("none", self->mount, "tmpfs", 0, NULL));
	ASSERT_TRUE(await_recording_by(recorder.pid));
	ran = run_shell("cp %s mount/program && mount/program spin 300",
			beside_test("workloads/recorded"));
	ASSERT_STATUS(0, ran);
	while (umount(self->mount) && --tries)
		usleep(100000);
	EXPECT_GT(tries, 0);
	ran = started_finish(&recorder, SIGINT);
	ASSERT_STATUS(0, ran);
	EXPECT_GT(captured_count(recording_in("ksonde.data"), ";main;spin"), 0);
}

TEST_F(files, a_program_that_is_overwritten_never_gets_its_successors_names)
{
	struct started recorder = start_shell(RECORD_USER_TIME "-F 200 -a --debug-dir .");
	const char *program = beside_test("workloads/recorded");
	struct captured *recording;
	struct ran ran;

	ASSERT_TRUE(await_recording_by(recorder.pid));
	kill(recorder.pid, SIGSTOP);
	ran = run_shell("cp %s prog && ./prog spin 100 && cp %s prog", program, program);
	kill(recorder.pid, SIGCONT);
	ASSERT_STATUS(0, ran);
	ran = started_finish(&recorder, SIGINT);
	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.err, "prog was overwritten");
	recording = recording_in("ksonde.data");
	EXPECT_GT(captured_count(recording, "prog+0x"), 0);
	EXPECT_EQ(0, captured_count(recording, ";spin"));
}

TEST_F(files, code_in_shared_memory_is_named_from_the_jit_map)
{
	void *code = generate_loop(MAP_SHARED);
	struct ran ran;
	pid_t child;

	child = fork();
	if (!child)
		((void (*)(void))code)();
	ASSERT_GT(child, 0);
	ran = run_shell("echo '%lx 4 generated' >/tmp/perf-%d.map; " RECORD_USER_TIME
			"-F 200 -d 300ms -p %d",
			(unsigned long)code, child, child);
	kill(child, SIGKILL);
	run_shell("rm /tmp/perf-%d.map", child);
	ASSERT_STATUS(0, ran);
	EXPECT_GT(captured_count(recording_in("ksonde.data"), "generated"), 0);
}

TEST_F(files, sampled_files_are_kept_on_request)
{
	struct ran ran;

	ASSERT_EQ(0, mount("none", "/var", "tmpfs", 0, "mode=755"));
	ran = run_shell(RECORD_USER_TIME "--keep-binaries -- recorded spin 100");
	ASSERT_STATUS(0, ran);
	ran = run_shell(
		"for kept in /var/cache/ksonde-binaries/0/*; do cmp -s $kept %s && echo same; done",
		beside_test("workloads/recorded"));
	EXPECT_STREQ("same\n", ran.out);
}

TEST_HARNESS_MAIN
