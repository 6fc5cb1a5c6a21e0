// SPDX-License-Identifier: GPL-2.0-only
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/output.h"
#include "base/signals.h"
#include "cli/cli.h"
#include "cli/destination.h"
#include "cli/progress.h"
#include "cli/target.h"
#include "collect/collector.h"
#include "report/parts.h"
#include "target/own_process.h"
#include "target/probe_scope.h"
#include "top/screen.h"

#define TICK_NS (NS_PER_SECOND / 4)
#define DEFAULT_WINDOW_NS (5 * NS_PER_SECOND)
#define DEFAULT_LIMIT 20
#define MOST_STEPS 3600

enum {
	OPTION_MAX_OVERHEAD = 0x100,
	OPTION_WINDOW,
	OPTION_SORT,
	OPTION_IDLE,
	OPTION_LIMIT,
	OPTION_NATIVE,
	OPTION_NO_RUNTIMES,
	OPTION_NO_MODULE,
};

struct top {
	struct target_options target_options;
	VECTOR(const char *) event_texts;
	uint64_t frequency;
	uint64_t period;
	uint32_t max_overhead;
	struct route route;
	uint64_t interval_ns;
	uint64_t window_ns;
	uint64_t limit;
	const char *path;
	bool batch;
	bool shows_native;
	bool ignores_runtimes;
	struct top_options shown;

	struct events events;
	struct target *target;
	struct collector *collector;
	struct collector_summary summary;
	struct output output;
	struct top_screen *screen;
	string_list notices; /* to be told again when the screen is gone */
	uint64_t stepped_ns; /* the elapsed time at the last step */
	uint64_t stepped_samples;
	bool quit;
};

static const struct argp_option option_table[] = {
	{ .doc = "What to sample:", .group = 1 },
	{ "event", 'e', "EVENT", 0, "As for record, and with its default" },
	{ NULL, 'g', NULL, 0, CALL_GRAPH_DOC },
	{ "frequency", 'F', "HZ", 0, "Sample counters this often per second (default: 999)" },
	{ "period", 'c', "COUNT", 0, "Sample counters once every COUNT events instead" },
	{ "max-overhead", OPTION_MAX_OVERHEAD, "PERCENT", 0,
	  "Stop if handling events takes more of a CPU; 100 never stops (default: 50, or 95 for a COMMAND)" },
	{ "no-runtimes", OPTION_NO_RUNTIMES, NULL, 0, NO_RUNTIMES_DOC },
	{ "no-module", OPTION_NO_MODULE, NULL, 0, NO_MODULE_DOC },
	{ .doc = "What to show:", .group = 20 },
	{ "interval", 'I', "TIME", 0, "Refresh this often (default: 1s)" },
	{ "window", OPTION_WINDOW, "TIME", 0, "Show this much of the past (default: 5s)" },
	{ "sort", OPTION_SORT, "COST", 0, "Order functions by self (default) or total" },
	{ "idle", OPTION_IDLE, NULL, 0, "Show the idle loop too" },
	{ "native", OPTION_NATIVE, NULL, 0, NATIVE_DOC },
	{ .doc = "Without the full screen:", .group = 30 },
	{ "batch", 'b', NULL, 0, "Print a table at each refresh, as is done for a file or a pipe" },
	{ "limit", OPTION_LIMIT, "N", 0, "Rows in each table; 0 for all (default: 20)" },
	{ "output", 'o', "FILE", 0, "Write the tables to FILE" },
	{}
};

static uint64_t parse_time(const char *option, const char *text)
{
	uint64_t ns;

	cli_check_option(option, units_parse_duration(text, &ns));
	if (ns < TICK_NS)
		cli_check_option(option, error_new(ERANGE, "%s is too short; use at least %s", text,
						   units_duration(TICK_NS).text));
	return ns;
}

