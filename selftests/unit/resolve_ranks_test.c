// SPDX-License-Identifier: GPL-2.0-only
/* Finding the rank of a real process. */
#include <signal.h>

#include "lib/run.h"
#include "resolve/ranks.h"

#include "kselftest_harness.h"

TEST(a_rank_comes_from_the_environment_of_a_running_process)
{
	static const struct {
		const char *environment;
		const char *comm;
		uint32_t rank;
	} cases[] = {
		{ "SLURM_PROCID=0 OMPI_COMM_WORLD_RANK=17", "solver", 17 },
		{ "PMI_RANK=0 SLURM_PROCID=2", "solver", 0 },
		{ "PMIX_RANK=undefined SLURM_PROCID=2", "solver", 2 },
		{ "SLURM_PROCID=2", "orted", NO_RANK },
		{ "MY_PMI_RANK=1 PMI_RANK= PMIX_RANK=-1 SLURM_PROCID=99999999999", "solver",
		  NO_RANK },
	};
	struct idmap parent_of CLEANUP(idmap_clear) = {};
	uint64_t tick = 0;
	struct ranks ranks CLEANUP(ranks_release) = { &parent_of, &(struct inquiries){}, &tick };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct started process = start_shell("env -i %s %s forever", cases[i].environment,
						     beside_test("workloads/waiter"));
		struct ksonde_sample sample = { .pid = process.pid, .space = 1 };

		strcpy(sample.comm, cases[i].comm);
		ASSERT_TRUE(started_says(&process, "ready"));
		EXPECT_EQ(cases[i].rank, ranks_find(&ranks, &sample));
		/* Its last samples are read when it is gone. */
		started_finish(&process, SIGKILL);
		sample.space = 0;
		tick++;
		EXPECT_EQ(cases[i].rank, ranks_find(&ranks, &sample));
	}
}

TEST_HARNESS_MAIN
