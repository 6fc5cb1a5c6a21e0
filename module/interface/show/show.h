/* SPDX-License-Identifier: GPL-2.0-only */
/* A script's maps as text, for a session that has no tool to format them. All of it sleeps. */
#ifndef KS_INTERFACE_SHOW_SHOW_H
#define KS_INTERFACE_SHOW_SHOW_H

#include <linux/seq_file.h>

#include "event/script.h"

/* The rows of all maps at one time, in the order of showing. */
struct ks_listing {
	struct ks_script *script;
	bool folded;
	u32 map_count;
	u32 maps_with_rows;
	u32 map; /* of the row that is being shown */
	/* Those that the rows refer to: the script's, or when folded their functions alone. */
	const struct ks_stacks *stacks;
	struct ks_stacks functions;
	u64 *frames;
	char *symbol;
	struct ks_rows rows[];
};

struct ks_listing *ks_listing_create(struct ks_script *script, bool folded);
void ks_listing_destroy(struct ks_listing *listing);

/* A seq_file whose private data is a listing. */
extern const struct seq_operations ks_listing_operations;

/* The rest is for this folder. */

/* Fills listing->frames, from the leaf, and returns their number. */
u32 ks_listing_frames(struct ks_listing *listing, const struct ks_stack *stack);
/* Puts the name of a kernel function in @name, and returns how far @address is into it. */
u64 ks_name_function(char *name, u64 address);

void ks_show_parts(struct seq_file *out, const struct ksonde_part *parts, const u64 *words,
		   u32 count);
/* Each item ends with a semicolon. */
void ks_show_folded_parts(struct seq_file *out, const struct ksonde_part *parts, const u64 *words);

static inline u64 ks_average(const struct ksonde_map *map, const u64 *stats)
{
	if (!stats[0])
		return 0;
	return map->flags & KSONDE_MAP_SIGNED ? (s64)stats[1] / (s64)stats[0] : stats[1] / stats[0];
}

#define ks_for_each_part(part, parts) \
	for (part = (parts); part < (parts) + KSONDE_MAX_PARTS && part->words; part++)

#endif
