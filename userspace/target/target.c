// SPDX-License-Identifier: GPL-2.0-only
#include "target/target.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/shell.h"
#include "base/signals.h"
#include "target/departures.h"
#include "target/lookup.h"
#include "target/processes.h"

/* Before Linux 6.9 the exit of a thread cannot be waited for. */
#define THREAD_CHECK_NS 50000000

struct target {
	const struct target_options *options;
	char *description;
	struct launch *launch;
	struct launch_signals command_signals;
	bool has_released; /* a COMMAND that is yet to be finished */
	uint32_t command_pid;
	id_list pids; /* those given and those found */
	char *cgroup;
	int cgroup_fd;

	int epoll;
	int signals;
	int timer;
	sigset_t earlier_mask;
	struct departures departures;
	struct notices *notices;

	uint64_t begin_ns;
	int interruption;
	bool from_terminal;
};

void target_options_clear(struct target_options *options)
{
	free(options->pids.items);
	free(options->names.items);
	free(options->tids.items);
	free(options->cpus.items);
	*options = (struct target_options){};
}

bool target_names_tasks(const struct target_options *options)
{
	return options->pids.count || options->names.count || options->tids.count;
}

bool target_is_given(const struct target_options *options)
{
	return target_names_tasks(options) || options->cpus.count || options->cgroup ||
	       options->cgroup_of || options->all;
}

bool target_is_command(const struct target_options *options)
{
	return options->command.argv && !target_is_given(options);
}

static void print_ids(FILE *file, const char *noun, const id_list *ids)
{
	AUTO_FREE char *text = system_format_ids(ids);

	if (ids->count)
		fprintf(file, "%s%s%s %s", ftell(file) ? " on " : "", noun,
			ids->count > 1 ? "s" : "", text);
}

static char *describe(const struct target *target)
{
	const struct target_options *options = target->options;
	char *text = NULL;
	size_t size;
	FILE *file;

	if (target_is_command(options))
		return shell_join(options->command.argv);
	file = open_memstream(&text, &size);
	if (target->cgroup)
		fprintf(file, "cgroup %s", target->cgroup);
	print_ids(file, "pid", &target->pids);
	print_ids(file, "thread", &options->tids);
	print_ids(file, "CPU", &options->cpus);
	if (!ftell(file))
		fputs("all CPUs", file);
	fclose(file);
	return text;
}

