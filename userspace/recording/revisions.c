// SPDX-License-Identifier: GPL-2.0-only
#include "recording/revisions.h"

#include <stdlib.h>
#include <string.h>

#include "recording/format.h"

void revisions_release(struct revisions *revisions)
{
	for (const struct idmap_slot *slot = NULL; (slot = idmap_next(&revisions->by_tag, slot));)
		free((void *)slot->value);
	idmap_clear(&revisions->by_tag);
}

bool revision_decode(struct cursor *fields, struct sink_revision *revision)
{
	revision->tag = cursor_uleb(fields);
	revision->function_start = unzigzag(cursor_uleb(fields));
	revision->function = cursor_string(fields);
	return !fields->overrun && strlen(revision->function) <= FORMAT_MAX_STRING;
}

static void keep(struct revisions *revisions, const struct sink_revision *revision)
{
	size_t size = strlen(revision->function) + 1;
	struct sink_revision *kept = xmalloc(sizeof(*kept) + size);

	*kept = *revision;
	kept->function = memcpy(kept + 1, revision->function, size);
	free((void *)idmap_get(&revisions->by_tag, 0, kept->tag));
	idmap_set(&revisions->by_tag, 0, kept->tag, (uintptr_t)kept);
}

void revisions_gather(struct revisions *revisions, struct cursor records)
{
	while (cursor_left(&records) && !records.overrun) {
		uint64_t type = cursor_uleb(&records);
		struct cursor fields = cursor_part(&records, cursor_uleb(&records));
		struct sink_revision revision;

		if (type == RECORD_REVISION && revision_decode(&fields, &revision))
			keep(revisions, &revision);
	}
}

const struct sink_revision *revisions_find(const struct revisions *revisions, uint64_t tag)
{
	return (const struct sink_revision *)idmap_get(&revisions->by_tag, 0, tag);
}
