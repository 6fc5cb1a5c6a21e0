/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Makes a recording that is whole by itself from a part of a run. The collector cuts a run
 * into streams, but counts its totals and costs from the start; an excerpt has only its own.
 */
#ifndef RECORDING_EXCERPT_H
#define RECORDING_EXCERPT_H

#include "recording/sink_filter.h"

/* What a run had come to at some time. */
struct totals_snapshot {
	VECTOR(struct sink_totals) totals; /* by event; those beyond are zero */
	struct sink_end end;
	uint64_t samples;
};

struct sink_totals *totals_snapshot_of(struct totals_snapshot *mark, uint32_t event);
struct totals_snapshot totals_snapshot_copy(const struct totals_snapshot *mark);
void totals_snapshot_release(struct totals_snapshot *mark);

struct excerpt;

/*
 * Joins the streams that follow @before, and writes them to @fd without the samples that are
 * older than @from. @fd stays the caller's, and @name is for messages.
 */
struct excerpt *excerpt_create(int fd, const char *name, const struct totals_snapshot *before,
			       uint64_t from);
struct sink *excerpt_sink(struct excerpt *excerpt);
/* Ends the recording if its last stream has ended, sets its @size and frees @excerpt. */
struct error *excerpt_finish(struct excerpt *excerpt, uint64_t *size) MUST_CHECK;

#endif
