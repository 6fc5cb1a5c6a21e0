// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12-parallel arm64 debug newest */
/* The worst that users and the machine do to sessions. The harness watches the kernel's log. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "control/netlink.h"
#include "kselftest_harness.h"
#include "lib/guest/modules.h"
#include "lib/guest/torture.h"
#include "lib/guest/trial.h"

FIXTURE(torture)
{
	struct trial_plan plan;
	uint64_t hits;
};

FIXTURE_SETUP(torture)
{
	trial_prepare();
	self->plan.storm = start_storm().pid;
	torture_begin(2 + strlen(_metadata->name) + _metadata->name[2]);
}

FIXTURE_TEARDOWN(torture)
{
	EXPECT_TRUE(no_session_is_left());
}

/* The scenarios bear any refusal, so they would not notice a mode that never runs. */
TEST_F_TIMEOUT(torture, a_trial_of_each_mode_runs, 3600)
{
	self->plan.small = true;
	for (self->plan.mode = 0; self->plan.mode <= KSONDE_MODE_SCRIPT; self->plan.mode++) {
		bool has_hits = !self->plan.mode || self->plan.mode >= KSONDE_MODE_CALLS;
		struct trial trial = trial_begin(self->plan);

		ASSERT_NE(KSONDE_STATE_READY, bare_status(&trial.bare).state);
		for (int tries = 0; has_hits && !bare_status(&trial.bare).accounts.delivered;
		     tries++) {
			ASSERT_LT(tries, 600);
			usleep(100000);
		}
		trial_end(&trial);
	}
}

TEST_F_TIMEOUT(torture, sessions_of_every_kind_come_and_go_side_by_side, 3600)
{
	pid_t other = fork();
	int status;

	torture_begin(!other);
	while (torture_goes_on())
		self->hits += trial_perform(self->plan);
	torture_end("sessions", self->hits, "hits accounted for");
	if (!other)
		_exit(0);
	ASSERT_EQ(other, waitpid(other, &status, 0));
	EXPECT_EQ(0, status);
}

TEST_F_TIMEOUT(torture, collectors_are_killed_at_any_moment, 3600)
{
	static const char *const verbs[] = {
		"record -a -F 199 -o out",
		"record -a --off-cpu -e uretprobe:libc:clock_nanosleep -o out",
		"record -e kretprobe:do_nanosleep -o out -- storm",
		"stat -a --per-thread -e page-faults",
		"calls -a --tree 'kprobe:*nanosleep*' uprobe:libc:munmap",
		"trace -e 'kretprobe:schedule { @[ustack] = hist(latency); }'",
	};
	uint64_t with_session = 0;

	while (torture_goes_on()) {
		struct started collector = start_shell("ksonde %s", pick_from(verbs));
		struct stat sessions = { .st_nlink = 2 };

		for (int tries = 0; tries < 6000 && sessions.st_nlink == 2; tries++) {
			usleep(10000);
			stat("/sys/kernel/debug/ksonde/sessions", &sessions);
		}
		with_session += sessions.st_nlink > 2;
		usleep(pick(1000 << pick(12)));
		ASSERT_STATUS(128 + SIGKILL, started_finish(&collector, SIGKILL));
		ASSERT_TRUE(no_session_is_left());
		run_shell("for pid in $(pidof storm); do [ $pid = %d ] || kill $pid; done",
			  self->plan.storm);
	}
	torture_end("collectors killed", with_session, "with a session");
	EXPECT_GT(with_session, 0);
}

TEST_F_TIMEOUT(torture, the_module_unloads_only_when_nothing_uses_it, 3600)
{
	/* Threads are still asleep in there when the module goes. */
	self->plan.kernel_function = "do_nanosleep";
	while (torture_goes_on()) {
		struct trial trial = trial_begin(self->plan);
		struct pollfd file = { -1, POLLIN };

		trial_poke(&trial);
		if (trial.bare.id)
			EXPECT_EQ(EWOULDBLOCK, unload_module("ksonde"));
		if (trial.bare.block_size)
			file.fd = dup(trial.bare.cpus[0].fd);
		self->hits += trial_end(&trial);
		if (file.fd >= 0) {
			ASSERT_TRUE(no_session_is_left());
			EXPECT_EQ(EWOULDBLOCK, unload_module("ksonde"));
			EXPECT_EQ(1, poll(&file, 1, 10000));
			close(file.fd);
		}
		/* At once, while the teardown of a dropped session is still under way. */
		ASSERT_EQ(0, unload_module("ksonde"));
		ASSERT_EQ(0, load_module("ksonde"));
	}
	torture_end("unloads", self->hits, "hits accounted for");
}

