/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Makes a recording that is whole by itself from a part of a run. The collector cuts a run
 * into streams, but counts its totals and costs from the start; an excerpt has only its own.
 */
#ifndef RECORDING_EXCERPT_H
#define RECORDING_EXCERPT_H

#include "recording/sink_filter.h"

/* What a run had come to at some time. */
struct tide_mark {
	VECTOR(struct sink_totals) totals; /* by event; those beyond are zero */
	struct sink_end end;
	uint64_t samples;
};

struct sink_totals *tide_mark_totals(struct tide_mark *mark, uint32_t event);
struct tide_mark tide_mark_copy(const struct tide_mark *mark);
void tide_mark_release(struct tide_mark *mark);

struct excerpt;

/*
 * Joins the streams that follow @before, and writes them to @fd without the samples that are
 * older than @from. @fd stays the caller's, and @name is for messages.
 */
struct excerpt *excerpt_create(int fd, const char *name, const struct tide_mark *before,
			       uint64_t from);
struct sink *excerpt_sink(struct excerpt *excerpt);
/* Ends the recording if its last stream has ended, sets its @size and frees @excerpt. */
struct error *excerpt_finish(struct excerpt *excerpt, uint64_t *size) MUST_CHECK;

#endif
