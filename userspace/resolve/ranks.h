/* SPDX-License-Identifier: GPL-2.0-only */
/* The rank that an MPI launcher or Slurm gave a running process, from its environment. */
#ifndef RESOLVE_RANKS_H
#define RESOLVE_RANKS_H

#include <ksonde/records.h>

#include "base/idmap.h"
#include "resolve/inquiry.h"
#include "resolve/rank_reader.h"

#define RANK_AWAITED (UINT32_MAX - 1)

/* Set the first three, and zero the rest. */
struct ranks {
	const struct idmap *parent_of; /* by pid; NULL if the processes ran some other time */
	struct inquiries *inquiries;
	const uint64_t *tick; /* says when to look again at a process that was not ready */
	struct idmap by_pid;
};

void ranks_release(struct ranks *ranks);
/* Of the process of @sample, or NO_RANK, or RANK_AWAITED. */
uint32_t ranks_find(struct ranks *ranks, const struct ksonde_sample *sample);

#endif
