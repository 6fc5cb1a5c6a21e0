// SPDX-License-Identifier: GPL-2.0-only
/* Version 24 of the Gecko format, which the Firefox Profiler upgrades as it reads. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/text.h"
#include "export/export.h"
#include "export/file_text.h"
#include "export/spans.h"
#include "export/tracks.h"
#include "perfdata/format.h"
#include "profile/calltree.h"

#define GECKO_VERSION 24
#define PHASE_INTERVAL 1
/* Beyond this, the samples that stand for durations are spaced wider. */
#define MOST_MADE_SAMPLES 1000000
/* Stands for the function of the frame "[truncated]". */
#define TRUNCATION UINT32_MAX

/* By enum object_kind. The viewer needs a grey one, as its default. */
static const char *const categories[][2] = {
	[OBJECT_FILE] = { "User", "yellow" },
	[OBJECT_KERNEL] = { "Kernel", "orange" },
	[OBJECT_JIT] = { "JIT", "green" },
	[OBJECT_UNKNOWN] = { "Other", "grey" },
	[OBJECT_LANGUAGE] = { "Language", "purple" },
	[OBJECT_STATE] = { "Waiting", "blue" },
};

struct gecko_stack {
	uint32_t prefix; /* an index plus one */
	uint32_t frame;
};

/* Each thread has its own. The strings are the frames' names, and then the markers'. */
struct tables {
	VECTOR(struct gecko_stack) stacks;
	VECTOR(uint32_t) frames;
	VECTOR(const char *) marker_names;
	VECTOR(uint32_t) path;
	struct idmap stack_index, frame_index, marker_index;
};

struct writer {
	struct json *json;
	const struct selection *selection;
	const struct profile *profile;
	uint64_t start;
	uint64_t interval;
	/* The format has no weights, so a duration becomes a sample for each interval of it. */
	bool by_duration;
	uint64_t owed;
	struct tables tables;
};

static double ms_at(const struct writer *writer, uint64_t time)
{
	return (double)(int64_t)(time - writer->start) / NS_PER_MS;
}

static uint32_t add_stack(struct tables *tables, uint32_t prefix, uint32_t function)
{
	if (!idmap_get(&tables->frame_index, 0, function)) {
		*vector_add(&tables->frames) = function;
		idmap_set(&tables->frame_index, 0, function, tables->frames.count);
	}
	*vector_add(&tables->stacks) =
		(struct gecko_stack){ prefix, idmap_get(&tables->frame_index, 0, function) - 1 };
	return tables->stacks.count;
}

/* An index plus one; 0 if it has no frames. */
static uint32_t stack_of(struct writer *writer, const struct profile_sample *sample)
{
	const struct profile_node *nodes = writer->profile->nodes.items;
	struct tables *tables = &writer->tables;
	uint32_t node = sample->node, stack;

	for (;; node = nodes[node].caller) {
		stack = idmap_get(&tables->stack_index, sample->truncated, node);
		if (stack || !node)
			break;
		*vector_add(&tables->path) = node;
	}
	if (!stack && sample->truncated) {
		stack = add_stack(tables, 0, TRUNCATION);
		idmap_set(&tables->stack_index, true, PROFILE_NONE, stack);
	}
	while (tables->path.count) {
		node = tables->path.items[--tables->path.count];
		stack = add_stack(tables, stack, nodes[node].function);
		idmap_set(&tables->stack_index, sample->truncated, node, stack);
	}
	return stack;
}

/* @columns has a space after each name. */
static void open_table(struct json *json, const char *name, const char *columns)
{
	json_object(json, name);
	json_object(json, "schema");
	for (unsigned int column = 0; *columns; column++) {
		AUTO_FREE char *key = xstrndup(columns, strcspn(columns, " "));

		json_uint(json, key, column);
		columns += strlen(key) + 1;
	}
	json_object_end(json);
	json_array(json, "data");
}

static void close_table(struct json *json)
{
	json_array_end(json);
	json_object_end(json);
}

