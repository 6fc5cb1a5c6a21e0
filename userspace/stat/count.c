// SPDX-License-Identifier: GPL-2.0-only
#include "stat/count.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "stat/history.h"
#include "stat/probes.h"
#include "stat/times.h"

/* The module keeps the rows of only so many threads that are gone. */
#define THREAD_HARVEST_NS (NS_PER_SECOND / 2)

struct counting {
	struct control *control;
	struct target *target;
	struct events *events;
	const struct count_options *options;
	struct count_observer *observer;
	struct counts *counts;
	bool is_ready;
};

struct run {
	struct session_request request;
	struct ksonde_session_status session;
	struct count_probes probes;
	bool has_counters;
	struct count_history history;
	struct cpu_times times_before;
	uint64_t start_ns; /* 0 while delayed */
	uint64_t read_ns; /* this and the next are since the start */
	uint64_t interval_start_ns;
	uint64_t intervals;
};

/* Takes @text. What each of many runs would say is said once. */
static void note(const struct counting *counting, char *text)
{
	vector_for_each(earlier, &counting->counts->notices) {
		if (!strcmp(*earlier, text)) {
			free(text);
			return;
		}
	}
	*vector_add(&counting->counts->notices) = text;
}

static struct error *read_counts(const struct counting *counting, struct run *run)
{
	count_list list = {};
	struct error *error = run->has_counters ? control_get_counts(counting->control,
								     run->session.session, &list) :
						  NULL;

	error = error ?: count_probes_read(&run->probes, &list);
	count_history_update(&run->history, &list);
	free(list.items);
	return error;
}

static struct error *start_session(const struct counting *counting, struct run *run)
{
	struct error *error = count_probes_start(&run->probes);

	if (!error && run->has_counters)
		error = control_command(counting->control, run->session.session, KSONDE_CMD_START);
	if (error && error->code == ENOSPC)
		return error_remedy(
			error,
			"counts for each thread, for a cgroup or for tasks on given CPUs cannot be estimated, so name fewer with -e");
	return error;
}

/* Counters start one after another, so the run begins with a reading of them all. */
static struct error *start_clock(const struct counting *counting, struct run *run)
{
	struct error *error = NULL;

	if (!run->request.on_exec)
		run->times_before = count_times_of(&run->request);
	run->start_ns = clock_ns(CLOCK_MONOTONIC);
	if (!run->request.on_exec) {
		error = read_counts(counting, run);
		count_history_mark(&run->history, MARK_RUN);
		count_history_mark(&run->history, MARK_INTERVAL);
	}
	if (!error)
		counting->observer->counting(counting->observer);
	return error;
}

static void report_interval(const struct counting *counting, struct run *run)
{
	CLEANUP(count_span_clear)
	struct count_span span = {
		.start_ns = run->interval_start_ns,
		.elapsed_ns = run->read_ns - run->interval_start_ns,
	};
	struct counts interval = *counting->counts;

	count_history_since(&run->history, MARK_INTERVAL, &span);
	count_history_mark(&run->history, MARK_INTERVAL);
	run->interval_start_ns = run->read_ns;
	interval.interval = ++run->intervals;
	interval.spans = (typeof(interval.spans)){ &span, 1 };
	counting->observer->interval(counting->observer, &interval);
}

static uint64_t next_multiple(uint64_t after, uint64_t step)
{
	return step ? after - after % step + step : UINT64_MAX;
}

static uint64_t interval_end(const struct counting *counting, const struct run *run)
{
	return next_multiple(run->interval_start_ns, counting->options->interval_ns);
}

/* In ns since the start. */
static uint64_t next_reading(const struct counting *counting, const struct run *run)
{
	bool per_thread = counting->options->mode == KSONDE_MODE_COUNT_PER_THREAD;
	uint64_t harvest = next_multiple(run->read_ns, per_thread ? THREAD_HARVEST_NS : 0);
	uint64_t interval = interval_end(counting, run);

	return harvest < interval ? harvest : interval;
}

static struct error *take_reading(const struct counting *counting, struct run *run, bool is_last)
{
	struct error *error;

	run->read_ns = clock_ns(CLOCK_MONOTONIC) - run->start_ns;
	error = read_counts(counting, run);
	if (!error && counting->options->interval_ns &&
	    (is_last || run->read_ns >= interval_end(counting, run)))
		report_interval(counting, run);
	return error;
}

/* Sleeps until the target stirs or a reading is due, and returns whether one is. */
static bool await_reading(const struct counting *counting, const struct run *run)
{
	uint64_t due = run->start_ns ? next_reading(counting, run) : UINT64_MAX;
	uint64_t age = clock_ns(CLOCK_MONOTONIC) - run->start_ns;
	struct timespec wait = clock_timespec(due > age ? due - age : 0);

	return !ppoll(&(struct pollfd){ target_fd(counting->target), POLLIN }, 1,
		      due == UINT64_MAX ? NULL : &wait, NULL);
}

static struct error *follow(const struct counting *counting, struct run *run)
{
	bool due = false;

	for (;; due = await_reading(counting, run)) {
		enum target_phase phase = target_phase(counting->target);
		struct error *error = NULL;

		if (phase == TARGET_OVER)
			return run->start_ns ? take_reading(counting, run, true) : NULL;
		if (phase == TARGET_MEASURING && !run->start_ns)
			error = start_session(counting, run) ?: start_clock(counting, run);
		else if (due)
			error = take_reading(counting, run, false);
		if (error)
			return error;
	}
}

