/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The generated code of each process: named by its own map, or by its parent's as that was at
 * the fork. Names that come after their samples go to the sink as revisions.
 */
#ifndef RESOLVE_JITS_H
#define RESOLVE_JITS_H

#include "resolve/reviser.h"
#include "symbolize/jit.h"

struct jit;

/* Set the first two, and zero the rest. */
struct jits {
	struct reviser *reviser;
	bool live;
	VECTOR(struct jit *) all; /* a parent before its children */
	struct idmap by_pid;
	bool is_busy;
};

void jits_release(struct jits *jits);

/* For one more address space of @process. @parent is NULL unless its fork was seen. */
struct jit *jits_get(struct jits *jits, struct jit_process process, struct jit *parent);
/* One of its spaces has ended, so a new one with that pid may be another program's. */
void jit_end(struct jits *jits, struct jit *jit);
/* No sample needs that space any more. */
void jit_put(struct jit *jit);

/* Reads what has been added to all maps, and revises names. */
void jits_refresh(struct jits *jits);
/* After a refresh: lets go of the processes that have ended. */
void jits_tidy(struct jits *jits);
/* Reads only the maps whose entries are being replaced. Returns whether there are any. */
bool jits_watch(struct jits *jits);

/* Reads what was written before @time. Returns a number that rises whenever names change. */
uint64_t jit_catch_up(struct jits *jits, struct jit *jit, uint64_t time);
struct jit_name jit_find(const struct jit *jit, uint64_t address, uint64_t time);
/* The tag for a frame that gets @name, or 0. */
uint64_t jit_tag(struct jits *jits, struct jit *jit, uint64_t address, uint64_t time,
		 const struct jit_name *name);

#endif
