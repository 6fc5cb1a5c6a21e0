// SPDX-License-Identifier: GPL-2.0-only
#include "stitch/joins.h"

#include <ksonde/records.h>
#include <stdlib.h>
#include <sys/param.h>

/* One equal call says nothing: any function that is called from two places gives that. */
#define LEAST_OVERLAP 2
/* A proof may rest on one that a later join gave, so they are sought again, this often at most. */
#define PROOF_ROUNDS 4
/* A call with more callers than this, or that is made in more paths, is ambiguous as it stands. */
#define MOST_RIVALS 64
#define MOST_NAMESAKES 4096

/* What the joins say about one path. */
struct evidence {
	uint32_t needed_depth; /* the least that proves some join of which it is the top */
	uint32_t proven_depth; /* of the nearest path, up to itself, in which a proven stack ends */
	uint32_t next_namesake; /* another that ends in the same frame */
	bool is_top;
	bool is_proven; /* a proven stack goes through it */
};

struct rivals {
	uint32_t first; /* in rival_list */
	uint32_t count;
};

struct court {
	struct joins *joins;
	struct evidence *evidence;
	uint32_t *namesakes; /* the first for each frame */
	struct idmap rivals_of; /* from a base and a ring size, to both fields */
	VECTOR(uint32_t) rival_list; /* from 1 */
};

void joins_init(struct joins *joins)
{
	*joins = (struct joins){};
	vector_add(&joins->paths);
	vector_add(&joins->list);
}

void joins_release(struct joins *joins)
{
	free(joins->paths.items);
	free(joins->list.items);
	idmap_clear(&joins->later_callees);
	idmap_clear(&joins->numbers);
}

/* Most paths have one callee, which needs no index. */
uint32_t joins_find_path(const struct joins *joins, uint32_t caller, uint32_t frame)
{
	uint32_t first = joins->paths.items[caller].first_callee;

	if (!first || joins->paths.items[first].frame == frame)
		return first;
	return idmap_get(&joins->later_callees, caller, frame);
}

uint32_t joins_path(struct joins *joins, uint32_t caller, uint32_t frame)
{
	uint32_t number = joins_find_path(joins, caller, frame);
	struct path *path, *above;

	if (number)
		return number;
	number = joins->paths.count;
	path = vector_add(&joins->paths);
	above = &joins->paths.items[caller];
	*path = (struct path){ caller, frame, above->depth + 1, above->origin ?: number };
	if (above->first_callee)
		idmap_set(&joins->later_callees, caller, frame, number);
	else
		above->first_callee = number;
	return number;
}

uint32_t joins_number(struct joins *joins, struct join join)
{
	uint64_t key = (uint64_t)join.base << 16 | join.lbr_size;
	uint32_t number = idmap_get(&joins->numbers, join.top, key);

	if (number)
		return number;
	idmap_set(&joins->numbers, join.top, key, joins->list.count);
	*vector_add(&joins->list) = join;
	return joins->list.count - 1;
}

static uint32_t depth_of(const struct court *court, uint32_t path)
{
	return court->joins->paths.items[path].depth;
}

/* How deep a proven stack must reach to overlap the ring enough; 0 if it needs none. */
static uint32_t needed_depth(const struct court *court, const struct join *join)
{
	uint32_t base_depth = depth_of(court, join->base);

	return base_depth > 1 ? base_depth + LEAST_OVERLAP - 1 : 0;
}

/* Either a proven stack ends within the ring, or the ring ends within one. */
static bool is_proven(const struct court *court, uint32_t top, uint32_t needed)
{
	const struct evidence *evidence = &court->evidence[top];

	return evidence->proven_depth >= needed ||
	       (evidence->is_proven && depth_of(court, top) >= needed);
}

/* A caller has a lower number than its callees. Returns whether anything was gained. */
static bool spread_proof(struct court *court)
{
	const struct path *paths = court->joins->paths.items;
	size_t count = court->joins->paths.count;
	bool gained = false;

	for (size_t at = 1; at < count; at++) {
		struct evidence *evidence = &court->evidence[at];

		if (evidence->proven_depth == paths[at].depth)
			continue;
		evidence->proven_depth = court->evidence[paths[at].caller].proven_depth;
		if (evidence->is_top && is_proven(court, at, evidence->needed_depth)) {
			evidence->proven_depth = paths[at].depth;
			evidence->is_proven = true;
			gained = true;
		}
	}
	for (size_t at = count - 1; at; at--)
		court->evidence[paths[at].caller].is_proven |= court->evidence[at].is_proven;
	return gained;
}

