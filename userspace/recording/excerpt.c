// SPDX-License-Identifier: GPL-2.0-only
#include "recording/excerpt.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "recording/writer.h"

struct excerpt {
	struct sink_filter filter;
	struct recording_writer *writer;
	struct totals_snapshot before;
	struct totals_snapshot latest;
	VECTOR(uint64_t) samples; /* of each event */
	uint64_t from;
	uint64_t stream_start;
	uint32_t streams;
	bool has_skipped; /* samples of the run, since the last that it kept */
	bool has_dropped;
	bool has_kept;
	bool ended;
};

struct sink_totals *totals_snapshot_of(struct totals_snapshot *mark, uint32_t event)
{
	if (event >= mark->totals.count)
		vector_extend(&mark->totals, event + 1 - mark->totals.count);
	return &mark->totals.items[event];
}

struct totals_snapshot totals_snapshot_copy(const struct totals_snapshot *mark)
{
	struct totals_snapshot copy = { .end = mark->end, .samples = mark->samples };

	vector_for_each(totals, &mark->totals)
		*vector_add(&copy.totals) = *totals;
	return copy;
}

void totals_snapshot_release(struct totals_snapshot *mark)
{
	free(mark->totals.items);
}

static struct excerpt *excerpt_of(struct sink *sink)
{
	return container_of(sink, struct excerpt, filter.sink);
}

static void take_run(struct sink *sink, const struct sink_run *given)
{
	struct excerpt *excerpt = excerpt_of(sink);
	struct sink *next = excerpt->filter.next;
	struct sink_run run = *given;

	excerpt->ended = false;
	excerpt->stream_start = given->start_time;
	if (excerpt->streams++) {
		next->window(next);
		return;
	}
	if (run.start_time < excerpt->from) {
		run.wall_time += excerpt->from - run.start_time;
		run.start_time = excerpt->from;
	}
	next->run(next, &run);
}

static void take_event(struct sink *sink, const struct sink_event *event)
{
	struct excerpt *excerpt = excerpt_of(sink);

	if (excerpt->streams > 1)
		return;
	vector_add(&excerpt->samples);
	excerpt->filter.next->event(excerpt->filter.next, event);
}

static void take_sample(struct sink *sink, const struct sink_sample *sample)
{
	struct excerpt *excerpt = excerpt_of(sink);
	struct sink *next = excerpt->filter.next;
	uint64_t position = excerpt->latest.samples++;

	if (sample->time < excerpt->from) {
		excerpt->has_dropped = true;
		excerpt->has_skipped = true;
		return;
	}
	if (excerpt->has_skipped)
		next->position(next, position);
	excerpt->has_skipped = false;
	excerpt->has_kept = true;
	excerpt->samples.items[sample->event]++;
	next->sample(next, sample);
}

/* The module's count of what it delivered includes samples that are still on their way. */
static void give_totals(struct excerpt *excerpt, uint32_t event)
{
	const struct sink_totals *before = totals_snapshot_of(&excerpt->before, event);
	struct sink_totals own = *totals_snapshot_of(&excerpt->latest, event);

	own.event = event;
	own.accounts.delivered = excerpt->samples.items[event];
	own.accounts.hits = own.accounts.delivered;
	for (unsigned int index = 0; index < SINK_COUNTS; index++) {
		own.before[index] = sink_count(before, index);
		sink_set_count(&own, index, sink_count(&own, index) - own.before[index]);
		own.accounts.hits += index < SINK_HIT_COUNTS ? sink_count(&own, index) : 0;
	}
	excerpt->filter.next->totals(excerpt->filter.next, &own);
}

static void take_totals(struct sink *sink, const struct sink_totals *totals)
{
	struct excerpt *excerpt = excerpt_of(sink);

	*totals_snapshot_of(&excerpt->latest, totals->event) = *totals;
	if (excerpt->has_dropped && !excerpt->has_kept)
		*totals_snapshot_of(&excerpt->before, totals->event) = *totals;
	give_totals(excerpt, totals->event);
}

static uint64_t between(uint64_t first, uint64_t last, double share)
{
	return first + (uint64_t)(share * (double)(last - first));
}

static uint64_t collecting_cpu_ns(const struct sink_end *end)
{
	return end->collector_cpu_ns - end->preparing_cpu_ns - end->finishing_cpu_ns;
}

/* Costs are known only at a stream's ends, so the part that is left out takes its share by time. */
static void leave_out_costs(struct excerpt *excerpt, const struct sink_end *end)
{
	uint64_t left_out = MIN(excerpt->from, end->time) - excerpt->stream_start;
	double share = (double)left_out / (double)(end->time - excerpt->stream_start);
	const struct sink_end *start = &excerpt->latest.end;

	excerpt->before.end = (struct sink_end){
		.collector_cpu_ns = end->preparing_cpu_ns + between(collecting_cpu_ns(start),
								    collecting_cpu_ns(end), share),
		.handler_ns = between(start->handler_ns, end->handler_ns, share),
		.measured_ns = between(start->measured_ns, end->measured_ns, share),
		.preparing_cpu_ns = end->preparing_cpu_ns,
	};
}

static void take_end(struct sink *sink, const struct sink_end *end)
{
	struct excerpt *excerpt = excerpt_of(sink);

	if (excerpt->stream_start < MIN(excerpt->from, end->time))
		leave_out_costs(excerpt, end);
	excerpt->latest.end = *end;
	excerpt->ended = true;
}

struct excerpt *excerpt_create(int fd, const char *name, const struct totals_snapshot *before,
			       uint64_t from)
{
	struct excerpt *excerpt = xcalloc(1, sizeof(*excerpt));
	struct sink *sink = excerpt_sink(excerpt);

	excerpt->writer = recording_writer_create(fd, name);
	excerpt->filter = sink_filter_to(recording_writer_sink(excerpt->writer));
	excerpt->before = totals_snapshot_copy(before);
	excerpt->latest = totals_snapshot_copy(before);
	excerpt->from = from;
	excerpt->has_skipped = true;
	sink->run = take_run;
	sink->event = take_event;
	sink->sample = take_sample;
	sink->totals = take_totals;
	sink->end = take_end;
	return excerpt;
}

struct sink *excerpt_sink(struct excerpt *excerpt)
{
	return &excerpt->filter.sink;
}

struct error *excerpt_finish(struct excerpt *excerpt, uint64_t *size)
{
	struct sink *next = excerpt->filter.next;
	struct sink_end end = excerpt->latest.end;
	struct error *error;

	for (uint32_t event = 0; event < excerpt->samples.count; event++)
		give_totals(excerpt, event);
	end.collector_cpu_ns -= excerpt->before.end.collector_cpu_ns;
	end.handler_ns -= excerpt->before.end.handler_ns;
	end.measured_ns -= excerpt->before.end.measured_ns;
	end.preparing_cpu_ns -= excerpt->before.end.preparing_cpu_ns;
	if (excerpt->ended)
		next->end(next, &end);
	error = next->flush(next);
	*size = recording_writer_size(excerpt->writer);

	recording_writer_destroy(excerpt->writer);
	totals_snapshot_release(&excerpt->before);
	totals_snapshot_release(&excerpt->latest);
	free(excerpt->samples.items);
	free(excerpt);
	return error;
}
