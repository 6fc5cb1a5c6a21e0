// SPDX-License-Identifier: GPL-2.0-only
#include "resolve/ranks.h"

#include <stdlib.h>
#include <string.h>

#include "base/system.h"

#define MAX_PROCESSES 16384
#define MAX_ANCESTORS 16

struct ancestor {
	uint32_t pid;
	uint32_t rank; /* RANK_AWAITED if it has not been read */
};

struct ranked_process {
	struct inquiry inquiry;
	const struct ranks *ranks;
	uint64_t tick; /* when it was read */
	uint32_t space;
	uint32_t rank;

	/* The inquiry's. */
	uint32_t pid;
	struct ancestor ancestors[MAX_ANCESTORS]; /* up to one with no pid */
	uint32_t answer;
	bool was_empty;
};

static struct ranked_process *find(const struct ranks *ranks, uint32_t pid)
{
	return (struct ranked_process *)idmap_get(&ranks->by_pid, 0, pid);
}

/* Those with an inquiry under way stay. */
static void forget_processes(struct ranks *ranks)
{
	struct idmap kept = {};

	for (const struct idmap_slot *slot = NULL; (slot = idmap_next(&ranks->by_pid, slot));) {
		struct ranked_process *process = (struct ranked_process *)slot->value;

		if (process->inquiry.state == INQUIRY_IDLE)
			free(process);
		else
			idmap_set(&kept, 0, slot->low, slot->value);
	}
	idmap_clear(&ranks->by_pid);
	ranks->by_pid = kept;
}

void ranks_release(struct ranks *ranks)
{
	forget_processes(ranks);
}

/* A process that has ended by the time of its first sample has its nearest living ancestor's. */
static uint32_t inherit(const struct ancestor *ancestors)
{
	for (size_t i = 0; i < MAX_ANCESTORS && ancestors[i].pid; i++) {
		uint32_t rank = ancestors[i].rank;
		AUTO_FREE char *comm = NULL;

		if (rank == RANK_AWAITED && !rank_read(ancestors[i].pid, &rank))
			continue;
		if (rank == NO_RANK)
			return NO_RANK;
		comm = system_read("/proc/%u/comm", ancestors[i].pid);
		return comm && rank_is_launcher(comm, strlen(comm)) ? NO_RANK : rank;
	}
	return NO_RANK;
}

static void ask(struct inquiry *inquiry)
{
	struct ranked_process *process = container_of(inquiry, struct ranked_process, inquiry);

	process->was_empty = !rank_read(process->pid, &process->answer);
	if (process->was_empty)
		process->answer = inherit(process->ancestors);
}

static void take_answer(struct inquiry *inquiry)
{
	struct ranked_process *process = container_of(inquiry, struct ranked_process, inquiry);

	process->rank = process->answer;
	process->tick = *process->ranks->tick;
}

static void inquire(struct ranks *ranks, struct ranked_process *process,
		    const struct ksonde_sample *sample)
{
	uint32_t pid = sample->pid;

	*process = (struct ranked_process){
		{ ask, take_answer }, ranks,	  .space = sample->space,
		.rank = NO_RANK,      .pid = pid, .answer = NO_RANK,
	};
	/* A script starts many, and its own environment need not be read for each. */
	for (size_t i = 0; i < MAX_ANCESTORS && (pid = idmap_get(ranks->parent_of, 0, pid)); i++) {
		const struct ranked_process *known = find(ranks, pid);

		process->ancestors[i] =
			(struct ancestor){ pid, known && known->inquiry.state == INQUIRY_IDLE ?
							known->rank :
							RANK_AWAITED };
	}
	inquiries_add(ranks->inquiries, &process->inquiry);
}

/* A later space means an exec, or a pid that is used again. */
static bool is_outdated(const struct ranked_process *process, const struct ksonde_sample *sample)
{
	return process->inquiry.state == INQUIRY_IDLE && sample->space &&
	       (sample->space > process->space ||
		(process->was_empty && process->tick != *process->ranks->tick));
}

uint32_t ranks_find(struct ranks *ranks, const struct ksonde_sample *sample)
{
	struct ranked_process *process;

	if (!ranks->parent_of || !sample->pid)
		return NO_RANK;
	process = find(ranks, sample->pid);
	if (!process) {
		if (ranks->by_pid.count >= MAX_PROCESSES)
			forget_processes(ranks);
		process = xmalloc(sizeof(*process));
		idmap_set(&ranks->by_pid, 0, sample->pid, (uintptr_t)process);
		inquire(ranks, process, sample);
	} else if (is_outdated(process, sample)) {
		inquire(ranks, process, sample);
	}
	if (inquiry_is_awaited(&process->inquiry))
		return RANK_AWAITED;
	return process->rank == NO_RANK || rank_is_launcher(sample->comm, sizeof(sample->comm)) ?
		       NO_RANK :
		       process->rank;
}
