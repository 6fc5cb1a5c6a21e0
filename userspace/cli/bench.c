// SPDX-License-Identifier: GPL-2.0-only
#include "bench/bench.h"

#include <argp.h>
#include <errno.h>
#include <stdlib.h>

#include "base/output.h"
#include "base/signals.h"
#include "bench/show.h"
#include "cli/cli.h"
#include "cli/destination.h"
#include "cli/progress.h"

enum {
	OPTION_QUICK = 0x100,
	OPTION_LIMITS,
	OPTION_DIR,
	OPTION_LIST,
};

struct bench_verb {
	struct bench_options options;
	bench_results results;
	bool lists;
	struct destination destination;
};

static const struct argp_option option_table[] = {
	{ .doc = "How to measure:", .group = 1 },
	{ "quick", OPTION_QUICK, NULL, 0, "Take fewer rounds" },
	{ "limits", OPTION_LIMITS, NULL, 0,
	  "Push each limit until it stops; this can take half of the free memory, and hold a CPU" },
	{ "dir", OPTION_DIR, "DIR", 0, "Measure the disk that holds DIR (default: /var/tmp)" },
	{ .doc = "What to write:", .group = 2 },
	{ "list", OPTION_LIST, NULL, 0, "Show the rows and their groups, and measure nothing" },
	{ "json", OPTION_JSON, NULL, 0, "Write JSON" },
	{ "output", 'o', "FILE", 0, "Write to FILE rather than standard output" },
	{},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct bench_verb *verb = state->input;
	struct error *error = NULL;

	switch (key) {
	case ARGP_KEY_ARG:
		error = bench_choose(&verb->results, text);
		break;
	case ARGP_KEY_NO_ARGS:
		error = bench_choose(&verb->results, "*");
		break;
	case ARGP_KEY_END:
		if (verb->lists && verb->destination.json)
			error = error_new(EINVAL, "--list has no JSON; leave out one of them");
		break;
	case OPTION_QUICK:
		verb->options.is_quick = true;
		break;
	case OPTION_LIMITS:
		verb->options.pushes_limits = true;
		break;
	case OPTION_DIR:
		verb->options.directory = text;
		break;
	case OPTION_LIST:
		verb->lists = true;
		break;
	default:
		return destination_parse(&verb->destination, key, text);
	}
	if (error)
		exit(cli_fail(error, EXIT_USAGE));
	return 0;
}

static const struct argp bench_argp = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "[ROW...]",
	.doc = "Measure what each of ksonde's operations costs on this machine.\n"
	       "A ROW is a row's or a group's name, and may have globs. The default is all.\n"
	       "\n"
	       "Examples:\n"
	       "  sudo ksonde bench --quick\n"
	       "  sudo ksonde bench kprobe 'lookup-*' stacks\n"
	       "  sudo ksonde bench --limits limits\vIt traces only itself, and without --limits it is safe beside other work.",
};

static void show_progress(const char *row, size_t done, size_t total)
{
	cli_show_count("measuring", row, done + 1, total);
}

static void write_results(const struct bench_verb *verb, FILE *file, bool after_signal)
{
	struct page page = destination_page(file);

	/* Apart from an echoed ^C. */
	if (after_signal && page.width)
		fputc('\n', file);
	if (verb->lists)
		bench_list_text(&page, &verb->results);
	else if (verb->destination.json)
		bench_json(file, &verb->options, &verb->results);
	else
		bench_text(&page, &verb->options, &verb->results);
}

static bool has_a_figure(const bench_results *results)
{
	vector_for_each(result, results)
		if (result->is_measured)
			return true;
	return false;
}

static int run(struct bench_verb *verb)
{
	struct output output;
	/* Before the output, so that a refused run leaves an earlier file alone. */
	struct error *error = verb->lists ? NULL : bench_check();
	int signal = 0;

	error = error ?: output_open(&output, verb->destination.path, 0);
	if (error)
		return cli_fail(error, EXIT_FAILURE);
	error = verb->lists ? NULL : bench_run(&verb->options, &verb->results, &signal);
	if (error) {
		output_abandon(&output);
		return cli_fail(error, EXIT_FAILURE);
	}
	write_results(verb, output.file, signal);
	error = output_close(&output);
	if (error)
		return cli_fail(error, EXIT_FAILURE);
	if (signal) {
		cli_notice("interrupted; the remaining rows were not measured");
		return SIGNAL_STATUS_BASE + signal;
	}
	return verb->lists || has_a_figure(&verb->results) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int verb_bench(int argc, char **argv)
{
	struct bench_verb verb = {
		.options = { .directory = "/var/tmp", .progress = show_progress },
		.results = bench_list(),
	};
	int status;

	argp_parse(&bench_argp, argc, argv, 0, NULL, &verb);
	status = run(&verb);
	bench_results_clear(&verb.results);
	return status;
}
