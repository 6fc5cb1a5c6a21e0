// SPDX-License-Identifier: GPL-2.0-only
#include "resolve/ranks.h"

#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/system.h"

#define MAX_PROCESSES 16384
#define MAX_ANCESTORS 16
#define PATIENCE_NS (2 * NS_PER_SECOND)

/* The first wins: ranks that mpirun starts inherit the number that Slurm gave its daemon. */
static const char *const variables[] = {
	"OMPI_COMM_WORLD_RANK=", "MV2_COMM_WORLD_RANK=", "PMIX_RANK=",	  "PMI_RANK=",
	"PALS_RANKID=",		 "FLUX_TASK_RANK=",	 "SLURM_PROCID=",
};

struct inquiry {
	FILE *environment;
	uint32_t rank;
	bool is_empty;
};

void ranks_release(struct ranks *ranks)
{
	idmap_clear(&ranks->by_pid);
	free(ranks->processes.items);
}

static uint32_t parse_rank(const char *text)
{
	size_t digits = strspn(text, "0123456789");

	return digits && digits <= 9 && !text[digits] ? strtoul(text, NULL, 10) : NO_RANK;
}

static void *read_rank(void *context)
{
	struct inquiry *inquiry = context;
	size_t best = ARRAY_SIZE(variables), size = 0;
	AUTO_FREE char *entry = NULL;

	while (getdelim(&entry, &size, 0, inquiry->environment) > 0) {
		inquiry->is_empty = false;
		for (size_t i = 0; i < best; i++) {
			size_t length = strlen(variables[i]);

			if (!strncmp(entry, variables[i], length) &&
			    parse_rank(entry + length) != NO_RANK) {
				inquiry->rank = parse_rank(entry + length);
				best = i;
			}
		}
	}
	fclose(inquiry->environment);
	return NULL;
}

/*
 * False if the process has no environment any more. Reading takes its mmap lock, which one that
 * is stuck may hold for ever.
 */
static bool inquire(uint32_t pid, struct ranked_process *process)
{
	struct timespec deadline = clock_timespec(clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS);
	AUTO_FREE char *path = xasprintf("/proc/%u/environ", pid);
	FILE *environment = fopen(path, "re");
	struct inquiry *inquiry;
	pthread_t reader;

	if (!environment)
		return false;
	inquiry = xmalloc(sizeof(*inquiry));
	*inquiry = (struct inquiry){ environment, NO_RANK, true };
	/* Else exit() could wait for a reader that was left behind. */
	__fsetlocking(environment, FSETLOCKING_BYCALLER);
	if (pthread_create(&reader, NULL, read_rank, inquiry)) {
		fclose(environment);
		free(inquiry);
		return true;
	}
	if (pthread_clockjoin_np(reader, NULL, CLOCK_MONOTONIC, &deadline)) {
		/* It keeps the inquiry. */
		pthread_detach(reader);
		return true;
	}
	process->rank = inquiry->rank;
	process->was_empty = inquiry->is_empty;
	free(inquiry);
	return !process->was_empty;
}

/* These have a number from Slurm too, but their work is no rank's. */
static bool is_launcher(const char *name, size_t length)
{
	static const char *const launchers[] = { "mpirun*", "mpiexec*",	 "[op]rterun", "[op]rted",
						 "hydra_*", "pmi_proxy", "srun" };
	AUTO_FREE char *comm = xstrndup(name, length);

	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++)
		if (!fnmatch(launchers[i], comm, 0))
			return true;
	return false;
}

/* A process that has ended by the time of its first sample has its nearest living ancestor's. */
static uint32_t inherit(const struct ranks *ranks, uint32_t pid)
{
	for (int i = 0; i < MAX_ANCESTORS && (pid = idmap_get(ranks->parent_of, 0, pid)); i++) {
		uint64_t number = idmap_get(&ranks->by_pid, 0, pid);
		struct ranked_process ancestor = { .rank = NO_RANK };
		AUTO_FREE char *comm = NULL;

		/* A script starts many, and its own environment need not be read for each. */
		if (number)
			ancestor = ranks->processes.items[number - 1];
		else if (!inquire(pid, &ancestor))
			continue;
		if (ancestor.rank == NO_RANK)
			return NO_RANK;
		comm = system_read("/proc/%u/comm", pid);
		return comm && is_launcher(comm, strcspn(comm, "\n")) ? NO_RANK : ancestor.rank;
	}
	return NO_RANK;
}

static uint32_t look_up(struct ranks *ranks, const struct ksonde_sample *sample, uint64_t tick)
{
	uint64_t number = idmap_get(&ranks->by_pid, 0, sample->pid);
	struct ranked_process *process;

	if (number) {
		process = &ranks->processes.items[number - 1];
		/* Another space means an exec, or a pid that is used again. */
		if (!sample->space || (sample->space == process->space &&
				       (!process->was_empty || process->tick == tick)))
			return process->rank;
	} else {
		if (ranks->processes.count == MAX_PROCESSES) {
			idmap_clear(&ranks->by_pid);
			ranks->processes.count = 0;
		}
		process = vector_add(&ranks->processes);
		idmap_set(&ranks->by_pid, 0, sample->pid, ranks->processes.count);
	}
	*process = (struct ranked_process){ tick, sample->space, NO_RANK };
	if (!inquire(sample->pid, process))
		process->rank = inherit(ranks, sample->pid);
	return process->rank;
}

uint32_t ranks_find(struct ranks *ranks, const struct ksonde_sample *sample, uint64_t tick)
{
	uint32_t rank = ranks->parent_of && sample->pid ? look_up(ranks, sample, tick) : NO_RANK;

	return rank == NO_RANK || is_launcher(sample->comm, sizeof(sample->comm)) ? NO_RANK : rank;
}