static void settle(struct top *top)
{
	if (top->frequency && top->period)
		cli_check_option("-c", error_new(EINVAL, "-F sets the rate too; use only one"));
	if (top->window_ns / top->interval_ns > MOST_STEPS)
		cli_check_option("--window", error_new(ERANGE, "it is more than %d intervals; %s",
						       MOST_STEPS, "shorten it, or raise -I"));
	if (top->max_overhead % 100)
		top->route.needs_module = "--max-overhead";
	if (!top->max_overhead && target_is_command(&top->target_options))
		top->max_overhead = COMMAND_MAX_OVERHEAD;
	top->batch |= top->path || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) ||
		      !strcmp(getenv("TERM") ?: "dumb", "dumb");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct top *top = state->input;
	struct target_options *target = &top->target_options;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = target;
		return 0;
	case ARGP_KEY_NO_ARGS:
		target->all |= !target_is_given(target) && !target->command.argv;
		return 0;
	case 'e':
		*vector_add(&top->event_texts) = text;
		return 0;
	case 'g':
		return 0;
	case 'F':
		top->frequency = cli_parse_count("-F", text, KSONDE_MAX_FREQUENCY);
		return 0;
	case 'c':
		top->period = cli_parse_count("-c", text, INT64_MAX);
		return 0;
	case OPTION_MAX_OVERHEAD:
		top->max_overhead = cli_parse_overhead(text);
		return 0;
	case 'I':
		top->interval_ns = parse_time("-I", text);
		return 0;
	case OPTION_WINDOW:
		top->window_ns = parse_time("--window", text);
		return 0;
	case OPTION_SORT:
		top->shown.order =
			cli_choose("--sort", text, (const char *[]){ "self", "total", NULL });
		return 0;
	case OPTION_IDLE:
		top->shown.with_idle = true;
		return 0;
	case OPTION_NATIVE:
		top->shows_native = true;
		return 0;
	case OPTION_NO_RUNTIMES:
		top->ignores_runtimes = true;
		return 0;
	case OPTION_NO_MODULE:
		top->route.must_avoid_module = true;
		return 0;
	case OPTION_LIMIT:
		cli_check_option("--limit", units_parse_count(text, &top->limit));
		return 0;
	case 'b':
		top->batch = true;
		return 0;
	case 'o':
		top->path = text;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp top_argp = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "[-- COMMAND [ARG...]]",
	.doc = "Show the hottest functions as they run. The default target is -a.\n"
	       "\nExamples:\n"
	       "  ksonde top                       the whole machine\n"
	       "  ksonde top -p 4242               one process\n"
	       "  ksonde top -e page-faults -c 1   who faults\n"
	       "  ksonde top -b -I 10s -d 1m       six tables, for a log\n"
	       "\vKeys: arrows move, Enter shows a function's callers, Esc goes back, / filters,\n"
	       "s sorts, e changes the event, i shows the idle loop, Space pauses and q quits.",
	.children = (const struct argp_child[]){ { &cli_target_argp }, {} },
};

static struct error *print_tables(struct top *top, const struct collector_summary *run)
{
	FILE *file = top->output.file;
	const struct page page = destination_page(file);
	const struct view_options options = { .limit = top->limit,
					      .order = top->shown.order == TOP_BY_TOTAL ?
							       ORDER_TOTAL :
							       ORDER_SELF };

	for (size_t event = 0; event < top->events.list.count; event++) {
		const struct moving_view *view =
			moving_view(top->shown.moving, event, top->shown.with_idle);
		AUTO_FREE char *summary = top_summary(view, run->lost);
		AUTO_FREE char *title = xasprintf("At %s, the last %s%s",
						  units_duration(top->stepped_ns).text,
						  units_duration(view->length_ns).text,
						  run->awaits_names ? "; " TOP_AWAITING : "");

		page_wrap(&page, 0, STYLE_BOLD, title);
		page_wrap(&page, 0, STYLE_PLAIN, summary);
		if (view->selection.samples)
			functions_view.text(&page, &view->selection, &options);
		fputc('\n', file);
	}
	return fflush(file) ? output_write_error(top->output.name, errno) : NULL;
}

static void step(struct top *top, const struct collector_summary *summary)
{
	moving_step(top->shown.moving, summary->elapsed_ns - top->stepped_ns);
	top->stepped_ns = summary->elapsed_ns;
	top->stepped_samples = summary->counts.samples;
}

static struct error *attend(void *context, const struct collector_summary *summary)
{
	struct top *top = context;
	uint64_t now = summary->elapsed_ns + TICK_NS / 2, before = top->stepped_ns + TICK_NS / 2;
	struct error *error = NULL;

	if (top->screen && !top->quit && !top_screen_read_keys(top->screen)) {
		top->quit = true;
		kill(getpid(), SIGTERM);
	}
	if (now / top->interval_ns == before / top->interval_ns)
		return NULL;
	step(top, summary);
	if (top->screen)
		top_screen_update(top->screen, summary->lost, summary->awaits_names);
	else
		error = print_tables(top, summary);
	return !error && moving_is_full(top->shown.moving) ? collector_cut(top->collector) : error;
}

