// SPDX-License-Identifier: GPL-2.0-only
#include "export/html_data.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"
#include "export/html_parts.h"
#include "export/spans.h"
#include "profile/calltree.h"
#include "profile/waits.h"
#include "recording/format.h"

#define MOST_TEXT_COLUMNS 200

/* A function, or a thread's name or the mark of truncation, which have the two files after all. */
struct page_function {
	const char *name;
	uint32_t file;
	uint32_t order; /* by name */
};

/* Each comm has a tree of its own, where the profile's nodes are shared. */
struct page_node {
	uint32_t parent;
	uint32_t function : 31;
	uint32_t inlined : 1;
	uint32_t order; /* depth first */
	uint32_t size; /* with all under it */
};

struct page_stack {
	uint32_t node;
	uint32_t line; /* an index plus one */
	uint32_t wait; /* likewise */
};

struct maker {
	const struct selection *selection;
	const struct profile *profile;
	VECTOR(struct page_function) functions;
	VECTOR(struct page_node) nodes;
	VECTOR(struct page_stack) stacks;
	VECTOR(struct profile_place) lines;
	VECTOR(struct wait_site) waits;
	/* Each gives an index plus one. */
	struct idmap function_index, leaf_index, site_index, stack_index, line_index, wait_index;
	uint8_t *standings;
	byte_list samples;
};

static uint32_t function_for(struct maker *maker, const char *name, uint32_t file)
{
	uint64_t known = idmap_get(&maker->function_index, file, (uintptr_t)name);

	if (known)
		return known - 1;
	*vector_add(&maker->functions) = (struct page_function){ name, file };
	idmap_set(&maker->function_index, file, (uintptr_t)name, maker->functions.count);
	return maker->functions.count - 1;
}

static uint32_t code_for(struct maker *maker, uint32_t function)
{
	const struct profile_function *code = &maker->profile->functions.items[function];

	return function_for(maker, code->name, code->file);
}

static uint32_t add_node(struct maker *maker, uint32_t parent, uint32_t function, bool inlined)
{
	*vector_add(&maker->nodes) = (struct page_node){ parent, function, inlined, .size = 1 };
	return maker->nodes.count - 1;
}

static uint64_t root_key(const char *comm, bool truncated)
{
	return (uintptr_t)comm << 1 | truncated;
}

static void make_tree(struct maker *maker)
{
	const struct profile_node *nodes = maker->profile->nodes.items;
	AUTO_FREE uint32_t *copy_of = xcalloc(maker->profile->nodes.count, sizeof(*copy_of));
	uint32_t comms = maker->profile->files.count, comm = 0, root = 0;
	const struct profile_stack *before = NULL;
	VECTOR(uint32_t) path = {};

	add_node(maker, 0, function_for(maker, "all", comms), false);
	vector_for_each(stack, &maker->selection->stacks) {
		bool new_comm = !before || stack->comm != before->comm;
		uint32_t node = stack->node;

		if (new_comm)
			root = comm =
				add_node(maker, 0, function_for(maker, stack->comm, comms), false);
		if (stack->truncated && root == comm)
			root = add_node(maker, comm, function_for(maker, TRUNCATED_NAME, comms + 1),
					false);
		/* A copy from before this root belongs to another tree. */
		for (copy_of[PROFILE_NONE] = root; copy_of[node] < root; node = nodes[node].caller)
			*vector_add(&path) = node;
		while (path.count) {
			node = path.items[--path.count];
			copy_of[node] = add_node(maker, copy_of[nodes[node].caller],
						 code_for(maker, nodes[node].function),
						 nodes[node].inlined);
		}
		idmap_set(&maker->leaf_index, root_key(stack->comm, stack->truncated), node,
			  copy_of[node]);
		before = stack;
	}
	free(path.items);
}

static uint32_t line_for(struct maker *maker, const struct profile_sample *sample)
{
	const struct profile *profile = maker->profile;
	const struct profile_frame *frame;
	const struct profile_place *place;
	uint64_t key;

	if (!sample->site || span_of(profile, sample)->is_wait)
		return 0;
	frame = &profile->frames.items[profile->sites.items[sample->site].frame];
	place = &profile->places.items[frame->first_place];
	if (profile->nodes.items[sample->node].inlined)
		place += frame->place_count - 1;
	if (!place->line)
		return 0;
	key = (uint64_t)place->function << 32 | place->line;
	if (!idmap_get(&maker->line_index, key, (uintptr_t)place->source)) {
		*vector_add(&maker->lines) = *place;
		idmap_set(&maker->line_index, key, (uintptr_t)place->source, maker->lines.count);
	}
	return idmap_get(&maker->line_index, key, (uintptr_t)place->source);
}

static uint32_t wait_for(struct maker *maker, const struct profile_sample *sample)
{
	struct wait_site site;
	uint64_t key;

	if (!span_of(maker->profile, sample)->is_wait)
		return 0;
	site = waits_site_of(maker->profile, maker->standings, sample->node);
	key = (uint64_t)site.own << 32 | site.call;
	if (!idmap_get(&maker->wait_index, key, site.kind)) {
		*vector_add(&maker->waits) = site;
		idmap_set(&maker->wait_index, key, site.kind, maker->waits.count);
	}
	return idmap_get(&maker->wait_index, key, site.kind);
}