static struct error *begin(struct counting *counting, struct run *run)
{
	const struct session_request *request = &run->request;
	bool delayed = target_options_of(counting->target)->delay_ns;
	struct error *error =
		control_create(counting->control, request, &run->session) ?:
			events_add(counting->events, counting->control, &run->session);

	run->has_counters = counting->events->event_of_source.count;
	error = error ?:
			count_probes_create(&run->probes, counting->control, request,
					    counting->events);
	run->history.follows_tasks = request->pids.count || request->tids.count ||
				     request->cgroup_fd >= 0 ||
				     request->mode == KSONDE_MODE_COUNT_PER_THREAD;
	if (!error && !counting->events->event_of_source.count)
		return error_new(EOPNOTSUPP,
				 "%s: not supported: %s; 'ksonde list' shows this machine's events",
				 counting->events->list.items[0].name,
				 counting->events->list.items[0].missing);
	if (!error && !delayed)
		error = start_session(counting, run);
	if (!error && !counting->is_ready)
		error = counting->observer->ready(counting->observer);
	counting->is_ready = true;
	if (!error && !delayed)
		error = start_clock(counting, run);
	return error ?: target_begin(counting->target);
}

static void note_gaps(const struct counting *counting, const struct run *run,
		      struct count_span *span)
{
	const struct ksonde_session_status *session = &run->session;
	bool stopped = run->has_counters && session->state != KSONDE_STATE_RUNNING;

	span->never_counted = !run->start_ns;
	span->is_incomplete = stopped || run->probes.ended_early || run->probes.missed ||
			      session->setuid_execs || session->tasks_dropped ||
			      session->cpus_dropped;
	if (!run->start_ns)
		note(counting, xstrdup("the run was over before --delay; shorten that"));
	else if (stopped)
		note(counting,
		     xstrdup("another process stopped the session, so the counts end early"));
	if (run->probes.ended_early)
		note(counting,
		     xstrdup("the probes were stopped or took too much of a CPU, so their counts end early; 'ksonde calls' has --max-overhead"));
	if (run->probes.missed)
		note(counting,
		     xasprintf("the probes missed %s hits; 'ksonde calls' tells where and why",
			       units_count(run->probes.missed).text));
	if (session->setuid_execs)
		note(counting,
		     xstrdup("the kernel took the counters from a setuid or unreadable program at its exec, so its work is missing; --per-thread counts it"));
	if (session->tasks_dropped)
		note(counting,
		     xasprintf(
			     "%s threads came and went too fast to get a row, or found no memory; count without --per-thread",
			     units_count(session->tasks_dropped).text));
	if (session->cpus_dropped)
		note(counting,
		     xstrdup("a CPU that came online could not be given the counters, so its work is missing"));
}

static void set_times(struct count_span *span, struct cpu_times before, struct cpu_times after)
{
	span->has_cpu_times = before.known && after.known && after.user_ns >= before.user_ns &&
			      after.system_ns >= before.system_ns;
	span->user_ns = after.user_ns - before.user_ns;
	span->system_ns = after.system_ns - before.system_ns;
}

static struct error *count_once(struct counting *counting, struct count_span *span, int *status)
{
	struct run run = {
		.request.mode = counting->options->mode,
		.history = { counting->events, counting->options->mode },
	};
	struct launch_outcome outcome;
	struct error *error;

	target_request(counting->target, &run.request);
	error = begin(counting, &run) ?: follow(counting, &run);
	if (run.times_before.known)
		set_times(span, run.times_before, count_times_of(&run.request));
	error = error										  ?:
			control_get_session(counting->control, run.session.session, &run.session) ?:
			control_command(counting->control, run.session.session, KSONDE_CMD_DESTROY);
	error = error ?: count_probes_end(&run.probes);
	span->elapsed_ns = run.read_ns;
	count_history_since(&run.history, MARK_RUN, span);
	count_history_clear(&run.history);
	if (error)
		return error;

	note_gaps(counting, &run, span);
	outcome = target_finish(counting->target);
	if (run.request.on_exec)
		set_times(span, (struct cpu_times){ true },
			  (struct cpu_times){ true, outcome.user_ns, outcome.system_ns });
	*status = outcome.status;
	return NULL;
}

struct error *count_runs(struct control *control, struct target *target, struct events *events,
			 const struct count_options *options, struct count_observer *observer,
			 struct counts *counts)
{
	struct counting counting = { control, target, events, options, observer, counts };
	uint64_t failures = 0;

	counts->target = target_description(target);
	counts->mode = options->mode;
	counts->events = events;
	counts->has_command = target_launch(target);
	for (uint64_t i = 0; i < options->warmups + options->runs; i++) {
		CLEANUP(count_span_clear) struct count_span span = {};
		struct error *error = i ? target_repeat(target) : NULL;
		bool interrupted;
		int status = 0;

		error = error ?: count_once(&counting, &span, &status);
		if (error)
			return error;
		interrupted = target_interruption(target);
		counts->exit_status = counts->exit_status ?: status;
		/* A run cut short would spoil the mean, but is better than nothing. */
		if (interrupted ? !counts->spans.count : i >= options->warmups) {
			*vector_add(&counts->spans) = span;
			span = (struct count_span){};
			failures += status != 0;
		}
		if (interrupted)
			break;
	}
	vector_for_each(notice, &events->notices)
		note(&counting, xstrdup(*notice));
	if (failures && counts->spans.count > 1)
		note(&counting, xasprintf("the command failed in %" PRIu64 " of the %zu runs",
					  failures, counts->spans.count));
	return NULL;
}
