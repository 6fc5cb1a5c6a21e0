// SPDX-License-Identifier: GPL-2.0-only
#include "recording/sink_filter.h"

static struct sink *next_of(struct sink *sink)
{
	return container_of(sink, struct sink_filter, sink)->next;
}

static void pass_run(struct sink *sink, const struct sink_run *run)
{
	next_of(sink)->run(next_of(sink), run);
}

static void pass_event(struct sink *sink, const struct sink_event *event)
{
	next_of(sink)->event(next_of(sink), event);
}

static void pass_window(struct sink *sink)
{
	next_of(sink)->window(next_of(sink));
}

static void pass_object(struct sink *sink, const struct sink_object *object)
{
	next_of(sink)->object(next_of(sink), object);
}

static void pass_frame(struct sink *sink, const struct sink_frame *frame)
{
	next_of(sink)->frame(next_of(sink), frame);
}

static void pass_revision(struct sink *sink, const struct sink_revision *revision)
{
	if (next_of(sink)->revise)
		next_of(sink)->revise(next_of(sink), revision);
}

static void pass_node(struct sink *sink, const struct sink_node *node)
{
	next_of(sink)->node(next_of(sink), node);
}

static void pass_thread(struct sink *sink, const struct sink_thread *thread)
{
	next_of(sink)->thread(next_of(sink), thread);
}

static void pass_sample(struct sink *sink, const struct sink_sample *sample)
{
	next_of(sink)->sample(next_of(sink), sample);
}

static void pass_totals(struct sink *sink, const struct sink_totals *totals)
{
	next_of(sink)->totals(next_of(sink), totals);
}

static void pass_notice(struct sink *sink, const char *notice)
{
	next_of(sink)->notice(next_of(sink), notice);
}

static void pass_end(struct sink *sink, const struct sink_end *end)
{
	next_of(sink)->end(next_of(sink), end);
}

static struct error *pass_flush(struct sink *sink)
{
	return next_of(sink)->flush(next_of(sink));
}

struct sink_filter sink_filter_to(struct sink *next)
{
	const struct sink passing = {
		.run = pass_run,
		.event = pass_event,
		.window = pass_window,
		.object = pass_object,
		.frame = pass_frame,
		.revise = pass_revision,
		.node = pass_node,
		.thread = pass_thread,
		.sample = pass_sample,
		.totals = pass_totals,
		.notice = pass_notice,
		.end = pass_end,
		.flush = pass_flush,
	};

	return (struct sink_filter){ passing, next };
}
