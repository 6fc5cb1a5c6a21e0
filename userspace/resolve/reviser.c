// SPDX-License-Identifier: GPL-2.0-only
#include "resolve/reviser.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* About 10 MB. Few names turn out wrong, so they leave most of it to addresses that have none. */
#define MOST_GIVEN 131072
#define MOST_NAMED (MOST_GIVEN / 4)

uint64_t name_hash(const char *function)
{
	return function && *function ? XXH3_64bits(function, strlen(function)) | 1 : 0;
}

uint64_t reviser_tag(struct reviser *reviser, struct given_names *names, uint64_t address,
		     uint64_t time, const char *function)
{
	uint64_t hash = name_hash(function), tag = idmap_get(&names->tags, address, hash);

	if (tag || !reviser->sink->revise || reviser->count >= (hash ? MOST_NAMED : MOST_GIVEN))
		return tag;
	tag = ++reviser->last_tag;
	idmap_set(&names->tags, address, hash, tag);
	*vector_add(&names->list) = (struct given_name){ address, time, hash, tag };
	names->unnamed += !hash;
	reviser->count++;
	return tag;
}

void reviser_review(struct reviser *reviser, struct given_names *names,
		    bool (*judge)(void *context, const struct given_name *given,
				  struct sink_revision *revision),
		    void *context)
{
	size_t kept = 0;

	vector_for_each(given, &names->list) {
		struct sink_revision revision = { given->tag, given->address, "" };

		if (judge(context, given, &revision)) {
			reviser->sink->revise(reviser->sink, &revision);
			if (idmap_get(&names->tags, given->address, given->hash) == given->tag)
				idmap_remove(&names->tags, given->address, given->hash);
			names->unnamed -= !given->hash;
			given->hash = name_hash(revision.function);
			/* A frame that goes on counting hits can still lose its new name. */
			if (!given->hash || !reviser->sink->counts_by_address)
				continue;
		}
		names->list.items[kept++] = *given;
	}
	reviser->count -= names->list.count - kept;
	names->list.count = kept;
}

void reviser_forget(struct reviser *reviser, struct given_names *names)
{
	reviser->count -= names->list.count;
	idmap_clear(&names->tags);
	free(names->list.items);
	*names = (struct given_names){};
}
