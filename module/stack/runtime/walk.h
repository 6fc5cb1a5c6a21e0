/* SPDX-License-Identifier: GPL-2.0-only */
/* What the user walk asks of the runtimes that a process has loaded. */
#ifndef KS_STACK_RUNTIME_WALK_H
#define KS_STACK_RUNTIME_WALK_H

#include "stack/runtime/state.h"

/* NULL if the module can walk by it; else what is wrong. */
const char *ks_runtime_fault(const struct ksonde_runtime *runtime);

/* Once for each sample, after the caller has set its fields. */
void ks_walk_begin(struct ks_walk *walk, u64 now_ns);

static inline u32 ks_walk_cost(const struct ks_walk *walk)
{
	return walk->first_budget - walk->budget;
}

static inline bool ks_walk_was_long(const struct ks_walk *walk)
{
	return ks_walk_cost(walk) > KS_LEAST_BUDGET && walk->first_budget > KS_LEAST_BUDGET;
}

/* After a walk that was long. */
void ks_walk_end_long(struct ks_walk *walk, u64 now_ns);

/* Offers @frame to each runtime's step. That adds frames at *@frames, and this moves it on. */
int ks_walk_step(struct ks_walk *walk, struct ks_bare_frame *frame, u64 **frames, u64 *limit);
/*
 * Fills @runs, which has room for @most words, from the interpreter that @native is in. False if it
 * got no frame. The end of @runs then says whether there should have been some.
 */
bool ks_walk_list(struct ks_walk *walk, const struct ksonde_native_stack *native,
		  struct ksonde_runs *runs, u32 most);

#endif
