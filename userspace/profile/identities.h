/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells apart the tasks that had one pid or tid in turn. Pids and tids are ids of one kind. */
#ifndef PROFILE_IDENTITIES_H
#define PROFILE_IDENTITIES_H

#include "profile/profile.h"

/* Empty when zeroed. */
struct identities {
	VECTOR(struct known_task) tasks;
	/* Each gives an index plus one. */
	struct idmap by_birth;
	struct idmap latest; /* by host and id */
	uint32_t spare_ids; /* that have been given out */
};

void identities_release(struct identities *identities);
/* A task whose @birth is 0 is taken for the last one that was seen with its @id. */
struct profile_identity identities_find(struct identities *identities, const struct sink_run *run,
					uint32_t id, uint32_t birth);

#endif
