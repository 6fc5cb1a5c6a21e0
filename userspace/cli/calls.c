// SPDX-License-Identifier: GPL-2.0-only
#include "calls/timing.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/output.h"
#include "base/signals.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/destination.h"
#include "cli/progress.h"
#include "cli/target.h"
#include "target/probe_scope.h"

#define DEFAULT_PATHS 16384
#define DEFAULT_THROTTLE_CALLS 100000
#define DEFAULT_THROTTLE_MEAN_NS 10000
#define TERMINAL_LIMIT 40

enum {
	OPTION_HIST = 0x100,
	OPTION_TREE,
	OPTION_COUNT,
	OPTION_SORT,
	OPTION_LIMIT,
	OPTION_THROTTLE,
	OPTION_THROTTLE_CALLS,
	OPTION_THROTTLE_MEAN,
	OPTION_MAX_PATHS,
	OPTION_ACTIVE_RETURNS,
	OPTION_MAX_OVERHEAD,
};

struct calls_verb {
	struct target_options target;
	struct calls_options timing;
	struct calls_view view;
	VECTOR(const char *) probes;
	VECTOR(const char *) counters;
	bool only_counts;
	bool throttles;
	bool has_limit;
	struct destination destination;
	struct output output;
};

static const struct argp_option option_table[] = {
	{ .doc = "What to take of each call:", .group = 1 },
	{ "event", 'e', "COUNTER,...", 0, "Also what it used of these, such as instructions:u" },
	{ "count", OPTION_COUNT, NULL, 0,
	  "Only count it, which is cheaper and safe where exceptions are thrown" },
	{ "hist", OPTION_HIST, NULL, 0, "Show a histogram of each function's times" },
	{ "tree", OPTION_TREE, NULL, 0, "Show the call paths among the probed functions" },
	{ .doc = "Limits:", .group = 20 },
	{ "throttle", OPTION_THROTTLE, NULL, 0,
	  "Stop probing a function that is hot and short, and mark it" },
	{ "throttle-calls", OPTION_THROTTLE_CALLS, "COUNT", 0,
	  "Hot is this many calls (default: 100k)" },
	{ "throttle-mean", OPTION_THROTTLE_MEAN, "TIME", 0,
	  "Short is a mean below this (default: 10us)" },
	{ "active-returns", OPTION_ACTIVE_RETURNS, "COUNT", 0,
	  "Kernel calls, and user calls, that can be under way at once (default: 8192)" },
	{ "max-paths", OPTION_MAX_PATHS, "COUNT", 0, "Paths that --tree keeps (default: 16384)" },
	{ "max-overhead", OPTION_MAX_OVERHEAD, "PERCENT", 0,
	  "Stop if the probes take more of a CPU; 100 never stops (default: 50, or 95 for a COMMAND)" },
	{ .doc = "What to write:", .group = 30 },
	{ "sort", OPTION_SORT, "BY", 0,
	  "exclusive (default), inclusive, calls, mean, max or name" },
	{ "limit", OPTION_LIMIT, "COUNT", 0,
	  "At most this many functions; 0 for all (default: 40 on a terminal)" },
	{ "json", OPTION_JSON, NULL, 0, "Write JSON" },
	{ "output", 'o', "FILE", 0, "Write to FILE rather than standard output" },
	{},
};

