// SPDX-License-Identifier: GPL-2.0-only
#include "symbolize/kernel_history.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"

/* With so many more pieces, those go that have been gone for longer than a sample can wait. */
#define TIDY_STEP 4096
#define KEPT_NS (10 * NS_PER_SECOND)

/* The last piece before @before, or of all, that has an address from @low up to @high. */
static struct generated_code *last_overlap(const struct kernel_history *history,
					   const struct generated_code *before, uint64_t low,
					   uint64_t high)
{
	struct generated_code *pieces = history->pieces.items;
	const struct generated_code *last =
		before ? NULL : vector_floor(&history->pieces, start, high - 1);
	size_t count = before ? before - pieces : last ? last + 1 - pieces : 0;

	while (count-- && pieces[count].start + history->largest > low)
		if (pieces[count].start + pieces[count].size > low)
			return &pieces[count];
	return NULL;
}

void kernel_history_release(struct kernel_history *history)
{
	vector_for_each(piece, &history->pieces)
		free(piece->name);
	free(history->pieces.items);
}

static void tidy(struct kernel_history *history, uint64_t now)
{
	size_t kept = 0;

	if (history->pieces.count < history->tidied_count + TIDY_STEP)
		return;
	vector_for_each(piece, &history->pieces) {
		if (piece->life.until < now - MIN(now, KEPT_NS))
			free(piece->name);
		else
			history->pieces.items[kept++] = *piece;
	}
	history->pieces.count = kept;
	history->tidied_count = kept;
}

static void insert(struct kernel_history *history, struct generated_code code, struct period life)
{
	const struct generated_code *before = vector_floor(&history->pieces, start, code.start);
	size_t at = before ? before + 1 - history->pieces.items : 0;
	struct generated_code *pieces;

	/* A program that is interpreted has no code of its own. */
	if (!code.size)
		return;
	vector_add(&history->pieces);
	pieces = history->pieces.items;
	memmove(pieces + at + 1, pieces + at, (history->pieces.count - 1 - at) * sizeof(*pieces));
	pieces[at] = code;
	pieces[at].life = life;
	pieces[at].name = xstrdup(code.name);
	history->largest = MAX(history->largest, code.size);
}

/* Ends the lives that @code overlaps. Returns whether there were any. */
static bool end_lives(struct kernel_history *history, struct generated_code code, uint64_t time)
{
	bool was_known = false;

	for (struct generated_code *piece = NULL;
	     (piece = last_overlap(history, piece, code.start, code.start + code.size));) {
		if (piece->life.until != FOR_EVER)
			continue;
		piece->life.until = time - 1;
		was_known = true;
	}
	return was_known;
}

void kernel_history_load(struct kernel_history *history, struct generated_code code, uint64_t time)
{
	tidy(history, time);
	end_lives(history, code, time);
	insert(history, code, (struct period){ time, FOR_EVER });
}

void kernel_history_unload(struct kernel_history *history, struct generated_code code,
			   uint64_t time)
{
	if (!end_lives(history, code, time) && time > history->known_since)
		insert(history, code, (struct period){ history->known_since, time - 1 });
}

void kernel_history_add_present(struct kernel_history *history, struct generated_code code)
{
	for (struct generated_code *piece = NULL;
	     (piece = last_overlap(history, piece, code.start, code.start + code.size));) {
		if (piece->life.until >= history->known_since)
			return;
	}
	insert(history, code, (struct period){ history->known_since, FOR_EVER });
}

void kernel_history_miss(struct kernel_history *history, struct period gap)
{
	vector_for_each(piece, &history->pieces)
		piece->life.until = MIN(piece->life.until, gap.from);
	history->known_since = gap.until;
}

static struct kernel_symbol symbol_of(const struct generated_code *piece)
{
	return (struct kernel_symbol){ piece->start, piece->name, piece->module };
}

bool kernel_history_find_at(const struct kernel_history *history, uint64_t address, uint64_t time,
			    struct kernel_symbol *found, struct period *period)
{
	bool was_used = false;

	for (struct generated_code *piece = NULL;
	     (piece = last_overlap(history, piece, address, address + 1));) {
		was_used = true;
		period_split(period, piece->life.from, time);
		if (piece->life.until != FOR_EVER)
			period_split(period, piece->life.until + 1, time);
		if (period_has(piece->life, time))
			*found = symbol_of(piece);
	}
	return was_used;
}

bool kernel_history_find_sole(const struct kernel_history *history, uint64_t address,
			      struct kernel_symbol *found)
{
	const struct generated_code *sole = NULL;

	for (struct generated_code *piece = NULL;
	     (piece = last_overlap(history, piece, address, address + 1));) {
		if (sole && strcmp(sole->name, piece->name) != 0)
			return true;
		sole = piece;
	}
	if (sole && sole->life.until == FOR_EVER)
		*found = symbol_of(sole);
	return sole;
}