static uint32_t stack_for(struct maker *maker, const struct profile_sample *sample)
{
	uint64_t root =
		root_key(maker->profile->threads.items[sample->thread].comm, sample->truncated);
	uint64_t site = (uint64_t)sample->site << 32 | sample->node;
	uint64_t known = idmap_get(&maker->site_index, root, site);
	struct page_stack stack;

	if (known)
		return known - 1;
	stack.node = idmap_get(&maker->leaf_index, root, sample->node);
	stack.line = line_for(maker, sample);
	known = idmap_get(&maker->stack_index, stack.node, stack.line);
	if (!known) {
		stack.wait = wait_for(maker, sample);
		*vector_add(&maker->stacks) = stack;
		known = maker->stacks.count;
		idmap_set(&maker->stack_index, stack.node, stack.line, known);
	}
	idmap_set(&maker->site_index, root, site, known);
	return known - 1;
}

static void make_samples(struct maker *maker, const struct tracks *tracks)
{
	const struct profile *profile = maker->profile;
	bool weighs_time = !strcmp(maker->selection->unit, "ns");
	uint64_t origin = tracks->first_run->facts.wall_time, last_weight = 0;
	int64_t last_start = 0;

	vector_for_each(track, &tracks->list) {
		vector_for_each(pick, &track->picks) {
			const struct profile_sample *sample = &profile->samples.items[*pick];
			const struct profile_span *span = span_of(profile, sample);
			/* Only a weight that is a duration can be spread over one. */
			uint64_t length = weighs_time ? span->duration : 0;
			int64_t start = (int64_t)(sample->time - length - origin) / NS_PER_US;
			uint64_t weight = selection_weight(maker->selection, sample);

			varint_add(&maker->samples, (track - tracks->list.items) << 2 |
							    span->is_wait << 1 | (length ? 1 : 0));
			if (length)
				varint_add(&maker->samples, length / NS_PER_US);
			varint_add(&maker->samples, zigzag(start - last_start));
			varint_add(&maker->samples, zigzag(weight - last_weight));
			varint_add(&maker->samples, stack_for(maker, sample));
			last_start = start;
			last_weight = weight;
		}
	}
}

static void put_file(struct json *json, const char *name, const char *kind)
{
	json_object(json, NULL);
	html_put_safe(json, "name", name);
	json_string(json, "kind", kind);
	json_object_end(json);
}

static int compare_names(const void *left, const void *right)
{
	const struct page_function *a = *(struct page_function *const *)left;
	const struct page_function *b = *(struct page_function *const *)right;

	return strcasecmp(a->name, b->name) ?: (a > b) - (a < b);
}

static void put_functions(struct json *json, struct maker *maker)
{
	size_t count = maker->functions.count;
	AUTO_FREE struct page_function **sorted = xcalloc(count, sizeof(struct page_function *));

	json_array(json, "files");
	vector_for_each(file, &maker->profile->files)
		put_file(json, file->name, profile_kind_name(file->kind));
	put_file(json, "", "comm");
	put_file(json, "", "truncated");
	json_array_end(json);

	for (size_t i = 0; i < count; i++)
		sorted[i] = &maker->functions.items[i];
	/* The root's stays first. */
	qsort(sorted + 1, count - 1, sizeof(struct page_function *), compare_names);
	json_array(json, "functions");
	for (size_t i = 0; i < count; i++) {
		sorted[i]->order = i;
		json_array(json, NULL);
		html_put_safe(json, NULL, sorted[i]->name);
		json_uint(json, NULL, sorted[i]->file);
		json_array_end(json);
	}
	json_array_end(json);
}

static void put_waits(struct json *json, struct maker *maker)
{
	json_array(json, "waits");
	vector_for_each(site, &maker->waits) {
		const uint32_t functions[] = { site->own, site->call, site->kind };

		json_array(json, NULL);
		for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
			uint32_t code = functions[i] == NO_FUNCTION ? 0 :
								      code_for(maker, functions[i]);

			json_uint(json, NULL, maker->functions.items[code].order);
		}
		json_array_end(json);
	}
	json_array_end(json);
}

static void put_threads(struct json *json, const struct maker *maker, const struct tracks *tracks)
{
	json_array(json, "threads");
	vector_for_each(track, &tracks->list) {
		const struct profile_thread *thread = track->thread;
		const char *host = maker->profile->runs.items[thread->run].facts.host;
		AUTO_FREE char *rank = xasprintf("rank %u, ", thread->rank);
		AUTO_FREE char *tid = profile_id_text(thread->tid, thread->task);
		AUTO_FREE char *id =
			xasprintf("%s%s%s%s", thread->rank == PROFILE_NO_RANK ? "" : rank, tid,
				  tracks->hosts > 1 ? " on " : "", tracks->hosts > 1 ? host : "");
		AUTO_FREE char *pid = profile_id_text(thread->pid, thread->process);

		json_object(json, NULL);
		html_put_safe(json, "name", thread->comm);
		html_put_safe(json, "id", id);
		json_string(json, "process", track->process);
		json_string(json, "pid", pid);
		json_object_end(json);
	}
	json_array_end(json);
}

