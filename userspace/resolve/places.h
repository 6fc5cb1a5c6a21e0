/* SPDX-License-Identifier: GPL-2.0-only */
/* What the module has said about the frames of languages: their names, files and lines. */
#ifndef RESOLVE_PLACES_H
#define RESOLVE_PLACES_H

#include "base/idmap.h"
#include "resolve/inquiry.h"
#include "resolve/spaces.h"
#include "runtime/naming.h"

struct place {
	struct language_name name; /* its function is NULL if a text is missing */
	uint32_t line;
	bool is_stub;
	struct text_inquiry *inquiry; /* while a text is being read from the process */
};

struct place_generation {
	struct idmap by_frame;
	struct idmap bytes_by_space;
	size_t bytes;
};

struct place_table {
	struct place_generation new, old;
};

/* Set the first two, and zero the rest. */
struct places {
	const struct spaces *spaces;
	struct inquiries *inquiries;
	struct place_table kept;
	uint32_t new_since; /* the epoch in which its new generation began */
	struct place_table surplus; /* the latest of those that a process sent beyond its share */
};

/* No inquiry may be out. */
void places_release(struct places *places);
/* False if @record is damaged. */
bool places_add(struct places *places, const struct ksonde_place_record *record);
/* NULL if it is not known. */
const struct place *places_find(const struct places *places, uint64_t frame);
/* Whether a sample that has this place should wait for its names. */
bool place_is_awaited(const struct place *place);

#endif
