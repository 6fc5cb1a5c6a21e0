/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Leaves a runtime's own native frames out of each stack that has a frame of its language. The
 * root stays, and so does a user probe's own function.
 */
#ifndef RECORDING_FOLDING_H
#define RECORDING_FOLDING_H

#include "recording/sink.h"

/* Borrows @next. */
struct sink *folding_create(struct sink *next);
void folding_destroy(struct sink *sink);
DEFINE_CLEANUP(folding_destroy, struct sink)

#endif