static void tell(void *context, const char *text)
{
	struct top *top = context;

	if (top->screen) {
		top_screen_notice(top->screen, text);
		*vector_add(&top->notices) = xstrdup(text);
	} else {
		cli_notice("%s", text);
	}
}

static void open_screen(void *context)
{
	struct top *top = context;
	struct error *error = top->batch ? NULL : top_screen_open(&top->shown, &top->screen);

	if (error)
		cli_fail(error_context(error, "printing tables"), 0);
	if (top->screen)
		collector_watch(top->collector, STDIN_FILENO);
}

/* A screen that vanishes by itself leaves its last table behind. */
static struct error *print_rest(struct top *top, bool had_screen)
{
	if (top->quit || (had_screen && target_interruption(top->target)))
		return NULL;
	if (!top->stepped_ns || top->summary.counts.samples > top->stepped_samples)
		step(top, &top->summary);
	else if (!had_screen)
		return NULL;
	return print_tables(top, &top->summary);
}

static struct error *watch(struct top *top)
{
	const struct collector_options options = {
		.session = { .mode = KSONDE_MODE_SAMPLE,
			     .cgroup_fd = -1,
			     .max_overhead = top->max_overhead },
		.route = top->route,
		.events = &top->events,
		.target = top->target,
		.delay_ns = top->target_options.delay_ns,
		.ignores_runtimes = top->ignores_runtimes,
		.folds_runtimes = !top->shows_native,
		.command_line = "ksonde top",
		.notice = tell,
		.began = open_screen,
		.attend = attend,
		.context = top,
	};
	struct error *error = collector_create(&options, &top->collector);
	bool had_screen;

	error = error ?: output_open(&top->output, top->path, 0);
	error = error ?:
			collector_run(top->collector, moving_sink(top->shown.moving),
				      &top->summary);
	had_screen = top->screen;
	top_screen_close(TAKE(top->screen));
	vector_for_each(text, &top->notices)
		cli_notice("%s", *text);
	error = error ?: print_rest(top, had_screen);
	if (error)
		error_free(output_close(&top->output));
	return error ?: output_close(&top->output);
}

static int run(struct top *top)
{
	struct error *error = target_open(&top->target_options, &top->target);
	int status = 0;

	if (error)
		return cli_target_fail(&top->target_options, error);
	own_process_set_up();
	top->shown.moving = moving_create(MAX(top->window_ns / top->interval_ns, 1));
	top->shown.target = target_description(top->target);
	top->shown.colour = cli_wants_colour(stdout);
	top->shown.shares_terminal = top->target_options.command.argv;
	error = watch(top);
	if (error && (top->summary.interruption || top->events.interruption))
		status = cli_fail(error, SIGNAL_STATUS_BASE + (top->summary.interruption ?:
								       top->events.interruption));
	else if (error)
		status = cli_target_fail(&top->target_options, error);
	if (status || top->summary.cut_short) {
		collector_destroy(TAKE(top->collector));
		target_await(top->target);
	}
	status = status ?: target_finish(top->target).status;
	collector_destroy(top->collector);
	moving_destroy(top->shown.moving);
	target_close(top->target);
	return status;
}

static struct error *choose_events(struct top *top)
{
	top->events.scope = target_probe_scope(&top->target_options);
	top->events.progress = cli_show_progress;
	vector_for_each(text, &top->event_texts) {
		struct error *error = events_parse(&top->events, *text);

		if (error)
			return error;
	}
	return events_set_rate(&top->events, top->frequency, top->period);
}

int verb_top(int argc, char **argv)
{
	struct top top = {
		.interval_ns = NS_PER_SECOND,
		.window_ns = DEFAULT_WINDOW_NS,
		.limit = DEFAULT_LIMIT,
		.route.may_avoid_module = true,
	};
	struct error *error;
	int status;

	cli_target_parse(&top_argp, argc, argv, &top);
	settle(&top);
	error = choose_events(&top);
	status = error ? cli_target_misuse(&top.target_options, error) : run(&top);
	events_clear(&top.events);
	string_list_clear(&top.notices);
	target_options_clear(&top.target_options);
	free(top.event_texts.items);
	return status;
}
