// SPDX-License-Identifier: GPL-2.0-only
#include "resolve/rank_reader.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>

/* The first wins: ranks that mpirun starts inherit the number that Slurm gave its daemon. */
static const char *const variables[] = {
	"OMPI_COMM_WORLD_RANK=", "MV2_COMM_WORLD_RANK=", "PMIX_RANK=",	  "PMI_RANK=",
	"PALS_RANKID=",		 "FLUX_TASK_RANK=",	 "SLURM_PROCID=",
};

static uint32_t parse_rank(const char *text)
{
	size_t digits = strspn(text, "0123456789");

	return digits && digits <= 9 && !text[digits] ? strtoul(text, NULL, 10) : NO_RANK;
}

bool rank_read(uint32_t pid, uint32_t *rank)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/environ", pid);
	size_t best = ARRAY_SIZE(variables), size = 0;
	FILE *environment = fopen(path, "re");
	AUTO_FREE char *entry = NULL;
	bool has_entries = false;

	*rank = NO_RANK;
	if (!environment)
		return false;
	/* Else exit() could wait for a reader that was left behind. */
	__fsetlocking(environment, FSETLOCKING_BYCALLER);
	while (getdelim(&entry, &size, 0, environment) > 0) {
		has_entries = true;
		for (size_t i = 0; i < best; i++) {
			size_t length = *entry == *variables[i] ? strlen(variables[i]) : 0;

			if (length && !strncmp(entry, variables[i], length) &&
			    parse_rank(entry + length) != NO_RANK) {
				*rank = parse_rank(entry + length);
				best = i;
			}
		}
	}
	fclose(environment);
	return has_entries;
}

bool rank_is_launcher(const char *name, size_t most)
{
	static const char *const launchers[] = { "mpirun*", "mpiexec*",	 "[op]rterun", "[op]rted",
						 "hydra_*", "pmi_proxy", "srun" };
	AUTO_FREE char *comm = xstrndup(name, most);

	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++)
		if (!fnmatch(launchers[i], comm, 0))
			return true;
	return false;
}