static void watch(struct target *target, int fd)
{
	epoll_ctl(target->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
}

static struct error *open_waiting(struct target *target)
{
	sigset_t ending = signals_that_end();

	pthread_sigmask(SIG_BLOCK, &ending, &target->earlier_mask);

	target->epoll = epoll_create1(EPOLL_CLOEXEC);
	target->signals = signalfd(-1, &ending, SFD_NONBLOCK | SFD_CLOEXEC);
	target->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (target->epoll < 0 || target->signals < 0 || target->timer < 0)
		return error_new(errno, "cannot wait for the run to end: %m");
	watch(target, target->signals);
	watch(target, target->timer);
	return NULL;
}

static void tell_of_children(const struct target_options *options, size_t count)
{
	AUTO_FREE char *text = xasprintf(
		"the target has %zu running child process%s, which %s left out; add --children",
		count, count == 1 ? "" : "es", count == 1 ? "is" : "are");

	if (count && options->tell)
		options->tell(text);
}

static struct error *open_processes(struct target *target)
{
	const struct target_options *options = target->options;
	struct found_processes found = {};
	struct error *error = departures_watch(&target->departures, &options->pids) ?:
				      processes_find(options, &found);

	error = error ?: departures_watch_found(&target->departures, &found.pids);
	free(found.pids.items);
	if (error)
		return error;
	if (!target->departures.living.count)
		return error_new(ESRCH, "the processes of that name have just ended; try again");
	/* Closing one takes it out again. */
	vector_for_each(process, &target->departures.living) {
		watch(target, process->fd);
		*vector_add(&target->pids) = process->id;
	}
	system_sort_ids(&target->pids);
	tell_of_children(options, found.left_out);
	return NULL;
}

static struct error *open_measured(struct target *target)
{
	const struct target_options *options = target->options;
	struct error *error = target_check_cpus(&options->cpus);

	target->departures.of_threads = options->tids.count;
	if (!error && target_names_tasks(options))
		error = options->tids.count ?
				departures_watch(&target->departures, &options->tids) :
				open_processes(target);
	if (!error && (options->cgroup || options->cgroup_of))
		error = target_open_cgroup(options, &target->cgroup, &target->cgroup_fd);
	return error;
}

struct error *target_repeat(struct target *target)
{
	struct launch_options command = target->options->command;
	struct error *error;

	launch_destroy(TAKE(target->launch));
	if (!command.argv)
		return NULL;
	command.signals = command.signals ?: &target->command_signals;
	/* A write that fails must not end ksonde while COMMAND runs. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	error = launch_create(&command, &target->launch);
	if (error)
		return error;
	target->command_pid = launch_pid(target->launch);
	watch(target, launch_fd(target->launch));
	return NULL;
}

struct error *target_open(const struct target_options *options, struct target **target)
{
	CLEANUP(target_close_cleanup) struct target *opened = xcalloc(1, sizeof(*opened));
	struct error *error;

	opened->options = options;
	opened->cgroup_fd = -1;
	opened->command_signals = launch_signals_now();
	error = open_waiting(opened) ?: open_measured(opened) ?: target_repeat(opened);
	if (error)
		return error;
	opened->description = describe(opened);
	*target = TAKE(opened);
	return NULL;
}

static void read_signals(struct target *target)
{
	struct signalfd_siginfo info;

	while (read(target->signals, &info, sizeof(info)) == sizeof(info)) {
		target->interruption = (int)info.ssi_signo;
		target->from_terminal = info.ssi_signo == SIGINT && info.ssi_code == SI_KERNEL;
	}
}

void target_close(struct target *target)
{
	if (!target)
		return;
	if (target->has_released) {
		target_await(target);
		target_finish(target);
	}
	launch_destroy(target->launch);
	/* A second Ctrl-C must not strike now, before the results are out. */
	read_signals(target);
	pthread_sigmask(SIG_SETMASK, &target->earlier_mask, NULL);
	departures_release(&target->departures);
	cleanup_close(&target->cgroup_fd);
	cleanup_close(&target->epoll);
	cleanup_close(&target->signals);
	cleanup_close(&target->timer);
	free(target->pids.items);
	free(target->cgroup);
	free(target->description);
	free(target);
}

void target_request(const struct target *target, struct session_request *request)
{
	const struct target_options *options = target->options;

	request->pids = target->pids;
	request->tids = options->tids;
	request->cpus = options->cpus;
	request->cgroup_fd = target->cgroup_fd;
	request->on_exec = target_is_command(options) && !options->delay_ns;
	if (target_is_command(options))
		request->pids = (id_list){ (uint32_t *)&target->command_pid, 1 };
}

const char *target_description(const struct target *target)
{
	return target->description;
}

const struct launch *target_launch(const struct target *target)
{
	return target->launch;
}

/* Setting the timer also clears it. 0 leaves it off. */
static void wake_after(struct target *target, uint64_t ns)
{
	struct itimerspec when = { .it_value = clock_timespec(ns) };

	timerfd_settime(target->timer, 0, &when, NULL);
}

void target_tell_to(struct target *target, struct notices *notices)
{
	target->notices = notices;
}

struct error *target_begin(struct target *target)
{
	struct error *error;

	target->begin_ns = clock_ns(CLOCK_MONOTONIC);
	wake_after(target, 1);
	if (!target->launch)
		return NULL;
	error = launch_release(target->launch);
	target->has_released = !error;
	return error;
}

int target_fd(const struct target *target)
{
	return target->epoll;
}

static bool is_readable(int fd)
{
	return poll(&(struct pollfd){ fd, POLLIN }, 1, 0) > 0;
}

static void note_departures(struct target *target, bool thorough)
{
	CLEANUP(string_list_clear) string_list lines = {};

	departures_collect(&target->departures, thorough, &lines);
	vector_for_each(line, &lines) {
		if (target->notices)
			notice(target->notices, "%s", *line);
		else if (target->options->tell)
			target->options->tell(*line);
	}
}

static enum target_phase find_phase(struct target *target)
{
	const struct target_options *options = target->options;
	uint64_t age = clock_ns(CLOCK_MONOTONIC) - target->begin_ns;
	bool delayed = age < options->delay_ns;
	uint64_t wait = delayed ? options->delay_ns - age : 0;

	read_signals(target);
	if (target->interruption || (target->launch && is_readable(launch_fd(target->launch))) ||
	    (target_names_tasks(options) && !target->departures.living.count))
		return TARGET_OVER;
	if (!delayed && options->duration_ns) {
		if (age - options->delay_ns >= options->duration_ns)
			return TARGET_OVER;
		wait = options->duration_ns - (age - options->delay_ns);
	}
	if (options->tids.count)
		wait = MIN(wait ?: UINT64_MAX, THREAD_CHECK_NS);
	wake_after(target, wait);
	return delayed ? TARGET_DELAYED : TARGET_MEASURING;
}

enum target_phase target_phase(struct target *target)
{
	enum target_phase phase;

	note_departures(target, false);
	phase = find_phase(target);
	if (phase == TARGET_OVER)
		note_departures(target, true);
	return phase;
}

void target_await(struct target *target)
{
	if (!target->has_released || target_phase(target) == TARGET_OVER)
		return;
	if (target->options->tell)
		target->options->tell("the command runs on unmeasured; Ctrl-C ends it");
	while (target_phase(target) != TARGET_OVER)
		poll(&(struct pollfd){ target->epoll, POLLIN }, 1, -1);
}

int target_interruption(const struct target *target)
{
	return target->interruption;
}

struct launch_outcome target_finish(struct target *target)
{
	struct launch_outcome outcome;
	bool has_had_it;

	if (!target->launch)
		return (struct launch_outcome){};
	target->has_released = false;
	read_signals(target);
	/* The terminal signals a whole process group, and to many programs twice means "at once". */
	has_had_it = target->from_terminal && getpgid(launch_pid(target->launch)) == getpgrp();
	outcome = launch_finish(target->launch, has_had_it ? 0 : target->interruption ?: SIGTERM);
	if (outcome.was_stopped && !target->interruption)
		outcome.status = 0;
	return outcome;
}

const struct target_options *target_options_of(const struct target *target)
{
	return target->options;
}
