// SPDX-License-Identifier: GPL-2.0-only
#include "lib/fakes/captured.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "recording/reader.h"

#define numbered(vector, number)                                      \
	({                                                            \
		assert((number) >= 1 && (number) <= (vector)->count); \
		&(vector)->items[(number)-1];                         \
	})

static struct captured *self(struct sink *sink)
{
	return container_of(sink, struct captured, sink);
}

static void take_run(struct sink *sink, const struct sink_run *run)
{
}

static void take_event(struct sink *sink, const struct sink_event *event)
{
	*vector_add(&self(sink)->events) = xstrdup(event->name);
	vector_add(&self(sink)->totals);
}

static void take_window(struct sink *sink)
{
	struct captured *captured = self(sink);

	vector_for_each(object, &captured->objects)
		free(object->name);
	vector_for_each(frame, &captured->frames)
		free(frame->name);
	captured->objects.count = 0;
	captured->frames.count = 0;
	captured->nodes.count = 0;
	captured->threads.count = 0;
	captured->windows++;
}

static void take_object(struct sink *sink, const struct sink_object *object)
{
	*vector_add(&self(sink)->objects) =
		(struct captured_frame){ xstrdup(object->path), object->unnamed_cause,
					 object->kind == OBJECT_LANGUAGE };
}

static void take_frame(struct sink *sink, const struct sink_frame *frame)
{
	const struct captured_frame *object = numbered(&self(sink)->objects, frame->object);
	const char *function = frame->places[0].function;
	char *name;

	if (!*function)
		name = xasprintf("%s+0x%jx", object->name, (uintmax_t)frame->function_start);
	else if (object->is_source)
		name = xasprintf("%s:%u", function, frame->places[0].line);
	else
		name = xstrdup(function);
	*vector_add(&self(sink)->frames) = (struct captured_frame){ name, object->cause };
}

static void take_node(struct sink *sink, const struct sink_node *node)
{
	assert(node->caller <= self(sink)->nodes.count);
	numbered(&self(sink)->frames, node->frame);
	*vector_add(&self(sink)->nodes) = *node;
}

static void take_thread(struct sink *sink, const struct sink_thread *thread)
{
	struct captured_thread *kept = vector_add(&self(sink)->threads);

	kept->pid = thread->pid;
	kept->tid = thread->tid;
	snprintf(kept->comm, sizeof(kept->comm), "%s", thread->comm);
	snprintf(kept->cgroup, sizeof(kept->cgroup), "%s", thread->cgroup);
}

static const struct captured_frame *frame_of(const struct captured *captured, uint32_t node)
{
	return &captured->frames.items[numbered(&captured->nodes, node)->frame - 1];
}

static char *stack_text(const struct captured *captured, uint32_t leaf)
{
	size_t size = 0;
	char *text;

	for (uint32_t node = leaf; node; node = captured->nodes.items[node - 1].caller)
		size += strlen(frame_of(captured, node)->name) + 1;
	text = xcalloc(size + 1, 1);
	for (uint32_t node = leaf; node; node = captured->nodes.items[node - 1].caller) {
		const char *name = frame_of(captured, node)->name;

		text[--size] = node == leaf ? '\0' : ';';
		size -= strlen(name);
		mempcpy(text + size, name, strlen(name));
	}
	return text;
}

static void take_sample(struct sink *sink, const struct sink_sample *sample)
{
	struct captured *captured = self(sink);

	*vector_add(&captured->samples) = (struct captured_sample){
		.given = *sample,
		.thread = *numbered(&captured->threads, sample->thread),
		.stack = stack_text(captured, sample->stack),
		.leaf_cause = sample->stack ? frame_of(captured, sample->stack)->cause : 0,
	};
}

static void take_totals(struct sink *sink, const struct sink_totals *totals)
{
	*numbered(&self(sink)->totals, totals->event + 1) = *totals;
}

static void take_notice(struct sink *sink, const char *text)
{
	*vector_add(&self(sink)->notices) = xstrdup(text);
}

static void take_end(struct sink *sink, const struct sink_end *end)
{
	self(sink)->ended = true;
	self(sink)->end = *end;
}

static struct error *flush(struct sink *sink)
{
	return NULL;
}

void captured_init(struct captured *captured)
{
	*captured = (struct captured){};
	captured->sink = (struct sink){
		.run = take_run,
		.event = take_event,
		.window = take_window,
		.object = take_object,
		.frame = take_frame,
		.node = take_node,
		.thread = take_thread,
		.sample = take_sample,
		.totals = take_totals,
		.notice = take_notice,
		.end = take_end,
		.flush = flush,
	};
}

void captured_clear(struct captured *captured)
{
	take_window(&captured->sink);
	vector_for_each(sample, &captured->samples)
		free(sample->stack);
	vector_for_each(event, &captured->events)
		free(*event);
	vector_for_each(notice, &captured->notices)
		free(*notice);
	free(captured->samples.items);
	free(captured->events.items);
	free(captured->totals.items);
	free(captured->notices.items);
	free(captured->objects.items);
	free(captured->frames.items);
	free(captured->nodes.items);
	free(captured->threads.items);
	captured_init(captured);
}

bool captured_read(struct captured *captured, const char *path)
{
	CLEANUP(error_free_cleanup) struct error *error = NULL;
	struct recording_outcome outcome = {};

	captured_init(captured);
	error = recording_read(path, &captured->sink, &outcome);
	error_free(outcome.flaw);
	return !error;
}

size_t captured_count(const struct captured *captured, const char *text)
{
	size_t count = 0;

	vector_for_each(sample, &captured->samples)
		count += !!strstr(sample->stack, text);
	return count;
}
