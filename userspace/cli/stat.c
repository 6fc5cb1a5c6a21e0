// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/output.h"
#include "base/signals.h"
#include "cli/cli.h"
#include "cli/destination.h"
#include "cli/progress.h"
#include "cli/target.h"
#include "perfevent/access.h"
#include "perfevent/route.h"
#include "stat/count.h"
#include "target/probe_scope.h"

/* Few enough for the counters of any CPU, so that none of them is an estimate. */
#define DEFAULT_EVENTS "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions"
#define MIN_INTERVAL_NS 1000000
#define MAX_RUNS 1000000

enum {
	OPTION_PER_THREAD = 0x100,
	OPTION_PER_CPU,
	OPTION_SPLIT,
	OPTION_WARMUP,
	OPTION_NO_MODULE
};

struct stat_verb {
	struct target_options target;
	struct count_options counting;
	struct route route;
	VECTOR(const char *) event_lists;
	bool per_thread;
	bool per_cpu;
	bool split;
	struct destination destination;

	struct count_observer observer;
	struct output output;
	struct page page;
};

static const struct argp_option stat_options[] = {
	{ .doc = "What to count:", .group = 1 },
	{ "event", 'e', "EVENT,...", 0, "These events; 'ksonde list' shows them" },
	{ "split", OPTION_SPLIT, NULL, 0, "Count user and kernel apart, on two counters each" },
	{ "per-thread", OPTION_PER_THREAD, NULL, 0, "Give each thread a row" },
	{ "per-cpu", OPTION_PER_CPU, NULL, 0, "Give each CPU a row" },
	{ "interval", 'I', "MS", 0, "Also show the counts of every MS milliseconds" },
	{ "repeat", 'r', "RUNS", 0, "Run COMMAND this often, for the mean and its spread" },
	{ "warmup", OPTION_WARMUP, "RUNS", 0, "First run it this often, and drop those counts" },
	{ "no-module", OPTION_NO_MODULE, NULL, 0, NO_MODULE_DOC },
	{ .doc = "What to write:", .group = 20 },
	{ "json", OPTION_JSON, NULL, 0, "Write JSON; with -I, one object a line" },
	{ "output", 'o', "FILE", 0, "Write to FILE rather than standard output" },
	{},
};

static struct error *parse_interval(const char *text, uint64_t *ns)
{
	bool bare = *text && !text[strspn(text, "0123456789.")];
	AUTO_FREE char *with_unit = xasprintf("%s%s", text, bare ? "ms" : "");
	struct error *error = units_parse_duration(with_unit, ns);

	if (!error && *ns < MIN_INTERVAL_NS)
		return error_new(ERANGE, "%s is too short; the least is 1 ms", with_unit);
	return error;
}

static struct error *parse_runs(const char *text, unsigned int least, uint64_t *runs)
{
	struct error *error = units_parse_count(text, runs);

	if (!error && (*runs < least || *runs > MAX_RUNS))
		return error_new(ERANGE, "%s is out of range; give %u to %s", text, least,
				 units_count(MAX_RUNS).text);
	return error;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct stat_verb *verb = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &verb->target;
		break;
	case 'e':
		*vector_add(&verb->event_lists) = text;
		break;
	case OPTION_SPLIT:
		verb->split = true;
		break;
	case OPTION_NO_MODULE:
		verb->route.must_avoid_module = true;
		break;
	case OPTION_PER_THREAD:
		verb->per_thread = true;
		verb->counting.mode = KSONDE_MODE_COUNT_PER_THREAD;
		break;
	case OPTION_PER_CPU:
		verb->per_cpu = true;
		verb->counting.mode = KSONDE_MODE_COUNT_PER_CPU;
		break;
	case 'I':
		cli_check_option("-I", parse_interval(text, &verb->counting.interval_ns));
		break;
	case 'r':
		cli_check_option("-r", parse_runs(text, 1, &verb->counting.runs));
		break;
	case OPTION_WARMUP:
		cli_check_option("--warmup", parse_runs(text, 0, &verb->counting.warmups));
		break;
	default:
		return destination_parse(&verb->destination, key, text);
	}
	return 0;
}

static const struct argp stat_argp = {
	.options = stat_options,
	.parser = parse_option,
	.args_doc = "[TARGET] [-- COMMAND [ARG...]]",
	.doc = "Count events for a command and all that it starts, or for another target.\n"
	       "Without -e: CPU time, switches, migrations, faults, cycles and instructions.\n"
	       "\n"
	       "Examples:\n"
	       "  sudo ksonde stat -- make\n"
	       "  sudo ksonde stat -e instructions:u -r 10 --warmup 2 -- ./benchmark\n"
	       "  sudo ksonde stat -e branches,branch-misses --per-thread -p 4242 -d 5s\n"
	       "  sudo ksonde stat -e 'syscalls:sys_enter_*' -I 1000 -a",
	.children = (const struct argp_child[]){ { &cli_target_argp }, {} },
};

static struct error *check_options(const struct stat_verb *verb)
{
	const struct count_options *counting = &verb->counting;
	bool repeats = counting->runs > 1 || counting->warmups;

	if (verb->per_thread && verb->per_cpu)
		return error_new(EINVAL,
				 "a row is a thread or a CPU; give --per-thread or --per-cpu");
	if (repeats && !verb->target.command.argv)
		return error_new(EINVAL, "-r and --warmup repeat a command; add -- COMMAND");
	if (repeats && counting->interval_ns)
		return error_new(EINVAL, "-I follows a single run; leave out -r and --warmup");
	if (counting->runs > 1 && verb->per_thread)
		return error_new(EINVAL,
				 "each run has other threads; leave out -r or --per-thread");
	return NULL;
}

