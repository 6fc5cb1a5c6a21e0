/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Single-steps a program from its first instruction to its last, notes each call,
 * return and signal, and compares the walker's stack with that truth at every step.
 */
#ifndef LIB_WALK_STEP_WALK_H
#define LIB_WALK_STEP_WALK_H

#include <stdbool.h>

struct step_verdict {
	int status; /* of the program, as from wait() */
	unsigned long steps;
	unsigned long signals;
	unsigned long cut_short; /* right as far as they went */
	unsigned long wrong; /* these are logged */
};

/* Nine steps in ten are the dynamic loader's. Without @with_loader, it runs unwatched. */
struct step_verdict step_walk(const char *program, const char *argument, bool with_loader);

#endif
