// SPDX-License-Identifier: GPL-2.0-only
#include "bench/trial.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "collect/drain.h"
#include "collect/preamble.h"

static uint32_t session_of(const struct trial *trial)
{
	return trial->parts.session->session;
}

static struct error *compile(struct trial *trial, const struct trial_options *options)
{
	const struct script_options compiling = {
		.name = "the row's script",
		.text = options->script,
		.size = strlen(options->script),
		.limits = options->limits,
		.has_target = true,
		.events = &trial->events,
	};
	CLEANUP(excerpt_clear) struct excerpt excerpt = {};

	trial->events.by_name = true;
	return script_compile(&compiling, &trial->script, &excerpt);
}

static struct error *choose_event(struct trial *trial, const struct trial_options *options)
{
	struct error *error = events_parse(&trial->events, options->event) ?:
				      events_set_rate(&trial->events, 0, options->period);

	if (error || options->unwind != KSONDE_UNWIND_LBR)
		return error;
	return events_use_lbr(&trial->events);
}

static struct session_request request_for(const struct script *script,
					  const struct trial_options *options)
{
	struct session_request request = {
		.mode = script ? KSONDE_MODE_SCRIPT : KSONDE_MODE_SAMPLE,
		.cgroup_fd = -1,
		.unwind = options->unwind,
		.buffer_size = options->buffer_size,
		.max_overhead = 100,
		.active_returns = options->limits.of[LIMIT_RETURNS],
		.slower_than_ns = options->slower_than_ns,
	};

	if (script && !script->names_user_code)
		request.unwind = KSONDE_UNWIND_NONE;
	if (script && !script->outputs.count)
		request.buffer_size = KSONDE_MIN_BUFFER_SIZE;
	return request;
}

static void note_depth(struct trial *trial, const struct ksonde_sample *sample)
{
	trial->kernel_frames = MAX(trial->kernel_frames, sample->kernel_frames);
	trial->user_frames = MAX(trial->user_frames, sample->user_frames);
}

static void observe(void *context, uint32_t cpu, struct cursor records)
{
	const struct ksonde_sample *first = (const void *)records.at;
	struct trial *trial = context;

	if (cursor_left(&records) >= sizeof(*first) && first->header.type == KSONDE_RECORD_SAMPLE)
		note_depth(trial, first);
	if (trial->script)
		queue_add(&trial->printer.queue, cpu, records.at, cursor_left(&records));
}

static struct error *connect_output(struct trial *trial, const struct collector_options *collecting)
{
	struct sink *sink;
	struct error *error;

	trial->nowhere = fopen("/dev/null", "we");
	if (!trial->nowhere)
		return error_new(errno, "cannot open /dev/null: %m");
	if (trial->script) {
		trial->stacks = stack_store_create();
		sink = stack_store_sink(trial->stacks);
	} else {
		trial->writer = recording_writer_create(fileno(trial->nowhere), "/dev/null");
		sink = recording_writer_sink(trial->writer);
		preamble_give(collecting, &(struct collector_summary){ .cpus = 1 },
			      clock_ns(CLOCK_MONOTONIC), sink);
	}
	error = collector_prepare(trial->collector, sink, &trial->parts);
	trial->parts.drain->observe = observe;
	trial->parts.drain->context = trial;
	trial->printer = (struct printer){
		.script = trial->script,
		.file = trial->nowhere,
		.naming = { trial->stacks, trial->events.kernel },
	};
	return error;
}

static struct error *create_session(struct trial *trial, const struct trial_options *options)
{
	const struct collector_options collecting = {
		.session = request_for(trial->script, options),
		.events = &trial->events,
		.script = trial->script,
		.target = trial->bench->target,
		.command_line = "ksonde bench",
	};

	return collector_create(&collecting, &trial->collector) ?:
								  connect_output(trial, &collecting);
}

struct error *trial_open(struct bench *bench, const struct trial_options *options,
			 struct trial **opened)
{
	struct trial *trial = xcalloc(1, sizeof(*trial));
	struct error *error;

	trial->bench = bench;
	trial->events.kernel = TAKE(bench->kernel);
	error = options->script ? compile(trial, options) : choose_event(trial, options);
	error = error ?: create_session(trial, options);
	if (error)
		trial_close(TAKE(trial));
	*opened = trial;
	return error;
}

