/* SPDX-License-Identifier: GPL-2.0-only */
/* Passes on each object, frame and thread once, under numbers that outlast windows. */
#ifndef STITCH_UNIFY_H
#define STITCH_UNIFY_H

#include "base/idmap.h"
#include "recording/sink.h"

struct unified {
	uint32_t number;
	bool in_kernel;
};

struct numbering {
	struct idmap numbers;
	VECTOR(struct unified) window; /* by the window's own number, less one */
};

/* Empty when zeroed. */
struct unify {
	struct numbering objects;
	struct numbering frames;
	struct numbering threads;
	VECTOR(uint64_t) functions; /* for each frame, less one: equal within one function */
};

void unify_release(struct unify *unify);
void unify_window(struct unify *unify);

void unify_object(struct unify *unify, struct sink *next, const struct sink_object *object);
void unify_frame(struct unify *unify, struct sink *next, const struct sink_frame *frame);
uint32_t unify_thread(struct unify *unify, struct sink *next, const struct sink_thread *thread);

#endif