/* Whether the callers of two paths differ before either runs out. */
static bool callers_differ(const struct path *paths, uint32_t a, uint32_t b)
{
	while (a && b && paths[a].frame == paths[b].frame) {
		a = paths[a].caller;
		b = paths[b].caller;
	}
	return a && b;
}

/* Under one origin, the index tells apart two paths whose depths differ within the ring. */
static bool is_rival(const struct path *paths, const struct join *join, uint32_t other)
{
	const struct path *base = &paths[join->base];

	if (other == join->base || (join->lbr_size && paths[other].origin == base->origin &&
				    (paths[other].depth - base->depth) % join->lbr_size))
		return false;
	return callers_differ(paths, join->base, other);
}

/* The other places where the ring's oldest call was seen. */
static struct rivals rivals_of(struct court *court, const struct join *join)
{
	uint64_t known = idmap_get(&court->rivals_of, join->base, join->lbr_size);
	const struct path *paths = court->joins->paths.items;
	uint32_t other = court->namesakes[paths[join->base].frame];
	struct rivals rivals = { .first = court->rival_list.count };

	if (known)
		return (struct rivals){ known >> 32, (uint32_t)known };
	for (size_t seen = 0; other && rivals.count <= MOST_RIVALS; seen++) {
		if (seen == MOST_NAMESAKES) {
			rivals.count = MOST_RIVALS + 1;
		} else if (is_rival(paths, join, other)) {
			*vector_add(&court->rival_list) = other;
			rivals.count++;
		}
		other = court->evidence[other].next_namesake;
	}
	idmap_set(&court->rivals_of, join->base, join->lbr_size,
		  (uint64_t)rivals.first << 32 | rivals.count);
	return rivals;
}

/* Whether a stack through @path agrees with all that it has of @calls, newest first. */
static bool agrees(const struct court *court, uint32_t path, const uint32_t *calls, size_t count)
{
	for (size_t left = count; left; left--) {
		if (1 + count - left >= LEAST_OVERLAP && court->evidence[path].is_top)
			return true;
		path = joins_find_path(court->joins, path, calls[left - 1]);
		if (!path)
			return false;
	}
	return true;
}

static bool is_ambiguous(struct court *court, const struct join *join)
{
	const struct path *paths = court->joins->paths.items;
	struct rivals rivals = rivals_of(court, join);
	uint32_t calls[KSONDE_MAX_LBR];
	size_t count = 0;

	if (!rivals.count || rivals.count > MOST_RIVALS)
		return rivals.count;
	for (uint32_t at = join->top; at != join->base; at = paths[at].caller)
		calls[count++] = paths[at].frame;
	for (size_t i = 0; i < rivals.count; i++)
		if (agrees(court, court->rival_list.items[rivals.first + i], calls, count))
			return true;
	return false;
}

static enum verdict judge(struct court *court, const struct join *join)
{
	uint32_t needed = needed_depth(court, join);

	if (!needed)
		return VERDICT_ALONE;
	if (!is_proven(court, join->top, needed))
		return VERDICT_UNPROVEN;
	return is_ambiguous(court, join) ? VERDICT_AMBIGUOUS : VERDICT_JOINED;
}

static void gather_evidence(struct court *court)
{
	const struct joins *joins = court->joins;

	vector_for_each(join, &joins->list) {
		struct evidence *top = &court->evidence[join->top];
		uint32_t needed = needed_depth(court, join);

		top->needed_depth = top->is_top ? MIN(top->needed_depth, needed) : needed;
		top->is_top = true;
	}
	for (uint32_t at = 1; at < joins->paths.count; at++) {
		uint32_t *first = &court->namesakes[joins->paths.items[at].frame];

		court->evidence[at].next_namesake = *first;
		*first = at;
	}
	for (int round = 0; round < PROOF_ROUNDS && spread_proof(court);)
		round++;
}

void joins_judge(struct joins *joins, uint32_t frames)
{
	struct court court = {
		.joins = joins,
		.evidence = xcalloc(joins->paths.count, sizeof(*court.evidence)),
		.namesakes = xcalloc(frames, sizeof(*court.namesakes)),
	};

	vector_add(&court.rival_list);
	gather_evidence(&court);
	vector_for_each(join, &joins->list)
		join->verdict = judge(&court, join);
	free(court.evidence);
	free(court.namesakes);
	free(court.rival_list.items);
	idmap_clear(&court.rivals_of);
}
