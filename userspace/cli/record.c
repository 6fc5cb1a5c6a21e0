// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "analysis/analysis.h"
#include "base/output.h"
#include "base/shell.h"
#include "base/signals.h"
#include "cli/cli.h"
#include "cli/progress.h"
#include "cli/record_repeat.h"
#include "cli/record_screen.h"
#include "cli/scripting.h"
#include "cli/target.h"
#include "recording/writer.h"
#include "target/own_process.h"
#include "target/probe_scope.h"

/* Room for a query or a path. A filter alone keeps the shorter default, as each hit pays for it. */
#define FIELD_STRLEN 1024

struct recording {
	const struct record_options *options;
	const char *command_line;
	struct events *events;
	const struct script *filter;
	struct target *target;
	struct collector *collector;
	struct output output;
	struct repetition *repetition; /* or NULL */
	struct long_run *long_run;
	struct record_screen screen;
	struct collector_summary summary;
	uint64_t size;
};

static struct error *add_analyses(const struct record_options *options, struct events *events,
				  struct arena *actions)
{
	const struct {
		bool is_wanted;
		const char *option;
		struct error *(*add)(struct events *events, struct arena *arena);
	} analyses[] = {
		{ options->heap, "--heap", analysis_add_heap },
		{ options->locks, "--locks", analysis_add_locks },
		{ options->io, "--io", analysis_add_io },
		{ options->mpi, "--mpi", analysis_add_mpi },
	};

	for (size_t i = 0; i < ARRAY_SIZE(analyses); i++) {
		struct error *error = analyses[i].is_wanted ? analyses[i].add(events, actions) :
							      NULL;

		if (error)
			return error_context(error, "%s", analyses[i].option);
	}
	return NULL;
}

static struct error *choose_events(const struct record_options *options, struct events *events,
				   struct arena *actions)
{
	struct error *error;

	events->scope = target_probe_scope(&options->target);
	events->progress = options->quiet ? NULL : cli_show_progress;
	vector_for_each(text, &options->events) {
		error = events_parse(events, *text);
		if (error)
			return error;
	}
	error = add_analyses(options, events, actions) ?: record_options_check(options, events);
	if (error)
		return error;
	error = events_set_rate(events, options->frequency, options->period);
	return error						    ?:
		       options->session.unwind == KSONDE_UNWIND_LBR ? events_use_lbr(events) :
								      NULL;
}

static struct error *write_run(struct recording *recording, int fd, const char *name)
{
	struct recording_writer *writer = recording_writer_create(fd, name);
	struct error *error = collector_run(recording->collector, recording_writer_sink(writer),
					    &recording->summary);

	recording->size = recording_writer_size(writer);
	recording_writer_destroy(writer);
	record_screen_clear(&recording->screen);
	return error;
}

static struct error *write_recording(struct recording *recording)
{
	struct error *error, *closing;

	if (recording->repetition)
		return write_run(recording, recording->repetition->fd, recording->repetition->name);
	error = output_open(&recording->output, recording->options->output,
			    OUTPUT_PRIVATE | OUTPUT_KEEP_OLD);
	if (error)
		return error;
	error = write_run(recording, fileno(recording->output.file), recording->output.name);
	if (!recording->summary.began) {
		output_abandon(&recording->output);
		return error;
	}
	closing = output_close(&recording->output);
	if (error)
		error_free(closing);
	return error ?: closing;
}

static struct error *write_long_run(struct recording *recording)
{
	struct long_run_options options = recording->options->long_run;
	struct record_screen *screen = &recording->screen;
	struct long_run_outcome outcome;
	struct error *error, *closing;

	options.slow_ns = options.last_ns ? recording->options->session.slower_than_ns : 0;
	options.tell = record_screen_notice;
	options.context = screen;
	error = long_run_create(&options, &recording->long_run) ?:
			collector_run(recording->collector, long_run_sink(recording->long_run),
				      &recording->summary);
	record_screen_clear(screen);
	if (!recording->summary.began)
		return error;
	closing = long_run_finish(recording->long_run, &outcome);
	screen->kept = record_long_describe(&options, &outcome);
	screen->newest = outcome.newest;
	if (error)
		error_free(closing);
	return error ?: closing;
}

static struct error *attend(void *screen, const struct collector_summary *summary)
{
	struct recording *recording = container_of(screen, struct recording, screen);

	return record_long_attend(recording->long_run, recording->collector, summary);
}

static void commit_output(void *screen)
{
	struct recording *recording = container_of(screen, struct recording, screen);

	if (recording->long_run)
		long_run_commit(recording->long_run);
	else if (recording->repetition)
		recording->repetition->began = true;
	else
		output_commit(&recording->output);
}

/* Beside the options, only a tracepoint's own fields take a program. */
static struct route route_of(const struct recording *recording)
{
	struct route route = recording->options->route;

