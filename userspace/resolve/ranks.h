/* SPDX-License-Identifier: GPL-2.0-only */
/* The rank that an MPI launcher or Slurm gave a running process, from its environment. */
#ifndef RESOLVE_RANKS_H
#define RESOLVE_RANKS_H

#include <ksonde/records.h>

#include "base/idmap.h"
#include "base/memory.h"

#define NO_RANK UINT32_MAX

struct ranked_process {
	uint64_t tick; /* when it was read */
	uint32_t space;
	uint32_t rank;
	bool was_empty; /* as in the middle of an exec, or after the exit */
};

/* Set @parent_of and zero the rest. */
struct ranks {
	const struct idmap *parent_of; /* by pid; NULL if the processes ran some other time */
	struct idmap by_pid; /* to an index plus one */
	VECTOR(struct ranked_process) processes;
};

void ranks_release(struct ranks *ranks);
/* Of the process of @sample, or NO_RANK. @tick says when to look again at one that was not ready. */
uint32_t ranks_find(struct ranks *ranks, const struct ksonde_sample *sample, uint64_t tick);

#endif
