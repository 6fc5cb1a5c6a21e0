// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.12 arm64 debug */
/* A known chain in each language, recorded from its start and by a second recorder that attaches. */
#include "lib/chains.h"

#include "kselftest_harness.h"

/* Emulation makes each sample many times as slow. */
#define RECORD "ksonde record -e cpu-clock -F 299 --max-overhead 100"

FIXTURE(chains){};

FIXTURE_VARIANT(chains)
{
	const struct chain *chain;
	const char *program; /* if not the chain's own */
};

FIXTURE_VARIANT_ADD(chains, python){ &python_chain };

#ifdef __x86_64__
FIXTURE_VARIANT_ADD(chains, java){ &java_chain };
FIXTURE_VARIANT_ADD(chains, node){ &node_chain, "debian-node" };
FIXTURE_VARIANT_ADD(chains, php){ &php_chain };
FIXTURE_VARIANT_ADD(chains, fpm){ &php_chain, "fpm.py" };
FIXTURE_VARIANT_ADD(chains, ruby){ &ruby_chain };
FIXTURE_VARIANT_ADD(chains, perl){ &perl_chain };
#endif

FIXTURE_SETUP(chains)
{
}

FIXTURE_TEARDOWN(chains)
{
}

TEST_F(chains, are_whole_with_their_lines)
{
	const char *pattern = chain_lines(variant->chain->source, variant->chain->frames);
	struct chain chain = *variant->chain;
	uint64_t from = UINT64_MAX, to = 0;
	struct captured *attached;
	struct started recorder;
	struct folded stacks;
	pid_t pid;

	chain.program = variant->program ?: chain.program;
	recorder = start_shell(RECORD " -- %s", chain_command(&chain));
	pid = chain_await(&recorder);
	ASSERT_STATUS(0, run_shell(RECORD " -p %d -d 2s -o attached", pid));
	kill(pid, SIGKILL);
	started_finish(&recorder, 0);

	attached = chain_read("attached", false);
	stacks = chain_stacks(attached, pid, 0, UINT64_MAX);
	EXPECT_TRUE(chain_holds(&stacks, pattern));
	/* Before then, the program may have been starting. */
	vector_for_each(sample, &attached->samples) {
		from = sample->given.time < from ? sample->given.time : from;
		to = sample->given.time > to ? sample->given.time : to;
	}
	stacks = chain_stacks(chain_read("ksonde.data", false), pid, from, to);
	EXPECT_TRUE(chain_holds(&stacks, pattern));
}

TEST_HARNESS_MAIN