	vector_for_each(event, &recording->events->list)
		if (!route.needs_module && recording->filter && event->kind == EVENT_TRACEPOINT)
			route.needs_module = "a tracepoint without --no-fields";
	return route;
}

static struct error *collect(struct recording *recording)
{
	const struct record_options *options = recording->options;
	bool is_long = record_is_long(&options->long_run);
	const struct collector_options collecting = {
		.session = options->session,
		.route = route_of(recording),
		.events = recording->events,
		.script = recording->filter,
		.target = recording->target,
		.delay_ns = options->target.delay_ns,
		.debug_directories = options->debug_directories.items,
		.debug_directory_count = options->debug_directories.count,
		.keep_binaries = options->keep_binaries,
		.ignores_runtimes = options->ignores_runtimes,
		.command_line = recording->command_line,
		.labels = options->labels.items,
		.label_count = options->labels.count,
		.notice = record_screen_notice,
		.progress = record_screen_progress,
		.attend = is_long ? attend : NULL,
		.began = commit_output,
		.context = &recording->screen,
	};

	return collector_create(&collecting, &recording->collector) ?:
		       is_long					    ? write_long_run(recording) :
								      write_recording(recording);
}

/* Returns the exit status. */
static int conclude(struct recording *recording, struct error *error)
{
	const struct record_options *options = recording->options;
	int signal = recording->summary.interruption ?: recording->events->interruption;
	int failure = 0, status;

	if (error)
		failure = signal ? cli_fail(error, SIGNAL_STATUS_BASE + signal) :
				   cli_target_fail(&options->target, error);
	/* Whoever keeps a long run going has to learn that it must be started again. */
	else if (recording->summary.cut_short && record_is_long(&options->long_run))
		failure = options->target.command.argv ? EXIT_OWN_FAILURE : EXIT_FAILURE;
	if (options->target.command.argv && (error || recording->summary.cut_short)) {
		/* Its open files would keep their file systems busy for as long. */
		collector_destroy(TAKE(recording->collector));
		target_await(recording->target);
	}
	status = target_finish(recording->target).status;
	if (recording->repetition) {
		recording->repetition->failed = failure || recording->summary.cut_short;
		recording->repetition->interrupted = target_interruption(recording->target);
	}
	if (!error)
		record_screen_summary(&recording->screen, &recording->summary, recording->events,
				      recording->size);
	return failure ?: status;
}

/* @plan is a recording that has only its options, command line, events and filter. */
static int record(void *plan, struct repetition *repetition)
{
	struct recording recording = *(const struct recording *)plan;
	const struct record_options *options = recording.options;
	struct error *error = target_open(&options->target, &recording.target);
	int status;

	if (error)
		return cli_target_fail(&options->target, error);
	recording.repetition = repetition;
	recording.screen =
		(struct record_screen){ options, .run = repetition ? repetition->number : 0 };
	own_process_set_up();
	status = conclude(&recording, collect(&recording));
	collector_destroy(recording.collector);
	long_run_destroy(recording.long_run);
	free(recording.screen.kept);
	target_close(recording.target);
	return status;
}

/* Returns 0, or the exit status. */
static int compile(const struct record_options *options, struct events *events,
		   struct script **filter)
{
	const struct script_options compiling = {
		.name = "--filter",
		.text = options->filter,
		.size = options->filter ? strlen(options->filter) : 0,
		.limits.of[LIMIT_STRLEN] = options->filter && !options->fields.count ? 0 :
										       FIELD_STRLEN,
		.events = events,
		.fields = options->fields.items,
		.field_count = options->fields.count,
		.keeps_tracepoint_fields = !options->omits_fields,
	};
	struct excerpt excerpt = {};
	struct error *error = script_compile_filter(&compiling, filter, &excerpt);

	return error ? cli_script_fail(&options->target, error, &excerpt) : 0;
}

int verb_record(int argc, char **argv)
{
	CLEANUP(record_options_clear) struct record_options options = {};
	CLEANUP(arena_clear) struct arena actions = {};
	CLEANUP(events_clear) struct events events = {};
	CLEANUP(script_destroy_cleanup) struct script *filter = NULL;
	AUTO_FREE char *arguments = shell_join(argv + 1);
	AUTO_FREE char *command_line = xasprintf("%s %s", argv[0], arguments);
	const struct launch_signals signals = launch_signals_now();
	struct recording plan = { &options, command_line, &events };
	struct error *error;
	int status;

	record_long_listen();
	record_options_parse(argc, argv, &options);
	options.target.command.signals = &signals;
	error = choose_events(&options, &events, &actions);
	if (error)
		return cli_target_misuse(&options.target, error);
	status = compile(&options, &events, &filter);
	if (status)
		return status;
	plan.filter = filter;
	return options.runs > 1 ? record_repeat(&options, record, &plan) : record(&plan, NULL);
}
