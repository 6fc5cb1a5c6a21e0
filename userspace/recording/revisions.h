/* SPDX-License-Identifier: GPL-2.0-only */
/* The names that a recording gives to its frames later on, gathered ahead of those frames. */
#ifndef RECORDING_REVISIONS_H
#define RECORDING_REVISIONS_H

#include "base/cursor.h"
#include "base/idmap.h"
#include "recording/sink.h"

/* Empty when zeroed. */
struct revisions {
	struct idmap by_tag;
};

void revisions_release(struct revisions *revisions);

/* False if the record breaks the format. The name points into @fields. */
bool revision_decode(struct cursor *fields, struct sink_revision *revision);
/* Keeps the revisions among the records of a chunk, and skips the rest. */
void revisions_gather(struct revisions *revisions, struct cursor records);
/* NULL if there is none. */
const struct sink_revision *revisions_find(const struct revisions *revisions, uint64_t tag);

#endif
