/* SPDX-License-Identifier: GPL-2.0-only */
/* Drives the counting sessions of stat, one for each run. */
#ifndef STAT_COUNT_H
#define STAT_COUNT_H

#include "stat/counts.h"
#include "target/target.h"

struct count_options {
	enum ksonde_mode mode;
	uint64_t interval_ns; /* or 0 */
	uint64_t runs;
	uint64_t warmups;
};

/* The caller embeds this. */
struct count_observer {
	/* Once, when nothing more is likely to be refused and COMMAND is still held. */
	struct error *(*ready)(struct count_observer *observer);
	/* From now on events count. */
	void (*counting)(struct count_observer *observer);
	void (*interval)(struct count_observer *observer, const struct counts *counts);
};

/* Fills the zeroed @counts, which borrows from @target and @events. A failure keeps earlier runs. */
struct error *count_runs(struct control *control, struct target *target, struct events *events,
			 const struct count_options *options, struct count_observer *observer,
			 struct counts *counts) MUST_CHECK;

#endif
