/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of ksonde record that --rotate, --keep and --last ask for. */
#ifndef CLI_RECORD_LONG_H
#define CLI_RECORD_LONG_H

#include <argp.h>

#include "collect/collector.h"
#include "recording/long_run.h"

/* An argp child whose input is a zeroed struct long_run_options. */
extern const struct argp record_long_argp;

/* Sets the path, or exits as wrong usage. */
void record_long_settle(struct long_run_options *options, const char *path);

static inline bool record_is_long(const struct long_run_options *options)
{
	return options->rotate_ns || options->last_ns;
}

/* Blocks SIGUSR2 for good, so that it kills no run of any kind. Call it first of all. */
void record_long_listen(void);
/* For each tick. */
struct error *record_long_attend(struct long_run *run, struct collector *collector,
				 const struct collector_summary *summary) MUST_CHECK;
/* What was kept and where, to follow "recorded 10 s". Free it. */
char *record_long_describe(const struct long_run_options *options,
			   const struct long_run_outcome *outcome);

#endif
