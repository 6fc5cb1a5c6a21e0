// SPDX-License-Identifier: GPL-2.0-only
#include "resolve/jits.h"

#include <stdlib.h>

#include "base/clock.h"
#include "resolve/lineage.h"

/* Ancestors further back give no names. */
#define MAX_GENERATIONS 16

struct jit {
	struct jit_process process;
	struct jit_map *map;
	struct jit *parent; /* or NULL */
	uint32_t generation;
	uint32_t children;
	uint32_t spaces;
	uint32_t running_spaces;
	bool is_ancestor; /* it is followed only for its children's sake */
	bool is_closed;
	uint64_t changes; /* of its own map */
	uint64_t reviewed; /* the changes of all its maps, at the last review */
	struct given_names given;
};

/* An ancestor's end is not seen, so only other children may find it by its pid. */
static struct jit *find_by_pid(const struct jits *jits, pid_t pid, bool is_ancestor)
{
	return (struct jit *)idmap_get(&jits->by_pid, is_ancestor, pid);
}

static void unlist(struct jits *jits, const struct jit *jit)
{
	if (find_by_pid(jits, jit->process.pid, jit->is_ancestor) == jit)
		idmap_remove(&jits->by_pid, jit->is_ancestor, jit->process.pid);
}

static void refresh(struct jits *jits, struct jit *jit)
{
	if (!jit_map_refresh(jit->map))
		return;
	jit->changes++;
	jits->is_busy |= jit_map_is_busy(jit->map, clock_ns(CLOCK_MONOTONIC));
}

static struct jit *create(struct jits *jits, struct jit_process process, struct jit *parent,
			  bool is_ancestor)
{
	struct jit *jit = xmalloc(sizeof(*jit));

	process.is_over = !jits->live;
	*jit = (struct jit){ process, jit_map_create(process), .is_ancestor = is_ancestor };
	if (parent && parent->generation < MAX_GENERATIONS) {
		jit->parent = parent;
		jit->generation = parent->generation + 1;
		parent->children++;
	}
	*vector_add(&jits->all) = jit;
	idmap_set(&jits->by_pid, is_ancestor, process.pid, (uintptr_t)jit);
	refresh(jits, jit);
	return jit;
}

static void destroy(struct jits *jits, struct jit *jit)
{
	unlist(jits, jit);
	if (jit->parent)
		jit->parent->children--;
	reviser_forget(jits->reviser, &jit->given);
	jit_map_destroy(jit->map);
	free(jit);
}

void jits_release(struct jits *jits)
{
	while (jits->all.count)
		destroy(jits, jits->all.items[--jits->all.count]);
	free(jits->all.items);
	idmap_clear(&jits->by_pid);
}

/* The parent of a process that was forked before the run, or NULL. */
static struct jit *find_ancestors(struct jits *jits, pid_t pid)
{
	struct jit_process line[MAX_GENERATIONS];
	struct jit *ancestor = NULL;
	size_t count = 0;

	while (!ancestor && count < MAX_GENERATIONS && lineage_find_parent(pid, &line[count])) {
		pid = line[count].pid;
		ancestor = find_by_pid(jits, pid, true);
		count += !ancestor;
	}
	while (count)
		ancestor = create(jits, line[--count], ancestor, true);
	return ancestor;
}

struct jit *jits_get(struct jits *jits, struct jit_process process, struct jit *parent)
{
	struct jit *jit = find_by_pid(jits, process.pid, false);

	/* When the module reads a process's mappings again, they make a new space. */
	if (!jit || parent || !process.started || jit->process.started != process.started) {
		if (!parent && jits->live)
			parent = find_ancestors(jits, process.pid);
		jit = create(jits, process, parent, false);
	}
	jit->spaces++;
	jit->running_spaces++;
	return jit;
}

void jit_end(struct jits *jits, struct jit *jit)
{
	if (!--jit->running_spaces)
		unlist(jits, jit);
}

void jit_put(struct jit *jit)
{
	jit->spaces--;
}

/* What the parent wrote after the fork is not the child's, unless all of its map came late. */
static struct jit_name inherit(struct jit_name name, uint64_t forked)
{
	if (name.is_first && name.listing.batch > 1 && name.listing.after >= forked)
		name = (struct jit_name){};
	name.period = ALL_TIME;
	return name;
}

