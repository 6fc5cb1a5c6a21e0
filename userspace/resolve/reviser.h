/* SPDX-License-Identifier: GPL-2.0-only */
/* Remembers the names given to code that can change, so that a sink can be told better ones. */
#ifndef RESOLVE_REVISER_H
#define RESOLVE_REVISER_H

#include "base/idmap.h"
#include "recording/sink.h"

/* Set the sink, and zero the rest. */
struct reviser {
	struct sink *sink;
	uint64_t last_tag;
	size_t count; /* of all lists together */
};

struct given_name {
	uint64_t address;
	uint64_t time; /* of the first sample there */
	uint64_t hash; /* of the name; 0 if it got none */
	uint64_t tag;
};

/* Those of one process, or of the kernel. Empty when zeroed. */
struct given_names {
	struct idmap tags; /* by address and hash */
	VECTOR(struct given_name) list;
	size_t unnamed;
};

/* 0 for NULL. */
uint64_t name_hash(const char *function);

/* The tag for a frame that is called @function, which may be NULL. 0: it cannot be revised. */
uint64_t reviser_tag(struct reviser *reviser, struct given_names *names, uint64_t address,
		     uint64_t time, const char *function);
/* Tells the sink of each that @judge returns true for, with the function and start that it sets. */
void reviser_review(struct reviser *reviser, struct given_names *names,
		    bool (*judge)(void *context, const struct given_name *given,
				  struct sink_revision *revision),
		    void *context);
void reviser_forget(struct reviser *reviser, struct given_names *names);

#endif
