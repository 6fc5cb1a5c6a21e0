/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A sink for files that are read as one, which leaves out what an earlier file had too.
 * A run numbers its samples, and its losses are running sums, so each file is a few ranges
 * of each, and only those ranges are remembered.
 */
#ifndef RECORDING_OVERLAP_H
#define RECORDING_OVERLAP_H

#include "recording/sink.h"

struct overlap;

struct overlap *overlap_create(void);
void overlap_destroy(struct overlap *overlap);

/* The sink for one more file, which ends with flush(). */
struct sink *overlap_sink(struct overlap *overlap, struct sink *next);
/* How many of that file's samples were left out. */
uint64_t overlap_repeats(const struct overlap *overlap);

#endif
