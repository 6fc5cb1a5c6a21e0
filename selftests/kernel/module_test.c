// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12 arm64 debug newest */
/* The module's sessions, seen through netlink, debugfs and procfs. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <time.h>

#include "kselftest_harness.h"
#include "lib/guest/bare.h"
#include "lib/guest/modules.h"
#include "lib/run.h"

static const struct session_request no_user_stacks = { .unwind = KSONDE_UNWIND_NONE };
static const struct source_request getppid_probe = {
	.kind = KSONDE_SOURCE_KPROBE,
	.name = SYSCALL_FUNCTION("getppid"),
};

static struct bare start_with(struct session_request request, bool only_us,
			      struct source_request source)
{
	struct bare bare = bare_create(request, only_us);

	bare_add(&bare, source);
	bare_command(&bare, KSONDE_CMD_SCAN);
	bare_command(&bare, KSONDE_CMD_START);
	return bare;
}

static void call_getppid(int times)
{
	while (times--)
		getppid();
}

static uint64_t drain_all(struct bare *bare, bare_visitor *visit, void *context)
{
	uint64_t samples = 0;

	for (int cpu = 0; cpu < bare->cpu_count; cpu++)
		samples += bare_drain(bare, cpu, visit, context);
	return samples;
}

TEST(procfs_and_debugfs_show_a_session_and_its_hits)
{
	struct bare bare = start_with(no_user_stacks, true, getppid_probe);
	char *line = xasprintf("session %u stopped owner %d sources 1 hits 7 lost 0\n", bare.id,
			       getpid());
	struct ran proc;

	call_getppid(7);
	bare_command(&bare, KSONDE_CMD_STOP);
	proc = run_shell("cat /proc/ksonde");
	EXPECT_CONTAINS(proc.out, "version " KSONDE_RELEASE "\n");
	EXPECT_CONTAINS(proc.out, "abilities perf kprobe kretprobe");
	EXPECT_CONTAINS(proc.out, line);
	EXPECT_CONTAINS(bare_text(&bare, "status"), "delivered      7\n");
	EXPECT_CONTAINS(bare_text(&bare, "probes"), " kprobe:" SYSCALL_FUNCTION("getppid") "\n");
	EXPECT_EQ(7, strtol(strchr(bare_text(&bare, "probes"), '\n'), NULL, 10));
}

TEST(hits_outside_the_target_are_counted_as_filtered)
{
	struct session_request request = no_user_stacks;
	struct ksonde_accounts accounts;
	struct bare bare;

	*vector_add(&request.cpus) = 1;
	bare = start_with(request, true, getppid_probe);
	pin_to_cpu(0);
	call_getppid(30);
	pin_to_cpu(1);
	call_getppid(12);
	bare_command(&bare, KSONDE_CMD_STOP);
	accounts = bare_status(&bare).accounts;
	EXPECT_EQ(42, accounts.hits);
	EXPECT_EQ(30, accounts.filtered);
	EXPECT_EQ(12, bare_drain(&bare, 1, NULL, NULL));
}

TEST(a_full_buffer_takes_samples_again_once_it_is_read)
{
	struct session_request request = no_user_stacks;
	uint64_t first, second;
	struct bare bare;

	request.buffer_size = KSONDE_MIN_BUFFER_SIZE;
	pin_to_cpu(0);
	bare = start_with(request, true, getppid_probe);
	call_getppid(1000);
	first = bare_drain(&bare, 0, NULL, NULL);
	call_getppid(5);
	bare_command(&bare, KSONDE_CMD_STOP);
	second = bare_drain(&bare, 0, NULL, NULL);
	EXPECT_EQ(5, second);
	EXPECT_EQ(1000 - first, bare.cpus[0].lost);
	EXPECT_EQ(1000 - first, bare_status(&bare).accounts.lost[KSONDE_LOSS_FULL]);
}

static void note_return(const struct ksonde_sample *sample, int cpu, void *context)
{
	const struct ksonde_sample_part *part =
		(const void *)(sample->frames + sample->kernel_frames);

	if (part->type == KSONDE_SAMPLE_PART_RETURN)
		memcpy(context, part + 1, sizeof(struct ksonde_return));
}

TEST(a_return_probe_gives_duration_and_value)
{
	struct source_request probe = { .kind = KSONDE_SOURCE_KRETPROBE,
					.name = SYSCALL_FUNCTION("ppoll") };
	struct bare bare = start_with(no_user_stacks, true, probe);
	struct timespec wait = { .tv_nsec = 30000000 };
	struct ksonde_return returned = { .value = 1 };

	ASSERT_EQ(0, ppoll(NULL, 0, &wait, NULL));
	bare_command(&bare, KSONDE_CMD_STOP);
	ASSERT_EQ(1, drain_all(&bare, note_return, &returned));
	EXPECT_GE(returned.duration, wait.tv_nsec);
	EXPECT_EQ(0, returned.value);
}

static void *sleep_in_ppoll(void *pipe_end)
{
	struct pollfd wanted = { .fd = *(int *)pipe_end, .events = POLLIN };

	ppoll(&wanted, 1, NULL, NULL);
	return NULL;
}

TEST(calls_beyond_the_active_returns_are_missed_and_sleepers_outlive_the_session)
{
	struct source_request probe = { .kind = KSONDE_SOURCE_KRETPROBE,
					.name = SYSCALL_FUNCTION("ppoll") };
	struct session_request request = { .unwind = KSONDE_UNWIND_NONE, .active_returns = 4 };
	struct bare bare = start_with(request, true, probe);
	pthread_t threads[10];
	int ends[2];

	ASSERT_EQ(0, pipe(ends));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, sleep_in_ppoll, &ends[0]));
	for (int tries = 0; tries < 3000 && bare_source(&bare, 0).missed_returns < 6; tries++)
		usleep(10000);
	EXPECT_EQ(6, bare_source(&bare, 0).missed_returns);
	bare_command(&bare, KSONDE_CMD_DESTROY);
	close(ends[1]);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		EXPECT_EQ(0, pthread_join(threads[i], NULL));
}

TEST(the_guard_stops_a_session_that_takes_too_much)
{
	struct session_request request = no_user_stacks;
	struct ksonde_session_status status = {};
	struct pollfd file = {};
	struct bare bare;

	request.max_overhead = 2;
	pin_to_cpu(0);
	bare = start_with(request, true, getppid_probe);
	for (time_t end = time(NULL) + 60;
	     time(NULL) < end && status.state < KSONDE_STATE_STOPPED;) {
		call_getppid(2000);
		status = bare_status(&bare);
	}
	ASSERT_EQ(KSONDE_STATE_OVERLOADED, status.state);
	EXPECT_GT(status.overhead, 2);
	EXPECT_EQ(status.accounts.hits, status.accounts.delivered + status.accounts.filtered +
						all_lost(&status.accounts));
	file.fd = bare.cpus[1].fd;
	ASSERT_EQ(1, poll(&file, 1, 60000));
	EXPECT_TRUE(file.revents & POLLHUP);
}

TEST(a_session_and_then_its_open_files_pin_the_module)
{
	struct bare bare = start_with(no_user_stacks, true, getppid_probe);
	struct pollfd file = { .fd = bare.cpus[0].fd, .events = POLLIN };

	EXPECT_NE(0, run_shell("rmmod ksonde").status);
	bare_command(&bare, KSONDE_CMD_DESTROY);
	EXPECT_NE(0, run_shell("rmmod ksonde").status);
	EXPECT_EQ(-1, read(file.fd, bare.cpus[0].buffer, bare.block_size));
	EXPECT_EQ(1, poll(&file, 1, 0));
	EXPECT_TRUE(file.revents & POLLHUP);
}

TEST(the_module_unloads_right_after_its_sessions_lose_their_owner)
{
	struct source_request clock = { .name = "cpu-clock",
					.perf_type = PERF_TYPE_SOFTWARE,
					.frequency = 500 };
	struct ran reloaded;
	pid_t owner = fork();
	int status;

	if (!owner) {
		start_with((struct session_request){}, false, clock);
		start_with((struct session_request){}, true, getppid_probe);
		raise(SIGKILL);
	}
	ASSERT_EQ(owner, waitpid(owner, &status, 0));
	ASSERT_EQ(SIGKILL, WTERMSIG(status));
	reloaded = run_shell("rmmod ksonde && insmod %s", beside_test("ksonde.ko"));
	ASSERT_STATUS(0, reloaded);
}

static bool set_online(int cpu, bool online)
{
	return !run_shell("echo %d > /sys/devices/system/cpu/cpu%d/online", online, cpu).status;
}

static bool is_sampled(struct bare *bare, int cpu)
{
	uint64_t samples = 0;

	pin_to_cpu(cpu);
	bare_command(bare, KSONDE_CMD_FLUSH);
	bare_drain(bare, cpu, NULL, NULL);
	for (time_t end = time(NULL) + 30; time(NULL) < end && samples < 5;) {
		bare_command(bare, KSONDE_CMD_FLUSH);
		samples += bare_drain(bare, cpu, NULL, NULL);
	}
	pin_to_cpu(0);
	return samples >= 5;
}

TEST(cpus_that_come_and_go_keep_being_sampled)
{
	struct source_request clock = { .name = "cpu-clock",
					.perf_type = PERF_TYPE_SOFTWARE,
					.frequency = 500 };
	struct ksonde_session_status status;
	struct bare bare;

	ASSERT_TRUE(set_online(1, false));
	bare = start_with(no_user_stacks, false, clock);
	for (int round = 0; round < 2; round++) {
		ASSERT_TRUE(set_online(1, true));
		EXPECT_TRUE(is_sampled(&bare, 1));
		ASSERT_TRUE(set_online(1, false));
	}
	bare_command(&bare, KSONDE_CMD_STOP);
	ASSERT_TRUE(set_online(1, true));
	bare_drain(&bare, 1, NULL, NULL);
	status = bare_status(&bare);
	EXPECT_EQ(0, status.cpus_dropped);
	EXPECT_EQ(status.accounts.hits, status.accounts.delivered + all_lost(&status.accounts));
}

TEST(a_probe_in_an_unloaded_module_is_reported_as_gone)
{
	struct source_request probe = { .kind = KSONDE_SOURCE_KPROBE,
					.name = "latecomer:latecomer_arrives" };
	struct bare bare;

	ASSERT_EQ(0, load_module("latecomer"));
	bare = start_with(no_user_stacks, false, probe);
	EXPECT_EQ(0, bare_source(&bare, 0).flags);
	ASSERT_EQ(0, unload_module("latecomer"));
	EXPECT_EQ(KSONDE_SOURCE_GONE, bare_source(&bare, 0).flags);
	bare_command(&bare, KSONDE_CMD_DESTROY);
}

static void note_followed(const struct ksonde_sample *sample, int cpu, void *context)
{
	*(uint64_t *)context = sample->user_end != KSONDE_END_NO_SPACE && sample->space;
}

TEST(a_process_with_thousands_of_code_ranges_is_still_followed)
{
	const size_t ranges = 4200, page = sysconf(_SC_PAGESIZE);
	char *code = mmap(NULL, 4 * ranges * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct session_request request = { .unwind = KSONDE_UNWIND_FRAME_POINTER };
	uint64_t followed = 0;
	struct bare bare;

	/* Half of them for the scan to find, and half for the hook. */
	for (size_t i = 0; i < 2 * ranges; i++) {
		if (i == ranges)
			bare = start_with(request, true, getppid_probe);
		ASSERT_EQ(0, mprotect(code + 2 * i * page, page, PROT_READ | PROT_EXEC));
	}
	call_getppid(1);
	bare_command(&bare, KSONDE_CMD_STOP);
	ASSERT_EQ(1, drain_all(&bare, note_followed, &followed));
	EXPECT_TRUE(followed);
	EXPECT_EQ(0, bare_status(&bare).stale_spaces);
}

TEST_HARNESS_MAIN
