/* SPDX-License-Identifier: GPL-2.0-only */
/* The module's running totals for each source, as counts for each event between two moments. */
#ifndef STAT_HISTORY_H
#define STAT_HISTORY_H

#include "base/idmap.h"
#include "stat/counts.h"

enum history_mark {
	MARK_RUN,
	MARK_INTERVAL,
	HISTORY_MARKS
};

/* Set the first three and zero the rest. */
struct count_history {
	const struct events *events;
	enum ksonde_mode mode;
	bool follows_tasks; /* a counter is enabled while they run, on whatever type of core */

	struct idmap row_of;
	VECTOR(struct history_row) rows;
	uint64_t updates;
};

void count_history_clear(struct count_history *history);
void count_history_update(struct count_history *history, const count_list *counts);
/* Notes the totals as of the last update. Before that, a mark is at zero. */
void count_history_mark(struct count_history *history, enum history_mark mark);
/* Adds rows to @span: every CPU in order, or the threads that ran, the highest count first. */
void count_history_since(const struct count_history *history, enum history_mark mark,
			 struct count_span *span);

#endif
