/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A session of a random mode, with random sources and settings. The module may refuse any step.
 * Whatever happens, its records must be whole and its accounts must balance.
 */
#ifndef LIB_GUEST_TRIAL_H
#define LIB_GUEST_TRIAL_H

#include <sys/types.h>

#include "lib/guest/bare.h"

struct trial_plan {
	pid_t storm;
	/* Then it is of this mode, has the least of everything and one source of every kind. */
	bool small;
	enum ksonde_mode mode;
	const char *kernel_function; /* if given, every kind of kernel probe goes on it too */
	const char *program; /* the same for uprobes on its entry point */
};

struct trial {
	struct trial_plan plan;
	struct bare bare; /* its id is 0 if it was refused */
	struct session_request request;
	uint32_t sources;
	uint64_t samples;
};

/* Compiles the script that trials use, so that they themselves only talk to the module. */
void trial_prepare(void);
struct trial trial_begin(struct trial_plan plan);
/* A few random things that an owner may do to a running session. */
void trial_poke(struct trial *trial);
/* Stops it and checks it, or just drops it. Returns the hits that it checked. */
uint64_t trial_end(struct trial *trial);
/* All three. */
uint64_t trial_perform(struct trial_plan plan);

#endif
