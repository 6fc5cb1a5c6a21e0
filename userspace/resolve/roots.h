/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells whether a stack that nobody walked by call-frame information reaches its root. */
#ifndef RESOLVE_ROOTS_H
#define RESOLVE_ROOTS_H

#include "resolve/stacks.h"

#define ROOT_BITS 10

struct known_root {
	uint64_t address;
	uint64_t map_version; /* 0 in a free slot */
	bool is_root;
};

/* Empty when zeroed. */
struct roots {
	struct known_root known[1 << ROOT_BITS];
};

/* Whether the owner's outermost user frame is entry code. NULL if stacks->awaited is needed. */
const struct known_root *roots_find(struct roots *roots, struct stacks *stacks,
				    struct stack_owner owner);

#endif