/* A process's first entry for an address replaces what it inherited there. */
static struct jit_name choose(struct jit_name own, struct jit_name inherited, uint64_t time)
{
	if (!own.function)
		return own.is_contested ? own : inherited;
	if (!own.is_first || (!inherited.function && !inherited.is_contested) ||
	    name_hash(own.function) == name_hash(inherited.function))
		return own;
	period_split(&own.period, own.listing.by, time);
	if (time >= own.listing.by)
		return own;
	period_split(&own.period, own.listing.after, time);
	if (time >= own.listing.after)
		inherited = (struct jit_name){ .is_contested = true };
	inherited.period = own.period;
	return inherited;
}

struct jit_name jit_find(const struct jit *jit, uint64_t address, uint64_t time)
{
	const struct jit *line[MAX_GENERATIONS + 1];
	struct jit_name name = { .period = ALL_TIME };
	size_t count = 0;

	for (; jit; jit = jit->parent)
		line[count++] = jit;
	while (count--) {
		uint64_t when = count ? line[count - 1]->process.started : time;

		name = choose(jit_map_find(line[count]->map, address, when), name, when);
		if (count)
			name = inherit(name, when);
	}
	return name;
}

uint64_t jit_tag(struct jits *jits, struct jit *jit, uint64_t address, uint64_t time,
		 const struct jit_name *name)
{
	if (!jits->live || name->is_contested)
		return 0;
	return reviser_tag(jits->reviser, &jit->given, address, time, name->function);
}

static uint64_t changes_of(const struct jit *jit)
{
	uint64_t changes = 0;

	for (; jit; jit = jit->parent)
		changes += jit->changes;
	return changes;
}

uint64_t jit_catch_up(struct jits *jits, struct jit *jit, uint64_t time)
{
	if (!jit_map_is_read_at(jit->map, time))
		refresh(jits, jit);
	for (struct jit *child = jit; child->parent; child = child->parent)
		if (!jit_map_is_read_at(child->parent->map, child->process.started))
			refresh(jits, child->parent);
	return changes_of(jit);
}

struct review {
	const struct jit *jit;
	bool doubts_names; /* a frame's samples may be from after its code was replaced */
};

static bool judge(void *context, const struct given_name *given, struct sink_revision *revision)
{
	const struct review *review = context;
	struct jit_name name;

	if (given->hash) {
		if (!review->doubts_names)
			return false;
		name = jit_find(review->jit, given->address, FOR_EVER);
		return name.function && (name_hash(name.function) != given->hash ||
					 (!name.is_first && name.listing.after > given->time));
	}
	name = jit_find(review->jit, given->address, given->time);
	if (!name.function)
		return name.is_contested;
	/* Its samples may reach into the time of the next entry. */
	if (name.period.until == FOR_EVER || !review->doubts_names) {
		revision->function = name.function;
		revision->function_start = name.start;
	}
	return true;
}

static void review(struct jits *jits, struct jit *jit)
{
	struct review review = { jit, jits->reviser->sink->counts_by_address ||
					      jit_map_is_snapshot(jit->map) };

	if (jit->reviewed == changes_of(jit))
		return;
	jit->reviewed = changes_of(jit);
	if (review.doubts_names || jit->given.unnamed)
		reviser_review(jits->reviser, &jit->given, judge, &review);
}

/* A parent's map may be written at its exit, long after a child's. */
static bool may_gain_names(const struct jit *jit)
{
	for (const struct jit *ancestor = jit->parent; ancestor; ancestor = ancestor->parent)
		if (!ancestor->is_closed)
			return jit->given.unnamed;
	return false;
}

void jits_refresh(struct jits *jits)
{
	vector_for_each(jit, &jits->all) {
		refresh(jits, *jit);
		review(jits, *jit);
	}
}

void jits_tidy(struct jits *jits)
{
	size_t kept = 0;

	vector_for_each(entry, &jits->all) {
		struct jit *jit = *entry;

		if (!jit->spaces && !jit->is_ancestor) {
			jit_map_close(jit->map);
			jit->is_closed = true;
		}
		if (jit->spaces || jit->children || may_gain_names(jit))
			jits->all.items[kept++] = jit;
		else
			destroy(jits, jit);
	}
	jits->all.count = kept;
}

bool jits_watch(struct jits *jits)
{
	uint64_t now;

	if (!jits->is_busy)
		return false;
	now = clock_ns(CLOCK_MONOTONIC);
	jits->is_busy = false;
	vector_for_each(jit, &jits->all) {
		if (!jit_map_is_busy((*jit)->map, now))
			continue;
		jits->is_busy = true;
		refresh(jits, *jit);
	}
	return jits->is_busy;
}
