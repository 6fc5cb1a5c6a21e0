// SPDX-License-Identifier: GPL-2.0-only
#include "profile/identities.h"

#include <stdlib.h>

/* More than the kernel's highest pid. */
#define FIRST_SPARE_ID 5000000

struct known_task {
	struct profile_identity identity;
	bool awaits_birth;
};

void identities_release(struct identities *identities)
{
	free(identities->tasks.items);
	idmap_clear(&identities->by_birth);
	idmap_clear(&identities->latest);
}

static uint64_t add_task(struct identities *identities, uint32_t id, uint64_t predecessor)
{
	struct profile_identity identity = { id };

	if (predecessor)
		identity = (struct profile_identity){
			FIRST_SPARE_ID + identities->spare_ids++,
			identities->tasks.items[predecessor - 1].identity.reuses + 1,
		};
	vector_add(&identities->tasks)->identity = identity;
	return identities->tasks.count;
}

struct profile_identity identities_find(struct identities *identities, const struct sink_run *run,
					uint32_t id, uint32_t birth)
{
	uint64_t key = (uint64_t)id << 32 | birth, latest, number;
	uintptr_t host = (uintptr_t)run->host;

	/* Many tasks share these two: the idle ones, and those that perf caught in their exit. */
	if (!id || id == UINT32_MAX)
		return (struct profile_identity){ id };
	latest = idmap_get(&identities->latest, host, id);
	number = birth ? idmap_get(&identities->by_birth, host, key) : latest;
	if (number)
		return identities->tasks.items[number - 1].identity;

	number = latest && identities->tasks.items[latest - 1].awaits_birth ?
			 latest :
			 add_task(identities, id, latest);
	/* perf knows the birth of every task but those that were there before it began. */
	identities->tasks.items[number - 1].awaits_birth = !birth && !run->is_from_perf;
	idmap_set(&identities->by_birth, host, key, number);
	idmap_set(&identities->latest, host, id, number);
	return identities->tasks.items[number - 1].identity;
}
