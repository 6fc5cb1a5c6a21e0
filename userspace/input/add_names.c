// SPDX-License-Identifier: GPL-2.0-only
#include "input/add_names.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/idmap.h"

#define MAX_OPEN 400 /* well within the usual limit of 1,024 descriptors */

/* One build of one file. It outlives windows, so that its DWARF is read once. */
struct file {
	struct sink_object object; /* owns its path */
	bool is_missing;
	bool was_told;
	struct binary *binary;
	struct names *names;
};

struct rename {
	struct sink sink;
	struct sink *next;
	const struct names_options *options;

	VECTOR(struct file) files;
	struct idmap by_identity; /* to an index + 1 */
	VECTOR(uint32_t) objects; /* this window's: the index + 1 of a file, or 0 */
	uint32_t open[MAX_OPEN]; /* the same, as a ring */
	size_t opened;
	VECTOR(struct sink_place) places;
};

static struct rename *rename_of(struct sink *sink)
{
	return container_of(sink, struct rename, sink);
}

static void close_file(struct file *file)
{
	names_destroy(TAKE(file->names));
	binary_close(TAKE(file->binary));
}

static void tell(struct rename *rename, struct file *file, const char *notice)
{
	if (notice && !file->was_told)
		rename->next->notice(rename->next, notice);
	file->was_told = true;
}

static void find_file(struct rename *rename, struct file *file)
{
	const struct sink_object *object = &file->object;
	struct build_id id = { object->build_id, object->build_id_size };
	struct debug_search search = names_debug_search(rename->options);
	AUTO_FREE char *notice = NULL;

	file->binary = debugfile_find_binary(&search, id, object->path);
	if (file->binary) {
		file->names = names_create(file->binary, rename->options);
	} else if (object->has_code_bias) {
		file->binary = debugfile_find_by_id(&search, id, object->path);
		if (file->binary)
			file->names = names_create_detached(file->binary, object->code_bias,
							    rename->options);
	}
	/* A file at its old path may simply have been upgraded; one that the user gave is news. */
	if (!file->names && search.mismatch && strcmp(search.mismatch, object->path) != 0) {
		notice = xasprintf("%s is from another build than the recorded %s and was not used",
				   search.mismatch, object->path);
		tell(rename, file, notice);
	}
	free(search.mismatch);
}

static struct names *names_of(struct rename *rename, uint32_t number)
{
	struct file *file = &rename->files.items[number - 1];
	uint32_t *slot = &rename->open[rename->opened % MAX_OPEN];

	if (file->names || file->is_missing)
		return file->names;
	find_file(rename, file);
	file->is_missing = !file->names;
	if (file->is_missing)
		return NULL;
	if (*slot)
		close_file(&rename->files.items[*slot - 1]);
	*slot = number;
	rename->opened++;
	names_find(file->names, 0);
	tell(rename, file, names_notice(file->names));
	return file->names;
}

static uint32_t number_file(struct rename *rename, const struct sink_object *object)
{
	uint64_t build = XXH3_64bits(object->build_id, object->build_id_size);
	uint64_t path = XXH3_64bits(object->path, strlen(object->path));
	uint32_t number = idmap_get(&rename->by_identity, build, path);
	struct file *file;

	if (number)
		return number;
	file = vector_add(&rename->files);
	file->object = *object;
	file->object.path = xstrdup(object->path);
	idmap_set(&rename->by_identity, build, path, rename->files.count);
	return rename->files.count;
}

static void on_object(struct sink *sink, const struct sink_object *object)
{
	struct rename *rename = rename_of(sink);
	bool is_known = object->kind == OBJECT_FILE && object->build_id_size;

	*vector_add(&rename->objects) = is_known ? number_file(rename, object) : 0;
	rename->next->object(rename->next, object);
}

static void on_window(struct sink *sink)
{
	struct rename *rename = rename_of(sink);

	rename->objects.count = 0;
	rename->next->window(rename->next);
}

static bool has_source(const struct sink_place *places, uint32_t count)
{
	return count && *places[count - 1].source;
}

static void improve(struct rename *rename, struct sink_frame *frame, struct name name)
{
	const char *recorded = frame->places[0].function;

	if (!name.place_count || (*recorded && !has_source(name.places, name.place_count)))
		return;
	rename->places.count = 0;
	memcpy(vector_extend(&rename->places, name.place_count), name.places,
	       name.place_count * sizeof(*name.places));
	/* Another alias would split the function, if some of its frames gain nothing. */
	if (*recorded)
		rename->places.items[0].function = recorded;
	else if (name.has_start)
		frame->function_start = name.function_start;
	frame->places = rename->places.items;
	frame->place_count = name.place_count;
}

static void on_frame(struct sink *sink, const struct sink_frame *recorded)
{
	struct rename *rename = rename_of(sink);
	uint32_t number = rename->objects.items[recorded->object - 1];
	struct sink_frame frame = *recorded;
	struct names *names = NULL;

	if (number && !has_source(frame.places, frame.place_count))
		names = names_of(rename, number);
	if (names)
		improve(rename, &frame, names_find(names, frame.address));
	rename->next->frame(rename->next, &frame);
}

#define PASS_ON(member, type)                                 \
	static void on_##member(struct sink *sink, type item) \
	{                                                     \
		struct sink *next = rename_of(sink)->next;    \
		next->member(next, item);                     \
	}

PASS_ON(run, const struct sink_run *)
PASS_ON(event, const struct sink_event *)
PASS_ON(node, const struct sink_node *)
PASS_ON(thread, const struct sink_thread *)
PASS_ON(sample, const struct sink_sample *)
PASS_ON(totals, const struct sink_totals *)
PASS_ON(notice, const char *)
PASS_ON(end, const struct sink_end *)

static struct error *on_flush(struct sink *sink)
{
	struct sink *next = rename_of(sink)->next;

	return next->flush(next);
}

struct sink *rename_create(struct sink *next, const struct names_options *options)
{
	struct rename *rename = xcalloc(1, sizeof(*rename));

	rename->sink = (struct sink){
		.run = on_run,
		.event = on_event,
		.window = on_window,
		.object = on_object,
		.frame = on_frame,
		.node = on_node,
		.thread = on_thread,
		.sample = on_sample,
		.totals = on_totals,
		.notice = on_notice,
		.end = on_end,
		.flush = on_flush,
	};
	rename->next = next;
	rename->options = options;
	return &rename->sink;
}

void rename_destroy(struct sink *sink)
{
	struct rename *rename;

	if (!sink)
		return;
	rename = rename_of(sink);
	vector_for_each(file, &rename->files) {
		close_file(file);
		free((char *)file->object.path);
	}
	free(rename->files.items);
	free(rename->objects.items);
	free(rename->places.items);
	idmap_clear(&rename->by_identity);
	free(rename);
}
