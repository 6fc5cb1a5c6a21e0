/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The tree of all stacks that a recording's rings suggest, and the verdict on each join.
 * A join puts a ring under the calls that the thread's previous stack had above it.
 */
#ifndef STITCH_JOINS_H
#define STITCH_JOINS_H

#include "base/idmap.h"
#include "base/memory.h"

/* A path of frames from the outermost that is known. Path 0 is empty. */
struct path {
	uint32_t caller;
	uint32_t frame;
	uint32_t depth; /* its number of frames */
	uint32_t origin; /* its first frame's path */
	uint32_t first_callee;
};

enum verdict {
	VERDICT_OPEN,
	VERDICT_ALONE, /* there was nothing to join */
	VERDICT_JOINED,
	VERDICT_UNPROVEN, /* no known stack agrees with the ring wherever they overlap */
	VERDICT_AMBIGUOUS, /* one under other callers does too */
};

struct join {
	uint32_t base; /* the path that ends in the ring's oldest call; 0 if the ring is empty */
	uint32_t top; /* the one that ends in its newest */
	uint16_t lbr_size; /* if the hardware's index placed the ring; else 0 */
	uint8_t verdict;
};

/* Paths and joins are numbered from 1. */
struct joins {
	VECTOR(struct path) paths;
	struct idmap later_callees;
	VECTOR(struct join) list;
	struct idmap numbers;
};

void joins_init(struct joins *joins);
void joins_release(struct joins *joins);

/* 0 if there is no such path. */
uint32_t joins_find_path(const struct joins *joins, uint32_t caller, uint32_t frame);
/* Both add what is new. */
uint32_t joins_path(struct joins *joins, uint32_t caller, uint32_t frame);
uint32_t joins_number(struct joins *joins, struct join join);

/* Gives each join its verdict, from all that was added. Frames are numbered below @frames. */
void joins_judge(struct joins *joins, uint32_t frames);

#endif
