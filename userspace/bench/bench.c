// SPDX-License-Identifier: GPL-2.0-only
#include "bench/bench.h"

#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "bench/rounds.h"
#include "collect/collector.h"
#include "target/own_process.h"

static const struct group {
	const char *name;
	const struct bench_job *jobs;
} groups[] = {
	{ "probes", probe_jobs },	 { "maps", map_jobs },
	{ "scripts", script_jobs },	 { "stacks", stack_jobs },
	{ "transport", transport_jobs }, { "limits", limit_jobs },
};

static size_t count_rows(const struct bench_job *job)
{
	size_t count = 0;

	while (count < MAX_JOB_ROWS && job->rows[count].name)
		count++;
	return count;
}

bench_results bench_list(void)
{
	bench_results results = {};

	for (const struct group *group = groups; group < groups + ARRAY_SIZE(groups); group++)
		for (const struct bench_job *job = group->jobs; job->measure; job++)
			for (size_t i = 0; i < count_rows(job); i++)
				*vector_add(&results) =
					(struct bench_result){ group->name, &job->rows[i] };
	return results;
}

void bench_results_clear(bench_results *results)
{
	vector_for_each(result, results) {
		free(result->figure.note);
		free(result->obstacle);
	}
	free(results->items);
}

struct error *bench_choose(bench_results *results, const char *pattern)
{
	struct text_suggestions suggestions = { .typed = pattern };
	AUTO_FREE char *near = NULL;
	bool found = false;

	vector_for_each(result, results) {
		if (fnmatch(pattern, result->row->name, 0) && fnmatch(pattern, result->group, 0))
			continue;
		result->is_chosen = true;
		found = true;
	}
	if (found)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		text_suggest(&suggestions, groups[i].name);
	vector_for_each(result, results)
		text_suggest(&suggestions, result->row->name);
	near = text_suggestions_finish(&suggestions);
	if (near)
		return error_new(ENOENT, "'%s' is not a row; did you mean %s?", pattern, near);
	return error_new(ENOENT, "'%s' is not a row; 'ksonde bench --list' shows them", pattern);
}

/* @results are those of the job's rows. False after a signal. */
static bool run_job(struct bench *bench, const struct bench_job *job, struct bench_result *results)
{
	CLEANUP(error_free_cleanup) struct error *error = NULL;
	struct figure figures[MAX_JOB_ROWS] = {};
	size_t chosen = 0;
	bool goes_on;

	for (size_t i = 0; i < count_rows(job); i++)
		if (results[i].is_chosen && !chosen++)
			bench->row = job->rows[i].name;
	if (!chosen)
		return true;
	error = bench_pause(bench) ?: job->measure(bench, job->detail, figures);
	goes_on = !error || error->code != EINTR;
	for (size_t i = 0; i < count_rows(job); i++) {
		results[i].figure = figures[i];
		results[i].is_measured = results[i].is_chosen && !error;
		if (results[i].is_chosen && error && goes_on)
			results[i].obstacle = xstrdup(error->message);
	}
	bench->done += chosen;
	return goes_on;
}

static bool run_jobs(struct bench *bench, struct bench_result *next, bool last_ones)
{
	for (const struct group *group = groups; group < groups + ARRAY_SIZE(groups); group++)
		for (const struct bench_job *job = group->jobs; job->measure;
		     next += count_rows(job++))
			if (job->goes_last == last_ones && !run_job(bench, job, next))
				return false;
	return true;
}

struct error *bench_check(void)
{
	CLEANUP(control_close_cleanup) struct control *control = NULL;

	return control_open(&control);
}

struct error *bench_run(const struct bench_options *options, bench_results *results,
			int *interruption)
{
	uint32_t pid = getpid();
	const struct target_options ourselves = { .pids = { &pid, 1 } };
	CLEANUP(target_close_cleanup) struct target *target = NULL;
	struct bench bench = { options };
	struct error *error = target_open(&ourselves, &target) ?: target_begin(target);

	*interruption = 0;
	if (error)
		return error;
	own_process_set_up();
	bench.target = target;
	vector_for_each(result, results)
		bench.total += result->is_chosen;
	/* A collector that was waiting for files has taken the signal for itself. */
	if (!run_jobs(&bench, results->items, false) || !run_jobs(&bench, results->items, true))
		*interruption = target_phase(target) == TARGET_OVER ? target_interruption(target) :
								      SIGINT;
	options->progress(NULL, 0, 0);
	kernel_symbols_destroy(bench.kernel);
	return NULL;
}