static error_t parse_limit_option(int key, const char *text, struct calls_verb *verb)
{
	struct calls_options *timing = &verb->timing;

	switch (key) {
	case OPTION_THROTTLE:
		break;
	case OPTION_THROTTLE_CALLS:
		timing->throttle_calls = cli_parse_count("--throttle-calls", text, UINT64_MAX);
		break;
	case OPTION_THROTTLE_MEAN:
		cli_check_option("--throttle-mean",
				 units_parse_duration(text, &timing->throttle_mean_ns));
		break;
	case OPTION_ACTIVE_RETURNS:
		timing->session.active_returns =
			cli_parse_count("--active-returns", text, KSONDE_MAX_ACTIVE_RETURNS);
		return 0;
	case OPTION_MAX_PATHS:
		timing->session.call_paths =
			cli_parse_count("--max-paths", text, KSONDE_MAX_CALL_PATHS);
		verb->view.tree = true;
		return 0;
	case OPTION_MAX_OVERHEAD:
		timing->session.max_overhead = cli_parse_overhead(text);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	verb->throttles = true;
	return 0;
}

/* As with the other verbs, the -- before COMMAND may be left out. */
static bool starts_command(const struct calls_verb *verb, const char *text,
			   const struct argp_state *state)
{
	if (state->quoted)
		return true;
	for (int i = state->next; i < state->argc; i++)
		if (!strcmp(state->argv[i], "--"))
			return false;
	return verb->probes.count && !strchr(text, ':');
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	/* In the order of enum calls_order. */
	static const char *const orders[] = { "exclusive", "inclusive", "calls", "mean",
					      "max",	   "name",	NULL };
	struct calls_verb *verb = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &verb->target;
		break;
	case ARGP_KEY_ARG:
		if (starts_command(verb, text, state))
			return ARGP_ERR_UNKNOWN;
		*vector_add(&verb->probes) = text;
		break;
	case 'e':
		*vector_add(&verb->counters) = text;
		break;
	case OPTION_COUNT:
		verb->only_counts = true;
		break;
	case OPTION_HIST:
		verb->view.histograms = true;
		break;
	case OPTION_TREE:
		verb->view.tree = true;
		break;
	case OPTION_SORT:
		verb->view.order = cli_choose("--sort", text, orders);
		break;
	case OPTION_LIMIT:
		cli_check_option("--limit", units_parse_count(text, &verb->view.limit));
		verb->has_limit = true;
		break;
	case OPTION_JSON:
	case 'o':
		return destination_parse(&verb->destination, key, text);
	default:
		return parse_limit_option(key, text, verb);
	}
	return 0;
}

static const struct argp calls_argp = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "PROBE... [TARGET] [-- COMMAND [ARG...]]",
	.doc = "Count and time every call of some functions, with no rebuild.\n"
	       "A PROBE is kprobe:NAME, uprobe:FILE:NAME or a tracepoint, and may have globs.\n"
	       "\n"
	       "Examples:\n"
	       "  sudo ksonde calls 'kprobe:vfs_*' -a -d 10s\n"
	       "  sudo ksonde calls --hist uprobe:libc:malloc -p 4242\n"
	       "  sudo ksonde calls --tree --throttle 'uprobe:./solver:*' -- ./solver\n"
	       "  sudo ksonde calls -e instructions:u 'uprobe:./db:Table::*' -- ./db\v'ksonde list PROBE' shows what a glob matches.",
	.children = (const struct argp_child[]){ { &cli_target_argp }, {} },
};

static struct error *settle(struct calls_verb *verb)
{
	struct session_request *session = &verb->timing.session;

	if (!verb->probes.count)
		return error_new(
			EINVAL,
			"no function is named; add a probe such as kprobe:vfs_read or uprobe:libc:malloc");
	if (verb->only_counts &&
	    (verb->counters.count || verb->view.histograms || verb->view.tree || verb->throttles))
		return error_new(
			EINVAL,
			"-e, --hist, --tree and --throttle need calls to be timed; leave out --count");
	verb->target.command.stdout_to_stderr = destination_claims_stdout(&verb->destination);
	if (!verb->throttles)
		verb->timing.throttle_calls = 0;
	if (verb->view.tree && !session->call_paths)
		session->call_paths = DEFAULT_PATHS;
	if (!session->max_overhead && target_is_command(&verb->target))
		session->max_overhead = COMMAND_MAX_OVERHEAD;
	return NULL;
}

static struct error *choose_counters(const struct calls_verb *verb, struct events *events)
{
	struct error *error = NULL;
	size_t count = 0;

	vector_for_each(text, &verb->counters)
		error = error ?: events_parse(events, *text);
	if (error)
		return error;
	vector_for_each(event, &events->list) {
		if (!event_is_counter(event))
			return error_new(EINVAL, "%s: -e takes counters; give a probe without it",
					 event->name);
		if (event->frequency || event->period)
			return error_new(EINVAL,
					 "%s: calls takes no samples; leave out freq= and period=",
					 event->name);
		count += event->requests.count;
	}
	if (count > KSONDE_MAX_CALL_COUNTERS)
		return error_new(ERANGE, "-e needs %zu counters, and the limit is %d; name fewer",
				 count, KSONDE_MAX_CALL_COUNTERS);
	return NULL;
}