static int compare_lines(const void *left, const void *right)
{
	const struct profile_place *a = left, *b = right;

	return strcmp(a->source, b->source) ?: (a->line > b->line) - (a->line < b->line);
}

static void put_text(struct json *json, const struct source_file *file, uint32_t line)
{
	AUTO_FREE char *text = source_text(file, line), *key = xasprintf("%u", line);
	AUTO_FREE char *safe = text_safe(text ?: ""),
		       *shown = text_shorten(safe, MOST_TEXT_COLUMNS);

	if (text)
		json_string(json, key, shown);
}

/* The text is that of each line with samples, and of its neighbours. */
static void put_sources(struct json *json, struct maker *maker, struct source_files *sources)
{
	AUTO_FREE struct profile_place *sorted = xcalloc(maker->lines.count, sizeof(*sorted));
	const struct profile_place *end = sorted + maker->lines.count;
	struct idmap index CLEANUP(idmap_clear) = {};

	for (size_t i = 0; i < maker->lines.count; i++)
		sorted[i] = maker->lines.items[i];
	qsort(sorted, maker->lines.count, sizeof(*sorted), compare_lines);
	json_array(json, "sources");
	for (const struct profile_place *place = sorted; place < end;) {
		const char *path = place->source;

		idmap_set(&index, 0, (uintptr_t)path, index.count + 1);
		json_object(json, NULL);
		html_put_safe(json, "path", path);
		json_bool(json, "changed",
			  source_files_find(sources, path)->modified >
				  maker->profile->runs.items->facts.wall_time);
		json_object(json, "text");
		for (uint64_t line = 1; place < end && place->source == path; place++)
			for (line = MAX(line, place->line - 1); line <= place->line + 1ULL; line++)
				put_text(json, source_files_find(sources, path), line);
		json_object_end(json);
		json_object_end(json);
	}
	json_array_end(json);

	json_array(json, "lines");
	vector_for_each(place, &maker->lines) {
		uint32_t function = code_for(maker, place->function);

		json_array(json, NULL);
		json_uint(json, NULL, maker->functions.items[function].order);
		json_uint(json, NULL, idmap_get(&index, 0, (uintptr_t)place->source) - 1);
		json_uint(json, NULL, place->line);
		json_array_end(json);
	}
	json_array_end(json);
}

static void put_tree(byte_list *numbers, struct maker *maker)
{
	struct page_node *nodes = maker->nodes.items;
	AUTO_FREE uint32_t *in_order = xcalloc(maker->nodes.count, sizeof(*in_order));

	for (size_t i = maker->nodes.count - 1; i; i--)
		nodes[nodes[i].parent].size += nodes[i].size;
	/* Each takes the last of the places that are left under its parent. */
	for (size_t i = 1; i < maker->nodes.count; i++) {
		struct page_node *parent = &nodes[nodes[i].parent];

		parent->size -= nodes[i].size;
		nodes[i].order = parent->order + parent->size;
		in_order[nodes[i].order] = i;
	}
	for (size_t at = 1; at < maker->nodes.count; at++) {
		const struct page_node *node = &nodes[in_order[at]];

		varint_add(numbers, at - nodes[node->parent].order);
		varint_add(numbers,
			   maker->functions.items[node->function].order << 1 | node->inlined);
	}
	vector_for_each(stack, &maker->stacks) {
		varint_add(numbers, nodes[stack->node].order);
		varint_add(numbers, stack->line);
		varint_add(numbers, stack->wait);
	}
}

static void release(struct maker *maker)
{
	free(maker->functions.items);
	free(maker->nodes.items);
	free(maker->stacks.items);
	free(maker->lines.items);
	free(maker->waits.items);
	free(maker->standings);
	free(maker->samples.items);
	idmap_clear(&maker->function_index);
	idmap_clear(&maker->leaf_index);
	idmap_clear(&maker->site_index);
	idmap_clear(&maker->stack_index);
	idmap_clear(&maker->line_index);
	idmap_clear(&maker->wait_index);
}

void html_data(struct json *json, byte_list *numbers, const struct selection *selection,
	       const struct tracks *tracks, struct source_files *sources)
{
	struct maker maker CLEANUP(release) = { selection, selection->profile };

	maker.standings = xcalloc(maker.profile->functions.count + 1, 1);
	make_tree(&maker);
	make_samples(&maker, tracks);
	put_functions(json, &maker);
	put_waits(json, &maker);
	put_threads(json, &maker, tracks);
	put_sources(json, &maker, sources);
	json_uint(json, "duration",
		  (tracks->end - tracks->first_run->facts.wall_time) / NS_PER_US + 1);
	json_uint(json, "nodes", maker.nodes.count);
	json_uint(json, "stacks", maker.stacks.count);
	json_uint(json, "samples", selection->picks.count);
	put_tree(numbers, &maker);
	if (maker.samples.count)
		memcpy(vector_extend(numbers, maker.samples.count), maker.samples.items,
		       maker.samples.count);
}