static void put_index(struct json *json, uint32_t index_plus_one)
{
	if (index_plus_one)
		json_uint(json, NULL, index_plus_one - 1);
	else
		json_null(json, NULL);
}

static void put_samples(struct writer *writer, const struct track *track)
{
	struct json *json = writer->json;
	uint64_t latest = 0;

	open_table(json, "samples", "stack time responsiveness ");
	vector_for_each(pick, &track->picks) {
		const struct profile_sample *sample = &writer->profile->samples.items[*pick];
		uint64_t count = 1;

		if (writer->by_duration) {
			writer->owed += selection_weight(writer->selection, sample);
			count = writer->owed / writer->interval;
			writer->owed %= writer->interval;
		}
		while (count--) {
			latest = MAX(latest, sample->time - count * writer->interval);
			json_array(json, NULL);
			put_index(json, stack_of(writer, sample));
			json_double(json, NULL, ms_at(writer, latest));
			json_uint(json, NULL, 0);
			json_array_end(json);
		}
	}
	close_table(json);
}

static void put_markers(struct writer *writer, const struct track *track)
{
	const struct profile *profile = writer->profile;
	struct tables *tables = &writer->tables;
	struct json *json = writer->json;

	open_table(json, "markers", "name startTime endTime phase category data ");
	vector_for_each(pick, &track->picks) {
		const struct profile_sample *sample = &profile->samples.items[*pick];
		const char *name;

		if (!sample->span)
			continue;
		name = span_name(profile, sample);
		if (!idmap_get(&tables->marker_index, 0, (uintptr_t)name)) {
			*vector_add(&tables->marker_names) = name;
			idmap_set(&tables->marker_index, 0, (uintptr_t)name,
				  tables->frames.count + tables->marker_names.count);
		}
		json_array(json, NULL);
		put_index(json, idmap_get(&tables->marker_index, 0, (uintptr_t)name));
		json_double(json, NULL, ms_at(writer, span_start(profile, sample)));
		json_double(json, NULL, ms_at(writer, sample->time));
		json_uint(json, NULL, PHASE_INTERVAL);
		json_uint(json, NULL,
			  span_of(profile, sample)->is_wait ? OBJECT_STATE : OBJECT_FILE);
		json_null(json, NULL);
		json_array_end(json);
	}
	close_table(json);
}

static void put_frames(const struct writer *writer)
{
	struct json *json = writer->json;

	open_table(
		json, "frameTable",
		"location relevantForJS innerWindowID implementation optimizations line column category subcategory ");
	vector_for_each(function, &writer->tables.frames) {
		json_array(json, NULL);
		json_uint(json, NULL, function - writer->tables.frames.items);
		json_bool(json, NULL, false);
		json_uint(json, NULL, 0);
		for (int unknown = 0; unknown < 4; unknown++)
			json_null(json, NULL);
		json_uint(json, NULL,
			  *function == TRUNCATION ?
				  OBJECT_UNKNOWN :
				  profile_file_of(writer->profile, *function)->kind);
		json_uint(json, NULL, 0);
		json_array_end(json);
	}
	close_table(json);
}

static void put_stacks(const struct writer *writer)
{
	struct json *json = writer->json;

	open_table(json, "stackTable", "prefix frame ");
	vector_for_each(stack, &writer->tables.stacks) {
		json_array(json, NULL);
		put_index(json, stack->prefix);
		json_uint(json, NULL, stack->frame);
		json_array_end(json);
	}
	close_table(json);
}

/* The viewer finds a frame's library by a pattern that stops at a newline or a ")". */
static char *location_text(const struct profile *profile, uint32_t function)
{
	AUTO_FREE char *name = text_safe(profile->functions.items[function].name);
	AUTO_FREE char *file = file_text(profile_file_of(profile, function)->name);

	for (char *at = file; (at = strpbrk(at, "()"));)
		*at = *at == '(' ? '[' : ']';
	return xasprintf("%s (in %s)", name, file);
}

