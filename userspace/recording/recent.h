/* SPDX-License-Identifier: GPL-2.0-only */
/* The latest streams of a run, each held in memory as the recording that it would be on disk. */
#ifndef RECORDING_RECENT_H
#define RECORDING_RECENT_H

#include "recording/excerpt.h"

struct held_stream {
	int fd;
	struct totals_snapshot before;
};

/* Empty when zeroed. */
struct recent {
	VECTOR(struct held_stream) streams; /* the oldest first */
	struct recording_writer *writer; /* of the newest */
};

void recent_release(struct recent *recent);

/* Sets @sink for the stream that follows @before, and forgets those that ended before @from. */
struct error *recent_add(struct recent *recent, const struct totals_snapshot *before, uint64_t from,
			 struct sink **sink) MUST_CHECK;
/* Forgets likewise, and makes an excerpt that has been given all the rest. */
struct error *recent_excerpt(struct recent *recent, int fd, const char *name, uint64_t from,
			     struct excerpt **excerpt) MUST_CHECK;

#endif
