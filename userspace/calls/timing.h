/* SPDX-License-Identifier: GPL-2.0-only */
/* Drives the session of calls. */
#ifndef CALLS_TIMING_H
#define CALLS_TIMING_H

#include "calls/calls.h"
#include "target/target.h"

struct calls_options {
	struct session_request session; /* but for the mode, the uses and the target's fields */
	/* A function loses its probe after this many calls, 0 for never, of less than this mean. */
	uint64_t throttle_calls;
	uint64_t throttle_mean_ns;

	/* Once, when nothing more is likely to be refused and COMMAND is still held. */
	struct error *(*ready)(void *context);
	void (*notice)(void *context, const char *text);
	void *context;
};

/*
 * Fills the zeroed @calls, which borrows from @target and @events. The counters come first
 * in @events. The target is finished unless there is an error.
 */
struct error *calls_run(struct control *control, struct target *target, struct events *events,
			const struct calls_options *options, struct calls *calls) MUST_CHECK;

#endif
