// SPDX-License-Identifier: GPL-2.0-only
#include "bench/push.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>

#include "bench/loops.h"
#include "bench/sleepers.h"
#include "bench/trial.h"

#define FILL_SCRIPT \
	"BEGIN { $first = @next; $i = 0; while ($i < %d) { @map[$first + $i] = 1; $i++; } @next += $i; }"
#define FILL_BATCH 2000
/* Thousands of functions, which run only when someone reads a file in sysfs or procfs. */
#define QUIET_FUNCTIONS "*_show"

static bool is_at_limit(const struct error *error)
{
	return error->code == ERANGE || error->code == EDQUOT || error->code == ENOMEM;
}

/* Takes @error. */
static void note_stop(struct figure *figure, struct error *error)
{
	free(figure->note);
	figure->note = xasprintf("stopped: %s", error->message);
	error_free(error);
}

/* Leaves the size that was granted in @figure. A refusal comes before any memory is taken. */
static struct error *open_largest(struct bench *bench, struct trial_options options,
				  enum limit limit, uint64_t setting, struct trial **trial,
				  struct figure *figure)
{
	for (uint64_t size = setting + 1;; size = size > setting ? setting : size * 15 / 16) {
		struct error *error;

		options.limits.of[limit] = size;
		figure->value = (double)size;
		error = bench_pause(bench) ?: trial_open(bench, &options, trial);
		if (!error || !is_at_limit(error) || size == 1)
			return error;
		note_stop(figure, error);
	}
}

/* Probes each quiet function once more, until a limit is met. @last is the newest source. */
static struct error *probe_quiet_functions(struct bench *bench, struct trial *trial, uint32_t *last)
{
	const struct kernel_symbols *kernel = trial->events.kernel;
	uint32_t earlier = *last;

	for (size_t i = 0; i < kernel_symbols_count(kernel); i++) {
		struct kernel_symbol symbol = kernel_symbols_at(kernel, i);
		const struct source_request request = { KSONDE_SOURCE_KPROBE, symbol.name,
							.address = symbol.start };
		struct error *error;

		if (*symbol.module || fnmatch(QUIET_FUNCTIONS, symbol.name, 0))
			continue;
		error = bench_pause(bench) ?:
					     control_add_source(trial->parts.control,
								trial->parts.session->session, &request, last);
		if (error && (error->code == EINTR || is_at_limit(error)))
			return error;
		error_free(error);
	}
	return *last == earlier ? error_new(ENOENT, "no function is left to probe") : NULL;
}

struct error *push_probes(struct bench *bench, uint64_t setting, struct figure *figure)
{
	const struct trial_options options = { .event = "kprobe:" LOOP_DEEP_FUNCTION,
					       .unwind = KSONDE_UNWIND_NONE,
					       .buffer_size = KSONDE_MIN_BUFFER_SIZE };
	CLEANUP(trial_close_cleanup) struct trial *trial = NULL;
	struct error *error = trial_open(bench, &options, &trial);
	uint32_t last = 0, attached = 0;

	if (error)
		return error;
	while (!error)
		error = probe_quiet_functions(bench, trial, &last);
	if (!is_at_limit(error))
		return error;
	note_stop(figure, TAKE(error));
	while (!error && attached <= last)
		error = bench_pause(bench) ?:
				control_attach(trial->parts.control, trial->parts.session->session,
					       &attached);
	error = error ?: trial_command(trial, KSONDE_CMD_START);
	loop_deep_in_kernel(1);
	figure->value = attached;
	return error ?: trial_check(trial, 1);
}

/* One more probe on the function of the trial's first. */
static struct error *add_probe(struct trial *trial, enum ksonde_source_kind kind, uint32_t *source)
{
	struct source_request request = *events_request_of(&trial->events, 0);

	request.kind = kind;
	request.address = events_probe_of(&trial->events, 0)->address;
	return control_add_source(trial->parts.control, trial->parts.session->session, &request,
				  source);
}

/* The calls that have entered SLEEPERS_FUNCTION, and the returns that found no room. */
static struct error *count_entries(struct trial *trial, uint32_t entry_probe, uint64_t *calls,
				   uint64_t *missed)
{
	source_list sources = {};
	struct error *error =
		control_get_sources(trial->parts.control, trial->parts.session->session, &sources);

	*missed = 0;
	vector_for_each(source, &sources) {
		*missed += source->missed_returns;
		if (source->source == entry_probe)
			*calls = source->accounts.hits - source->accounts.filtered;
	}
	free(sources.items);
	return error;
}

