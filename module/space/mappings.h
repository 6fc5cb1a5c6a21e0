/* SPDX-License-Identifier: GPL-2.0-only */
/* The executable ranges of an address space at one moment. Immutable, so forks share it. */
#ifndef KS_SPACE_MAPPINGS_H
#define KS_SPACE_MAPPINGS_H

#include "space/file.h"

#define KS_MAX_RANGES 4000

struct ks_range {
	u64 start;
	u64 end;
	u64 bias; /* address less file offset; 0 for anonymous code */
	struct ks_file *file;
};

/* Freed through RCU. */
struct ks_mappings {
	refcount_t references; /* changes with each fork and exit, so it has a line to itself */
	struct rcu_head rcu;
	u64 serial ____cacheline_aligned; /* unique and not 0, for the tags in rule caches */
	u64 runtimes; /* what handlers have found out: see ks_runtimes_in() */
	u32 generation;
	u32 count;
	struct ks_range ranges[]; /* sorted and disjoint */
};

/*
 * A copy of @old, which may be NULL, with @range laid over it. Does not sleep.
 * Anonymous code may come out wider than it went in. E2BIG: too many ranges.
 */
struct ks_mappings *ks_mappings_with(struct ks_files *files, const struct ks_mappings *old,
				     struct ks_range *range);
/* The code that @mm has now, under its mmap_lock; NULL if it has none. */
struct ks_mappings *ks_mappings_read(struct ks_files *files, struct mm_struct *mm);
void ks_mappings_put(struct ks_files *files, struct ks_mappings *mappings);

/* The caller puts the file. There is none if memory or the journal has run out. */
struct ks_range ks_range_of(struct ks_files *files, struct vm_area_struct *vma);

/* From any context. */
static inline const struct ks_range *ks_mappings_find(const struct ks_mappings *mappings,
						      u64 address)
{
	const struct ks_range *range = mappings->ranges;
	u32 left = mappings->count;

	while (left > 1) {
		u32 half = left / 2;

		if (range[half].start <= address)
			range += half;
		left -= half;
	}
	return address >= range->start && address < range->end ? range : NULL;
}

/* Whether laying @range over @mappings would change nothing. */
bool ks_mappings_has(const struct ks_mappings *mappings, const struct ks_range *range);

#endif