/* Starts a process that does @step over and over, until it is told to stop. */
static pid_t keep_doing(void (*step)(bool), int *stop)
{
	struct pollfd told = { .events = POLLIN };
	int ends[2];
	pid_t pid;

	insist(!pipe2(ends, O_CLOEXEC), "no pipe");
	pid = fork();
	close(ends[!pid]);
	*stop = ends[1];
	told.fd = ends[0];
	if (pid)
		return pid;
	do {
		step(false);
		usleep(pick(200000));
		step(true);
	} while (!poll(&told, 1, pick(400)));
	_exit(0);
}

static uint64_t run_trials_beside(void (*step)(bool), struct trial_plan plan)
{
	uint64_t hits = 0;
	int stop, status;
	pid_t other = keep_doing(step, &stop);

	while (torture_goes_on())
		hits += trial_perform(plan);
	close(stop);
	insist(waitpid(other, &status, 0) == other && !status, "the other process failed");
	return hits;
}

TEST_F_TIMEOUT(torture, cpus_go_and_come_at_any_moment, 3600)
{
	torture_end("sessions", run_trials_beside(set_second_cpu_online, self->plan),
		    "hits accounted for");
}

TEST_F_TIMEOUT(torture, a_probed_module_goes_and_comes, 3600)
{
	self->plan.kernel_function = "prey_naps";
	torture_end("sessions", run_trials_beside(set_prey_gone, self->plan), "hits accounted for");
}

TEST_F_TIMEOUT(torture, what_was_just_profiled_is_unmounted, 3600)
{
	const char *folder = scratch_path("mount");

	self->plan.program = scratch_path("mount/storm");
	ASSERT_EQ(0, mkdir(folder, 0755));
	while (torture_goes_on()) {
		bool lazily = pick(2);
		struct trial trial;

		ASSERT_EQ(0, mount("none", folder, "tmpfs", 0, NULL));
		ASSERT_STATUS(0, run_shell("cp %s mount", beside_test("workloads/storm")));
		trial = trial_begin(self->plan);
		ASSERT_STATUS(0, run_shell("mount/storm once"));
		if (lazily)
			ASSERT_EQ(0, umount2(folder, MNT_DETACH));
		trial_poke(&trial);
		self->hits += trial_end(&trial);
		ASSERT_TRUE(no_session_is_left());
		/* The worker that ended the session may still have to let go of the mount. */
		for (int tries = 0; !lazily && umount(folder); tries++, usleep(20000))
			ASSERT_LT(tries, 1000);
	}
	torture_end("unmounts", self->hits, "hits accounted for");
}

static void put_random_attribute(struct nl_msg *message, const struct trial *trial)
{
	static const int sizes[] = { 0, 4, 4, 4, 4, 8, 8, 16, 40, 256 };
	static const char *const names[] = { "vfs_read", "memcpy", "", "a b", "prey:x", "%n" };
	int type = pick(KSONDE_A_MAX + 2);
	uint64_t words[32];

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = pick_number();
	if (type == KSONDE_A_NAME)
		nla_put_string(message, type, pick_from(names));
	else if (type == KSONDE_A_PIDS && pick(2))
		nla_put_u32(message, type, trial->plan.storm);
	/* Sizes near the limits have a scenario of their own. */
	else if (type == KSONDE_A_BUFFER_SIZE || type == KSONDE_A_ACTIVE_RETURNS ||
		 type == KSONDE_A_CALL_PATHS)
		nla_put_u32(message, type, words[0] > 1 << 30 ? UINT32_MAX : words[0] % 40000);
	else if (type != KSONDE_A_SESSION)
		nla_put(message, type, pick_from(sizes), words);
}

TEST_F_TIMEOUT(torture, random_messages_are_refused_or_obeyed, 3600)
{
	struct netlink_family family;
	uint64_t obeyed = 0;

	while (torture_goes_on()) {
		struct trial trial = trial_begin(self->plan);
		struct nl_sock *socket;

		ASSERT_EQ(NULL, netlink_connect(&socket));
		ASSERT_EQ(NULL, netlink_find_family(socket, KSONDE_FAMILY_NAME, &family));
		for (int left = 200; left; left--) {
			int command = pick(__KSONDE_CMD_COUNT + 1);
			struct nl_msg *message =
				netlink_request(&family, command, pick(4) ? 0 : NLM_F_DUMP, 2048);
			struct error *error;

			/* The trial has to live for most of them, and to end with its socket. */
			if (command != KSONDE_CMD_DETACH &&
			    (left < 20 ||
			     (command != KSONDE_CMD_STOP && command != KSONDE_CMD_DESTROY)))
				nla_put_u32(message, KSONDE_A_SESSION, trial.bare.id);
			for (int attributes = pick(5); attributes; attributes--)
				put_random_attribute(message, &trial);
			error = netlink_exchange(socket, message, NULL);
			obeyed += !error;
			error_free(error);
		}
		nl_socket_free(socket);
		trial_end(&trial);
	}
	torture_end("times 200 messages", obeyed, "obeyed");
	EXPECT_GT(obeyed, 0);
}

TEST_HARNESS_MAIN
