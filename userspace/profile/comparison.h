/* SPDX-License-Identifier: GPL-2.0-only */
/* Two selections laid over each other: what changed, and whether sampling could explain it. */
#ifndef PROFILE_COMPARISON_H
#define PROFILE_COMPARISON_H

#include "profile/calltree.h"
#include "profile/functions.h"

enum side_index {
	BEFORE,
	AFTER,
	SIDES
};

struct comparison_options {
	bool relative; /* AFTER is scaled to the weight of BEFORE */
	bool by_total; /* a function costs what it calls too */
	bool needs_callers; /* for that, or because the selections pick stacks by function */
	/* If given, the sides' profiles, whose nodes are then freed as soon as they are merged. */
	struct profile *spent[SIDES];
};

struct change {
	struct cost costs[SIDES];
	/* In BEFORE's weights. */
	double amount;
	double noise; /* the most that sampling explains */
	uint32_t function; /* in the merged profile */
};

struct side {
	const struct selection *selection;
};

/* A node of the merged profile at which stacks end. */
struct leaf {
	uint32_t node;
	struct cost costs[SIDES];
};

struct comparison {
	struct comparison_options options;
	struct side sides[SIDES];
	/* Has one comm and no inlined frames, and its names lack what differs between builds. */
	struct profile *merged;
	VECTOR(struct leaf) leaves;
	struct selection sum; /* of both sides, over @merged: a stack for each leaf */
	double scale; /* of AFTER's weights */
	double deviations; /* that a function's change must exceed */
	struct change total;
	VECTOR(struct change) functions; /* the greatest change first */
};

/* Borrows both. */
struct error *comparison_make(const struct selection *before, const struct selection *after,
			      const struct comparison_options *options,
			      struct comparison *comparison) MUST_CHECK;
void comparison_release(struct comparison *comparison);

/* The change of each call in a tree of @sum, with all that it calls. Free them. */
struct change *comparison_of_calls(const struct comparison *comparison,
				   const struct calltree *tree);
const char *comparison_path(const struct comparison *comparison, enum side_index side);

bool change_is_real(const struct change *change);
/* Whether it is real, and a growth by more than @percent of BEFORE's whole weight. */
bool change_exceeds(const struct comparison *comparison, const struct change *change,
		    double percent);
/* "+1.20 ms" */
struct units_text change_amount(const struct comparison *comparison, const struct change *change);
/* "+4.2%", of BEFORE's whole weight. */
struct units_text change_share(const struct comparison *comparison, const struct change *change);
/* One side's amount, or its share if the comparison is relative. */
struct units_text change_side(const struct comparison *comparison, const struct change *change,
			      enum side_index side);
/* All of these in words. Safe text; free it. */
char *change_describe(const struct comparison *comparison, const struct change *change);

#endif