static struct error *hold_returns(struct bench *bench, struct trial *trial, uint32_t entry_probe,
				  struct figure *figure)
{
	CLEANUP(sleepers_wake) struct sleepers sleepers = {};
	/* Every source before the entry probe takes a return from the pool for each thread. */
	uint64_t probes = entry_probe, calls = 0, missed = 0;
	struct error *error = sleepers_start(&sleepers, (uint64_t)figure->value / probes + 1);

	if (error && sleepers.threads.count)
		note_stop(figure, TAKE(error));
	/* Once more after the last has come, as its return probes may follow the entry probe. */
	for (bool all_came = false; !error && !all_came;) {
		all_came = calls >= sleepers.threads.count;
		nanosleep(&(struct timespec){ .tv_nsec = 10000000 }, NULL);
		error = bench_pause(bench) ?: count_entries(trial, entry_probe, &calls, &missed);
		error = error ?: trial_accounts(trial, &(struct ksonde_accounts){});
	}
	figure->value = (double)(sleepers.threads.count * probes - missed);
	return error;
}

/* A thread for each return would be too many, so each thread waits under many probes. */
struct error *push_returns(struct bench *bench, uint64_t setting, struct figure *figure)
{
	const struct trial_options options = { .event = "kretprobe:" SLEEPERS_FUNCTION,
					       .unwind = KSONDE_UNWIND_NONE,
					       .slower_than_ns = INT64_MAX,
					       .buffer_size = KSONDE_MIN_BUFFER_SIZE };
	CLEANUP(trial_close_cleanup) struct trial *trial = NULL;
	struct error *error = open_largest(bench, options, LIMIT_RETURNS, setting, &trial, figure);
	struct ksonde_accounts accounts;
	uint32_t last = 0;

	while (!error && last + 1 < sqrt(figure->value))
		error = add_probe(trial, KSONDE_SOURCE_KRETPROBE, &last);
	error = error ?: add_probe(trial, KSONDE_SOURCE_KPROBE, &last);
	error = error ?: trial_command(trial, KSONDE_CMD_START);
	error = error ?: hold_returns(bench, trial, last, figure);
	error = error ?: trial_accounts(trial, &accounts);
	if (!error && (double)accounts.hits < figure->value)
		return error_new(EIO, "not all of its calls were seen to return");
	return error;
}

struct error *push_entries(struct bench *bench, uint64_t setting, struct figure *figure)
{
	AUTO_FREE char *script = xasprintf(FILL_SCRIPT, FILL_BATCH);
	CLEANUP(trial_close_cleanup) struct trial *trial = NULL;
	struct error *error = open_largest(bench, (struct trial_options){ script }, LIMIT_ENTRIES,
					   setting, &trial, figure);
	struct ksonde_script_status status = {};
	uint64_t tried = 0;

	for (; !error && !status.faults[KSONDE_FAULT_MAP_FULL]; tried += FILL_BATCH) {
		error = bench_pause(bench) ?: trial_run(trial, 0, NULL);
		error = error ?: trial_script_status(trial, &status);
		if (!error && status.faults[KSONDE_FAULT_STEPS])
			return error_new(ERANGE, "its script ran out of steps");
	}
	figure->value = (double)(tried - status.faults[KSONDE_FAULT_MAP_FULL]);
	return error;
}

struct error *push_steps(struct bench *bench, uint64_t setting, struct figure *figure)
{
	const struct trial_options options = { "BEGIN { $i = 0; while (1) { $i++; } }" };
	CLEANUP(trial_close_cleanup) struct trial *trial = NULL;
	struct error *error = open_largest(bench, options, LIMIT_STEPS, setting, &trial, figure);
	struct ksonde_script_status status = {};
	AUTO_FREE char *refusal = TAKE(figure->note);
	struct lap lap = {};

	error = error ?: trial_run(trial, 0, &lap);
	error = error ?: trial_script_status(trial, &status);
	if (error)
		return error;
	if (!status.faults[KSONDE_FAULT_STEPS])
		return error_new(EIO, "its endless loop did not run out of steps");
	figure->note = xasprintf("%s%sa loop of that many took %s", refusal ?: "",
				 refusal ? "; " : "", units_duration(lap.own_ns).text);
	return NULL;
}