static struct error *choose_probes(const struct calls_verb *verb, struct events *events)
{
	size_t counters = events->list.count, count = 0;

	vector_for_each(text, &verb->probes) {
		struct error *error =
			strchr(*text, ':') ?
				events_parse(events, *text) :
				error_new(
					EINVAL,
					"%s is no probe; write kprobe:%s for the kernel's function, or uprobe:FILE:%s",
					*text, *text, *text);

		if (error)
			return error;
	}
	vector_for_each(event, &events->list) {
		if (event_is_counter(event) && event >= events->list.items + counters)
			return error_new(EINVAL, "%s is a counter; give it with -e", event->name);
		count += event->requests.count;
	}
	if (count > KSONDE_MAX_SOURCES)
		return error_new(ERANGE, "%s probes match, and the limit is %s; narrow the globs",
				 units_count(count).text, units_count(KSONDE_MAX_SOURCES).text);
	return NULL;
}

/* Not sooner, so that a refused run leaves an earlier file alone. */
static struct error *get_ready(void *context)
{
	struct calls_verb *verb = context;
	struct error *error = output_open(&verb->output, verb->destination.path, 0);

	if (!error && !verb->target.command.argv && !verb->target.duration_ns)
		cli_notice("%s calls; Ctrl-C stops", verb->only_counts ? "counting" : "timing");
	return error;
}

static void tell(void *context, const char *text)
{
	cli_notice("%s", text);
}

static void write_calls(const struct calls_verb *verb, const struct calls *calls)
{
	FILE *file = verb->output.file;
	struct page page = destination_page(file);
	struct calls_view view = verb->view;

	if (verb->destination.json) {
		CLEANUP(json_destroy_cleanup) struct json *json = json_create(file);

		calls_json(json, calls, &view);
		return;
	}
	if (page.width) {
		/* Apart from the command's output or an echoed ^C. */
		fputc('\n', file);
		view.limit = verb->has_limit ? view.limit : TERMINAL_LIMIT;
	}
	calls_text(&page, calls, &view);
}

static int time_and_write(struct calls_verb *verb, struct events *events)
{
	/* In this order, a failed run's session ends before the wait for its command. */
	CLEANUP(target_close_cleanup) struct target *target = NULL;
	CLEANUP(control_close_cleanup) struct control *control = NULL;
	CLEANUP(calls_clear) struct calls calls = {};
	struct error *error = control_open(&control) ?: target_open(&verb->target, &target);

	error = error ?: calls_run(control, target, events, &verb->timing, &calls);
	if (error) {
		output_abandon(&verb->output);
	} else {
		write_calls(verb, &calls);
		error = output_close(&verb->output);
	}
	if (error && events->interruption)
		return cli_fail(error, SIGNAL_STATUS_BASE + events->interruption);
	return error ? cli_target_fail(&verb->target, error) : calls.exit_status;
}

int verb_calls(int argc, char **argv)
{
	CLEANUP(events_clear) struct events events = { .progress = cli_show_progress };
	struct calls_verb verb = {
		.timing = { .throttle_calls = DEFAULT_THROTTLE_CALLS,
			    .throttle_mean_ns = DEFAULT_THROTTLE_MEAN_NS,
			    .ready = get_ready,
			    .notice = tell,
			    .context = &verb },
	};
	struct error *error;
	int status;

	cli_target_parse(&calls_argp, argc, argv, &verb);
	events.scope = target_probe_scope(&verb.target);
	events.times_calls = !verb.only_counts;
	events.merges_repeats = true;
	error = settle(&verb) ?: choose_counters(&verb, &events) ?: choose_probes(&verb, &events);
	status = error ? cli_target_misuse(&verb.target, error) : time_and_write(&verb, &events);
	target_options_clear(&verb.target);
	free(verb.probes.items);
	free(verb.counters.items);
	return status;
}
