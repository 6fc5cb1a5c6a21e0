/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The entries of one JIT map, and those that they replaced. A map has no times, so all that is
 * known of an entry is that it was written between two looks at the file.
 */
#ifndef SYMBOLIZE_JIT_ENTRIES_H
#define SYMBOLIZE_JIT_ENTRIES_H

#include "symbolize/period.h"

/* When an entry was written: later than @after, and no later than @by. */
struct jit_listing {
	uint64_t after;
	uint64_t by;
	uint32_t batch; /* the looks that found something new, from 1 */
};

struct jit_name {
	const char *function; /* or NULL; it lasts until the next entry is added */
	uint64_t start;
	struct period period; /* in which the answer is the same */
	struct jit_listing listing;
	bool is_first; /* the address had no entry before this one */
	bool is_contested; /* it has no name, as the time lies between two entries */
};

struct jit_entries;

struct jit_entries *jit_entries_create(void);
void jit_entries_destroy(struct jit_entries *entries);

/* Returns whether it replaced another entry. One that is there already changes nothing. */
bool jit_entries_add(struct jit_entries *entries, uint64_t start, uint64_t end, const char *name,
		     struct jit_listing listing);
/* Takes back the entry at @start, whose line was unfinished. */
void jit_entries_retract(struct jit_entries *entries, uint64_t start);
/* An address's first entry also holds before it was written, as some maps are written late. */
struct jit_name jit_entries_find(const struct jit_entries *entries, uint64_t address,
				 uint64_t time);

#endif