static struct error *check_countable(const struct stat_verb *verb, const struct event *event)
{
	if (event_is_probe(event) && (verb->per_thread || verb->per_cpu))
		return error_new(
			EINVAL,
			"%s: a probe is counted for the whole target; for each thread, use 'ksonde record'",
			event->name);
	if (event->frequency || event->period)
		return error_new(EINVAL, "%s: stat takes no samples; leave out freq= and period=",
				 event->name);
	/* The kernel would take the modifier, and count all of the time. */
	if (event->kind == EVENT_CLOCK &&
	    event->requests.items[0].exclude & (KSONDE_EXCLUDE_USER | KSONDE_EXCLUDE_KERNEL))
		return error_new(
			EINVAL,
			"%s: a clock counts user and kernel alike; leave out the modifier, and see the user and system times",
			event->name);
	return NULL;
}

static struct error *choose_events(const struct stat_verb *verb, struct events *events)
{
	struct error *error = verb->event_lists.count ? NULL : events_parse(events, DEFAULT_EVENTS);

	events->scope = target_probe_scope(&verb->target);
	events->progress = cli_show_progress;
	vector_for_each(list, &verb->event_lists)
		error = error ?: events_parse(events, *list);
	vector_for_each(event, &events->list)
		error = error ?: check_countable(verb, event);
	return error;
}

static const char *find_need_of_module(const struct stat_verb *verb)
{
	const struct target_options *target = &verb->target;
	bool of_tasks = target_names_tasks(target) || target_is_command(target);

	if (verb->per_thread)
		return "--per-thread";
	if (of_tasks && verb->per_cpu)
		return "--per-cpu for tasks";
	return of_tasks && target->cpus.count ? "-C with -p or -t" : NULL;
}

static struct error *open_route(struct stat_verb *verb, struct events *events,
				struct control **control)
{
	bool has_table = verb->per_thread || verb->per_cpu || verb->counting.interval_ns;
	struct error *error;

	verb->route.needs_module = find_need_of_module(verb);
	error = route_open(&verb->route, events, control);
	if (!error && verb->split && events->is_confined)
		return error_context(perf_refuse_kernel(), "--split");
	if (!error && (verb->split || (!verb->event_lists.count && !has_table)))
		events_split(events);
	return error;
}

static struct stat_verb *verb_of(struct count_observer *observer)
{
	return container_of(observer, struct stat_verb, observer);
}

/* Not sooner, so that a refused run leaves an earlier file alone. */
static struct error *open_output(struct count_observer *observer)
{
	struct stat_verb *verb = verb_of(observer);
	struct error *error = output_open(&verb->output, verb->destination.path, 0);

	if (!error)
		verb->page = destination_page(verb->output.file);
	return error;
}

static void tell_how_to_stop(struct count_observer *observer)
{
	const struct target_options *target = &verb_of(observer)->target;

	if (!target->command.argv && !target->duration_ns)
		cli_notice("counting; Ctrl-C stops");
}

static void write_counts(struct count_observer *observer, const struct counts *counts)
{
	const struct stat_verb *verb = verb_of(observer);
	bool streams = verb->counting.interval_ns;
	FILE *file = verb->page.file;

	if (verb->destination.json) {
		CLEANUP(json_destroy_cleanup)
		struct json *json = streams ? json_create_line(file) : json_create(file);

		counts_json(json, counts);
	} else if (counts->interval) {
		counts_table(&verb->page, counts);
	} else {
		/* Apart from the intervals, the command's output or an echoed ^C. */
		if (streams || verb->page.width)
			fputc('\n', file);
		counts_text(&verb->page, counts);
	}
	fflush(file);
}

static int count_and_write(struct stat_verb *verb, struct events *events)
{
	/* In this order, so that a failed run's session ends before COMMAND is waited for. */
	CLEANUP(target_close_cleanup) struct target *target = NULL;
	CLEANUP(control_close_cleanup) struct control *control = NULL;
	CLEANUP(counts_clear) struct counts counts = {};
	struct error *error = open_route(verb, events, &control) ?:
				      target_open(&verb->target, &target);

	if (!error)
		error = count_runs(control, target, events, &verb->counting, &verb->observer,
				   &counts);
	if (counts.spans.count)
		write_counts(&verb->observer, &counts);
	if (error && !counts.spans.count && !verb->counting.interval_ns) {
		output_abandon(&verb->output);
	} else {
		struct error *closing = output_close(&verb->output);

		if (error)
			error_free(closing);
		error = error ?: closing;
	}
	vector_for_each(notice, &counts.notices)
		cli_notice("%s", *notice);
	if (error && events->interruption)
		return cli_fail(error, SIGNAL_STATUS_BASE + events->interruption);
	return error ? cli_target_fail(&verb->target, error) : counts.exit_status;
}

int verb_stat(int argc, char **argv)
{
	CLEANUP(events_clear) struct events events = {};
	struct stat_verb verb = {
		.counting = { .mode = KSONDE_MODE_COUNT, .runs = 1 },
		.route.may_avoid_module = true,
		.observer = { open_output, tell_how_to_stop, write_counts },
	};
	struct error *error;
	int status;

	cli_target_parse(&stat_argp, argc, argv, &verb);
	verb.target.command.stdout_to_stderr = destination_claims_stdout(&verb.destination);
	error = check_options(&verb) ?: choose_events(&verb, &events);
	status = error ? cli_target_misuse(&verb.target, error) : count_and_write(&verb, &events);
	target_options_clear(&verb.target);
	free(verb.event_lists.items);
	return status;
}