void trial_close(struct trial *trial)
{
	if (!trial)
		return;
	collector_destroy(trial->collector);
	printer_release(&trial->printer);
	stack_store_destroy(trial->stacks);
	recording_writer_destroy(trial->writer);
	if (trial->nowhere)
		fclose(trial->nowhere);
	script_destroy(trial->script);
	trial->bench->kernel = TAKE(trial->events.kernel);
	events_clear(&trial->events);
	free(trial);
}

struct error *trial_command(struct trial *trial, enum ksonde_command command)
{
	return control_command(trial->parts.control, session_of(trial), command);
}

struct error *trial_run(struct trial *trial, size_t index, struct lap *lap)
{
	uint64_t start = clock_ns(CLOCK_MONOTONIC);
	struct error *error = control_run_program(trial->parts.control, session_of(trial),
						  trial->script->begin_programs.items[index]);

	if (lap)
		lap->own_ns += clock_ns(CLOCK_MONOTONIC) - start;
	return error;
}

struct error *trial_note_stacks(struct trial *trial)
{
	word_list words = {};
	struct error *error = control_read_map(trial->parts.control, session_of(trial),
					       KSONDE_NEW_STACKS, KSONDE_MAP_READ, &words);

	for (size_t at = 0; !error && at < words.count;) {
		const struct ksonde_sample *sample = (const void *)(words.items + at);

		note_depth(trial, sample);
		at += sample->header.size / sizeof(*words.items);
	}
	free(words.items);
	return error;
}

static struct error *write_out(struct trial *trial)
{
	struct sink *sink;

	if (trial->script)
		return printer_catch_up(&trial->printer, UINT64_MAX);
	sink = recording_writer_sink(trial->writer);
	return sink->flush(sink);
}

struct error *trial_deliver(struct trial *trial, struct lap *lap)
{
	uint64_t start = clock_ns(CLOCK_MONOTONIC);
	struct error *error = trial_command(trial, KSONDE_CMD_FLUSH) ?:
				      drain_and_name(trial->parts.drain);

	error = error ?: write_out(trial);
	lap->tool_ns += clock_ns(CLOCK_MONOTONIC) - start;
	return error;
}

static struct error *read_cpu(struct buffers *buffers, struct cpu_buffer *cpu, block_taker *take,
			      void *context)
{
	for (;;) {
		struct cursor blocks, records;
		struct error *error = buffers_read_blocks(buffers, cpu, &blocks);

		if (error || !cursor_left(&blocks))
			return error;
		error = take ? take(context, blocks) : NULL;
		while (!error && cursor_left(&blocks))
			error = buffers_next_block(cpu, &blocks, &records);
		if (error)
			return error;
	}
}

struct error *trial_read_raw(struct trial *trial, block_taker *take, void *context)
{
	struct buffers *buffers = trial->parts.drain->buffers;
	struct error *error = trial_command(trial, KSONDE_CMD_FLUSH);

	vector_for_each(cpu, &buffers->cpus)
		error = error ?: read_cpu(buffers, cpu, take, context);
	return error;
}

struct error *trial_accounts(struct trial *trial, struct ksonde_accounts *accounts)
{
	struct ksonde_session_status session = {};
	struct error *error =
		control_get_session(trial->parts.control, session_of(trial), &session);

	*accounts = session.accounts;
	if (!error && session.state == KSONDE_STATE_STOPPED)
		return error_new(ECANCELED, "another process stopped its session");
	return error;
}

struct error *trial_script_status(struct trial *trial, struct ksonde_script_status *status)
{
	struct script_status figures = {};
	struct error *error = trial->script ? control_get_script(trial->parts.control,
								 session_of(trial), &figures) :
					      NULL;

	*status = figures.status;
	return error;
}

struct error *trial_check(struct trial *trial, uint64_t hits)
{
	struct ksonde_script_status script = {};
	struct ksonde_accounts accounts;
	struct error *error = trial_accounts(trial, &accounts) ?:
								 trial_script_status(trial, &script);
	uint64_t faults = 0, lost = script.records_lost;

	if (error)
		return error;
	for (size_t i = 0; i < ARRAY_SIZE(accounts.lost); i++)
		lost += accounts.lost[i];
	for (size_t i = 0; i < ARRAY_SIZE(script.faults); i++)
		faults += script.faults[i];
	if (lost)
		return error_new(ENOBUFS, "%s of its events were lost", units_count(lost).text);
	if (faults)
		return error_new(EIO, "%s of its script's operations failed",
				 units_count(faults).text);
	if (accounts.delivered < hits)
		return error_new(EIO, "only %s of its %s events were seen",
				 units_count(accounts.delivered).text, units_count(hits).text);
	return NULL;
}
