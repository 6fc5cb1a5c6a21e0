// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "base/output.h"
#include "base/signals.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/progress.h"
#include "cli/scripting.h"
#include "cli/target.h"
#include "cli/trace_options.h"
#include "target/own_process.h"
#include "target/probe_scope.h"
#include "trace/tracer.h"

struct tracing {
	struct trace_options options;
	char *text;
	size_t size;
	struct events events;
	struct target *target;
	struct script *script;
	struct excerpt excerpt;
	struct tracer *tracer;
};

static void tracing_clear(struct tracing *tracing)
{
	tracer_destroy(tracing->tracer);
	script_destroy(tracing->script);
	events_clear(&tracing->events);
	target_close(tracing->target);
	trace_options_clear(&tracing->options);
	free(tracing->text);
}

/* One byte beyond the limit is enough for the compiler to refuse it. */
static struct error *read_script(struct tracing *tracing)
{
	const char *path = tracing->options.path;
	FILE *file;
	int failure;

	if (!path) {
		tracing->text = xstrdup(tracing->options.text);
		tracing->size = strlen(tracing->text);
		return NULL;
	}
	file = strcmp(path, "-") ? fopen(path, "re") : stdin;
	if (!file)
		return error_new(errno, "cannot open %s: %m%s", path,
				 strchr(path, '{') ? "; put -e before a script's text" : "");
	tracing->text = xmalloc(SCRIPT_MAX_SIZE + 1);
	tracing->size = fread(tracing->text, 1, SCRIPT_MAX_SIZE + 1, file);
	failure = ferror(file) ? errno : 0;
	if (file != stdin)
		fclose(file);
	return failure ? error_new(failure, "cannot read %s: %m", path) : NULL;
}

static struct error *compile(struct tracing *tracing)
{
	const struct trace_options *options = &tracing->options;
	const struct launch *launch = target_launch(tracing->target);
	const struct script_options compiling = {
		.name = options->path ?: "-e",
		.text = tracing->text,
		.size = tracing->size,
		.parameters = options->parameters.items,
		.parameter_count = options->parameters.count,
		.named = options->named.items,
		.named_count = options->named.count,
		.limits = options->limits,
		.child_pid = launch ? launch_pid(launch) : 0,
		.detached = options->detach,
		.has_target = !options->target.all,
		.events = &tracing->events,
	};

	tracing->events.scope = target_probe_scope(&options->target);
	tracing->events.progress = options->quiet ? NULL : cli_show_progress;
	return script_compile(&compiling, &tracing->script, &tracing->excerpt);
}

static void show_notice(void *context, const char *text)
{
	cli_notice("%s", text);
}

static void show_attached(void *context, size_t probes)
{
	const struct trace_options *options = context;

	if (!options->quiet && !options->detach)
		fprintf(stderr, "Attaching %zu probe%s...\n", probes, probes == 1 ? "" : "s");
}

static struct error *create_tracer(struct tracing *tracing)
{
	const struct tracer_options options = {
		.script = tracing->script,
		.events = &tracing->events,
		.target = tracing->target,
		.buffer_size = tracing->options.buffer_size,
		.max_overhead = tracing->options.max_overhead,
		.format = tracing->options.format,
		.shows_native = tracing->options.shows_native,
		.ignores_runtimes = tracing->options.ignores_runtimes || tracing->options.detach,
		.aside = stderr,
		.notice = show_notice,
		.attached = show_attached,
		.context = &tracing->options,
	};

	return tracer_create(&options, &tracing->tracer);
}

static int fail(struct tracing *tracing, struct error *error)
{
	int signal = tracing->events.interruption;

	if (!signal && error->code == EINTR)
		signal = SIGINT;
	return signal ? cli_fail(error, SIGNAL_STATUS_BASE + signal) :
			cli_target_fail(&tracing->options.target, error);
}

static int detach(struct tracing *tracing)
{
	AUTO_FREE char *debugfs = NULL;
	uint32_t session = 0;
	struct error *error = control_find_debugfs(&debugfs) ?:
				      tracer_detach(tracing->tracer, &session);

	if (error)
		return fail(tracing, error);
	printf("%u\n", session);
	if (!tracing->options.quiet)
		cli_notice(
			"session %u goes on; see it with 'cat %s/ksonde/sessions/%u/maps', and end it with 'ksonde stop %u'",
			session, debugfs, session, session);
	return EXIT_SUCCESS;
}

static int run(struct tracing *tracing)
{
	struct tracer_outcome outcome;
	struct output output;
	struct error *error = output_open(&output, tracing->options.output, OUTPUT_PRIVATE);
	int status;

	if (error)
		return fail(tracing, error);
	error = tracer_run(tracing->tracer, output.file, output.name, &outcome);
	if (error) {
		/* What was written stays, and a write that failed has been told of. */
		error_free(output_close(&output));
		clearerr(stdout);
		if (error->code != EPIPE)
			return fail(tracing, error);
		error_free(error);
		return SIGNAL_STATUS_BASE + SIGPIPE;
	}
	error = output_close(&output);
	if (error)
		return fail(tracing, error);
	tracer_destroy(TAKE(tracing->tracer));
	if (outcome.cut_short)
		target_await(tracing->target);
	status = target_finish(tracing->target).status;
	return outcome.has_exited ? outcome.exit_status : status;
}

static int list_options(const struct script *script)
{
	puts(script->options.count ? "The script's options, with their defaults:" :
				     "The script has no options.");
	vector_for_each(option, &script->options) {
		AUTO_FREE char *form = xasprintf("%s%s%s", option->name, option->usual ? "=" : "",
						 option->usual ?: "");

		printf("  --%-*s%s\n", *option->description ? 24 : 0, form, option->description);
	}
	return EXIT_SUCCESS;
}

int verb_trace(int argc, char **argv)
{
	CLEANUP(tracing_clear) struct tracing tracing = {};
	const struct trace_options *options = &tracing.options;
	struct error *error;

	trace_options_parse(argc, argv, &tracing.options);
	error = read_script(&tracing) ?: target_open(&options->target, &tracing.target);
	if (error)
		return fail(&tracing, error);
	own_process_set_up();

	error = compile(&tracing);
	if (error)
		return cli_script_fail(&options->target, error, &tracing.excerpt);
	if (options->lists_options)
		return list_options(tracing.script);
	if (options->check) {
		vector_for_each(line, &tracing.script->notices)
			cli_notice("%s", *line);
		return EXIT_SUCCESS;
	}
	error = create_tracer(&tracing);
	if (error)
		return fail(&tracing, error);
	return options->detach ? detach(&tracing) : run(&tracing);
}