static void put_strings(const struct writer *writer)
{
	json_array(writer->json, "stringTable");
	vector_for_each(function, &writer->tables.frames) {
		AUTO_FREE char *name = *function == TRUNCATION ?
					       xstrdup(TRUNCATED_NAME) :
					       location_text(writer->profile, *function);

		json_string(writer->json, NULL, name);
	}
	vector_for_each(name, &writer->tables.marker_names)
		json_string(writer->json, NULL, *name);
	json_array_end(writer->json);
}

static void forget_tables(struct tables *tables)
{
	free(tables->stacks.items);
	free(tables->frames.items);
	free(tables->marker_names.items);
	free(tables->path.items);
	idmap_clear(&tables->stack_index);
	idmap_clear(&tables->frame_index);
	idmap_clear(&tables->marker_index);
	*tables = (struct tables){};
}

static void put_thread(struct writer *writer, const struct track *track)
{
	struct json *json = writer->json;

	json_object(json, NULL);
	json_string(json, "name", track->thread->comm);
	json_string(json, "processName", track->process);
	json_string(json, "processType", "default");
	json_uint(json, "pid", track->pid);
	json_uint(json, "tid", track->tid);
	json_uint(json, "registerTime", 0);
	json_null(json, "unregisterTime");
	put_samples(writer, track);
	put_markers(writer, track);
	put_frames(writer);
	put_stacks(writer);
	put_strings(writer);
	json_object_end(json);
	forget_tables(&writer->tables);
}

static void put_empty(struct json *json, const char *key)
{
	json_array(json, key);
	json_array_end(json);
}

static void put_meta(const struct writer *writer)
{
	AUTO_FREE char *title = selection_title(writer->selection);
	struct json *json = writer->json;

	json_object(json, "meta");
	json_uint(json, "version", GECKO_VERSION);
	json_string(json, "product", title);
	json_double(json, "interval", (double)writer->interval / NS_PER_MS);
	json_double(json, "startTime", (double)writer->start / NS_PER_MS);
	json_null(json, "shutdownTime");
	json_uint(json, "processType", 0);
	json_uint(json, "stackwalk", 1);
	json_bool(json, "presymbolicated", true);
	json_array(json, "categories");
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++) {
		json_object(json, NULL);
		json_string(json, "name", categories[i][0]);
		json_string(json, "color", categories[i][1]);
		json_array(json, "subcategories");
		json_string(json, NULL, "Other");
		json_array_end(json);
		json_object_end(json);
	}
	json_array_end(json);
	put_empty(json, "markerSchema");
	json_object_end(json);
}

static void choose_interval(struct writer *writer)
{
	const struct selection *selection = writer->selection;
	const struct profile *profile = writer->profile;
	uint64_t frequency = selection->event->setup.frequency;

	if (strcmp(selection->unit, "ns") != 0) {
		writer->interval = frequency ? MAX(NS_PER_SECOND / frequency, 1) : NS_PER_MS;
		return;
	}
	writer->interval = MAX(selection->weight / MAX(selection->samples, 1), 1);
	/* perf's waits have a length and no span. */
	writer->by_duration = !strcmp(selection->event->setup.name, PERFDATA_OFF_CPU_EVENT);
	vector_for_each(pick, &selection->picks)
		writer->by_duration |= profile->samples.items[*pick].span != PROFILE_NONE;
	if (writer->by_duration)
		writer->interval = MAX(MIN(writer->interval, NS_PER_MS),
				       selection->weight / MOST_MADE_SAMPLES);
}

void export_firefox(FILE *file, const struct selection *selection)
{
	struct json *json CLEANUP(json_destroy_cleanup) = json_create_line(file);
	struct tracks tracks CLEANUP(tracks_release) = tracks_make(selection);
	struct writer writer = { json, selection, selection->profile,
				 tracks.first_run->facts.wall_time };

	choose_interval(&writer);
	json_object(json, NULL);
	put_meta(&writer);
	json_array(json, "threads");
	vector_for_each(track, &tracks.list)
		put_thread(&writer, track);
	json_array_end(json);
	put_empty(json, "libs");
	put_empty(json, "processes");
	put_empty(json, "pausedRanges");
	json_object_end(json);
}
