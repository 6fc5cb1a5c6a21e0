/* SPDX-License-Identifier: GPL-2.0-only */
/* Runs a compiled script in the module, from BEGIN to the printing of its maps. */
#ifndef TRACE_TRACER_H
#define TRACE_TRACER_H

#include "collect/collector.h"
#include "trace/printer.h"

/* All pointers are borrowed. */
struct tracer_options {
	const struct script *script;
	struct events *events;
	struct target *target;
	uint32_t buffer_size; /* 0 for what suits the script */
	uint32_t max_overhead;
	enum trace_format format;
	bool shows_native;
	bool ignores_runtimes;
	FILE *aside;

	void (*notice)(void *context, const char *text);
	void (*attached)(void *context, size_t probes); /* from now on, no hit is missed */
	void *context;
};

struct tracer_outcome {
	bool has_exited; /* by exit() */
	int exit_status;
	bool cut_short; /* by the guard, or by someone else's STOP */
};

struct tracer;

/* Creates the session with its script and probes, none of which fire yet. */
struct error *tracer_create(const struct tracer_options *options,
			    struct tracer **tracer) MUST_CHECK;
void tracer_destroy(struct tracer *tracer);
DEFINE_CLEANUP(tracer_destroy, struct tracer)

/* One of these, once. @name is the file's, for messages. */
struct error *tracer_run(struct tracer *tracer, FILE *file, const char *name,
			 struct tracer_outcome *outcome) MUST_CHECK;
/* Starts the session and leaves it to the module. */
struct error *tracer_detach(struct tracer *tracer, uint32_t *session) MUST_CHECK;

#endif
