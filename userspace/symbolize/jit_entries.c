// SPDX-License-Identifier: GPL-2.0-only
#include "symbolize/jit_entries.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "base/memory.h"

#define MAX_NAME 1024
/* Beyond these, the oldest entries go. */
#define MAX_MEMORY (16 << 20)
#define MAX_REPLACED_MEMORY (2 << 20)
#define TREE_NODE_COST 48

/* An entry, or a part of one. Those in the tree never overlap. */
struct piece {
	uint64_t start;
	uint64_t end;
	uint64_t function_start;
	struct jit_listing listing;
	bool replaces; /* at some of its addresses */
	TAILQ_ENTRY(piece) by_age;
	char name[];
};

struct pieces {
	TAILQ_HEAD(piece_list, piece) list; /* the oldest first */
	size_t memory;
};

struct jit_entries {
	void *tree;
	struct pieces current;
	struct pieces replaced; /* in the order in which they were */
	bool has_forgotten; /* some of those */
};

struct jit_entries *jit_entries_create(void)
{
	struct jit_entries *entries = xcalloc(1, sizeof(*entries));

	TAILQ_INIT(&entries->current.list);
	TAILQ_INIT(&entries->replaced.list);
	return entries;
}

void jit_entries_destroy(struct jit_entries *entries)
{
	if (!entries)
		return;
	tdestroy(entries->tree, free);
	for (struct piece *piece = TAILQ_FIRST(&entries->replaced.list), *next; piece;
	     piece = next) {
		next = TAILQ_NEXT(piece, by_age);
		free(piece);
	}
	free(entries);
}

/* Pieces that overlap compare equal, which makes the tree find them. */
static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static struct piece *find_overlap(const struct jit_entries *entries, uint64_t start, uint64_t end)
{
	struct piece key = { .start = start, .end = end };
	struct piece **found = tfind(&key, &entries->tree, compare_pieces);

	return found ? *found : NULL;
}

static size_t cost_of(const struct piece *piece)
{
	return sizeof(*piece) + strlen(piece->name) + TREE_NODE_COST;
}

/* Appends a piece that is like @model, but for its addresses and its name. */
static struct piece *append(struct pieces *pieces, const struct piece *model, uint64_t start,
			    uint64_t end, const char *name)
{
	size_t length = strnlen(name, MAX_NAME);
	struct piece *piece = xcalloc(1, sizeof(*piece) + length + 1);

	*piece = *model;
	piece->start = start;
	piece->end = end;
	memcpy(piece->name, name, length);
	piece->name[length] = '\0';
	TAILQ_INSERT_TAIL(&pieces->list, piece, by_age);
	pieces->memory += cost_of(piece);
	return piece;
}

static void discard(struct pieces *pieces, struct piece *piece)
{
	TAILQ_REMOVE(&pieces->list, piece, by_age);
	pieces->memory -= cost_of(piece);
	free(piece);
}

static void remove_current(struct jit_entries *entries, struct piece *piece)
{
	tdelete(piece, &entries->tree, compare_pieces);
	discard(&entries->current, piece);
}

/* Moves what lies in the range to the replaced pieces. Returns whether there was any. */
static bool clear_range(struct jit_entries *entries, uint64_t start, uint64_t end)
{
	bool was_used = false;
	struct piece *old;

	while ((old = find_overlap(entries, start, end))) {
		uint64_t old_end = old->end;

		was_used = true;
		append(&entries->replaced, old, MAX(old->start, start), MIN(old_end, end),
		       old->name);
		if (old->start < start) {
			old->end = start;
			if (old_end > end)
				tsearch(append(&entries->current, old, end, old_end, old->name),
					&entries->tree, compare_pieces);
		} else if (old_end > end) {
			old->start = end;
		} else {
			remove_current(entries, old);
		}
	}
	return was_used;
}

static void bound_memory(struct jit_entries *entries)
{
	while (entries->current.memory > MAX_MEMORY)
		remove_current(entries, TAILQ_FIRST(&entries->current.list));
	while (entries->replaced.memory > MAX_REPLACED_MEMORY) {
		discard(&entries->replaced, TAILQ_FIRST(&entries->replaced.list));
		entries->has_forgotten = true;
	}
}

bool jit_entries_add(struct jit_entries *entries, uint64_t start, uint64_t end, const char *name,
		     struct jit_listing listing)
{
	const struct piece *known = find_overlap(entries, start, end);
	struct piece model = { .function_start = start, .listing = listing };

	if (known && known->function_start == start && known->start == start && known->end == end &&
	    !strncmp(known->name, name, MAX_NAME))
		return false;
	bound_memory(entries);
	model.replaces = clear_range(entries, start, end);
	tsearch(append(&entries->current, &model, start, end, name), &entries->tree,
		compare_pieces);
	return model.replaces;
}

void jit_entries_retract(struct jit_entries *entries, uint64_t start)
{
	struct piece *piece = find_overlap(entries, start, start + 1);

	if (piece && !piece->replaces)
		remove_current(entries, piece);
}

/* The piece that had @address last, among the replaced ones before @later, or among all of them. */
static const struct piece *find_replaced(const struct jit_entries *entries,
					 const struct piece *later, uint64_t address)
{
	const struct piece *piece = later ? TAILQ_PREV(later, piece_list, by_age) :
					    TAILQ_LAST(&entries->replaced.list, piece_list);

	while (piece && (address < piece->start || address >= piece->end))
		piece = TAILQ_PREV(piece, piece_list, by_age);
	return piece;
}

static struct jit_name name_of(const struct piece *piece, struct period period, bool is_first)
{
	return (struct jit_name){ piece->name, piece->function_start, period, piece->listing,
				  is_first };
}

struct jit_name jit_entries_find(const struct jit_entries *entries, uint64_t address, uint64_t time)
{
	const struct piece *piece = find_overlap(entries, address, address + 1), *older = NULL;
	struct period period = ALL_TIME;
	uint32_t next_batch = 0;

	if (!piece)
		return (struct jit_name){ .period = period };
	for (;; piece = older) {
		/* Written together with its successor, an entry has no time of its own. */
		bool has_time = piece->listing.batch != next_batch;

		if (!piece->replaces && has_time)
			return name_of(piece, period, true);
		period_split(&period, piece->listing.by, time);
		if (time >= piece->listing.by)
			return name_of(piece, period, false);
		older = piece->replaces ? find_replaced(entries, older, address) : NULL;
		if (!older && has_time && !entries->has_forgotten)
			return name_of(piece, period, true);
		period_split(&period, piece->listing.after, time);
		if (!older || time >= piece->listing.after)
			return (struct jit_name){ .period = period, .is_contested = true };
		next_batch = piece->listing.batch;
	}
}
