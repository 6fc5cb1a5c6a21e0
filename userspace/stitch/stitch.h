/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A sink that gives LBR stacks the outer calls that the ring had lost. It passes those samples
 * on only at the end of the stream, since a later one may show that a join was ambiguous.
 */
#ifndef STITCH_STITCH_H
#define STITCH_STITCH_H

#include "recording/sink.h"

/* For one stream, which must end with its only flush(). Borrows @next. */
struct sink *stitch_create(struct sink *next);
void stitch_destroy(struct sink *sink);
DEFINE_CLEANUP(stitch_destroy, struct sink)

#endif
