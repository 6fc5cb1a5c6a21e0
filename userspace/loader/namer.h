/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Has a worker name the frames in files. A sink needs a frame before what refers to it, so all that
 * follows such a frame is held, in order, until its batch is back.
 */
#ifndef LOADER_NAMER_H
#define LOADER_NAMER_H

#include "loader/workers.h"
#include "resolve/reader.h"

struct namer;

/* Borrows both. */
struct namer *namer_create(struct sink *next, struct workers *workers);
/* From now on what is held is dropped, as the next sink may be gone. */
void namer_close(struct namer *namer);
/* After closing it, once the workers are gone. */
void namer_destroy(struct namer *namer);

/* For the resolver. It holds windows, objects, frames, revisions, nodes, threads, samples and flushes. */
struct sink *namer_sink(struct namer *namer);
/* A frame for file_reader_name(). @reader must last until its turn. */
void namer_add(struct namer *namer, struct file_reader *reader, const struct sink_frame *frame);
/* Calls @action once all that was given so far has been passed on or dropped, which may be now. */
void namer_then(struct namer *namer, void (*action)(void *context, void *subject), void *context,
		void *subject);

/* Sends what has gathered to a worker, unless a batch is there already. */
void namer_send(struct namer *namer);
/* Waits until nothing is held. Naming reads no file, so that cannot hang. */
void namer_settle(struct namer *namer);
/* About the memory that is held; 0 if nothing is. */
size_t namer_held_bytes(const struct namer *namer);

#endif
