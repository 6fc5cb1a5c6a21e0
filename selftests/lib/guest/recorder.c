// SPDX-License-Identifier: GPL-2.0-only
#include "lib/guest/recorder.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/system.h"

#define PAUSE_US 100000
#define PAUSES 600

#define await(condition)                          \
	({                                        \
		int pauses_ = PAUSES;             \
		while (!(condition) && --pauses_) \
			usleep(PAUSE_US);         \
		pauses_ > 0;                      \
	})

struct captured *recording_in(const char *name)
{
	struct captured *recording = xmalloc(sizeof(*recording));

	if (!captured_read(recording, scratch_path(name))) {
		fprintf(stderr, "cannot read %s\n", name);
		abort();
	}
	return recording;
}

size_t samples_of_comm(const struct captured *recording, const char *comm)
{
	size_t count = 0;

	vector_for_each(sample, &recording->samples)
		count += !strcmp(sample->thread.comm, comm);
	return count;
}

bool enter_own_mounts(void)
{
	return !unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL);
}

static unsigned int count_in_proc(const char *text)
{
	AUTO_FREE char *all = system_read("/proc/ksonde");
	unsigned int count = 0;

	for (const char *at = all; at && (at = strstr(at, text)); at++)
		count++;
	return count;
}

unsigned int sessions_now(void)
{
	return count_in_proc("\nsession ");
}

bool await_no_sessions(void)
{
	return await(!sessions_now());
}

bool await_recording_by(pid_t recorder)
{
	AUTO_FREE char *text = xasprintf(" running owner %d ", recorder);

	return await(count_in_proc(text));
}

static bool has_samples(const char *path)
{
	CLEANUP(captured_clear) struct captured recording = {};

	return captured_read(&recording, path) && recording.samples.count;
}

bool await_samples_in(const char *name)
{
	AUTO_FREE char *path = scratch_path(name);

	return await(has_samples(path));
}

static pid_t thread_named(pid_t pid, const char *name)
{
	CLEANUP(string_list_clear) string_list tids = system_list("/proc/%d/task", pid);

	vector_for_each(tid, &tids) {
		AUTO_FREE char *comm = system_read("/proc/%d/task/%s/comm", pid, *tid);

		if (comm && !strcmp(comm, name))
			return (pid_t)strtol(*tid, NULL, 10);
	}
	return 0;
}

struct spinning start_spinning(const char *program)
{
	/* Nicely, so that it does not hold up the recorder's start. */
	struct spinning spinning = { .process = start_shell("nice -n 19 %s threads", program) };

	if (!started_says(&spinning.process, "left") || !started_says(&spinning.process, "right"))
		abort();
	spinning.left = thread_named(spinning.process.pid, "left");
	spinning.right = thread_named(spinning.process.pid, "right");
	return spinning;
}
