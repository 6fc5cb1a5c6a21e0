// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12-parallel debug */
/* The cache of the kernel's rules gives what its unwinder gives. KSONDE_WALKS sets how often. */
#include <signal.h>
#include <stdlib.h>

#include "kselftest_harness.h"
#include "lib/guest/modules.h"
#include "lib/run.h"

#define PARAMETERS "/sys/module/twin_walks/parameters/"
#define USUAL_WALKS 50000

/* Files, pipes, faults and forks, and two modules that take turns at one address. */
#define ROUND                                                                        \
	"for module in prey prey_wide; do insmod %s/$module.ko && "                  \
	"ls -lR /proc/sys/net | sort >list && head -c 2000000 /dev/zero | cksum && " \
	"sleep 0.2 && rmmod $module || exit; done"

struct walks {
	unsigned long probes, switches, timers, nmis, in_modules, different;
};

static unsigned long read_walks(struct walks *walks)
{
	char *at = run_shell("cd " PARAMETERS " && cat walked in_modules different").out;
	unsigned long *counts[] = { &walks->probes, &walks->switches,	&walks->timers,
				    &walks->nmis,   &walks->in_modules, &walks->different };

	for (size_t i = 0; i < sizeof(counts) / sizeof(*counts); i++)
		*counts[i] = strtoul(at + (*at == ','), &at, 10);
	return walks->probes + walks->switches + walks->timers + walks->nmis;
}

FIXTURE(twins)
{
	struct started returns;
};

FIXTURE_SETUP(twins)
{
	/* This puts trampolines in the place of return addresses. */
	self->returns = start_shell("ksonde calls -a --max-overhead 100 kprobe:ksys_read");
	ASSERT_EQ(0, load_module("twin_walks"));
}

FIXTURE_TEARDOWN(twins)
{
	unload_module("prey");
	unload_module("prey_wide");
	unload_module("twin_walks");
}

TEST_F_TIMEOUT(twins, stacks_equal_the_kernels_while_modules_come_and_go, 1200)
{
	const char *asked = getenv("KSONDE_WALKS");
	unsigned long wanted = asked ? strtoul(asked, NULL, 10) : USUAL_WALKS;
	struct walks walks;

	if (run_shell("grep -qw unwind_module_init /proc/kallsyms").status)
		SKIP(return,
			   "without ORC there is no cache, and ksonde adds callers that the kernel skips");
	do {
		ASSERT_STATUS(0, run_shell(ROUND, beside_test(".")));
	} while (read_walks(&walks) < wanted || !walks.nmis);
	printf("# %lu stacks from probes, %lu from switches, %lu from a timer and %lu from NMIs: %lu differ\n",
	       walks.probes, walks.switches, walks.timers, walks.nmis, walks.different);
	fputs(run_shell("cat " PARAMETERS "differences").out, stdout);
	EXPECT_EQ(0, walks.different);
	EXPECT_LT(0, walks.switches);
	EXPECT_LT(0, walks.timers);
	EXPECT_LT(0, walks.in_modules);
	EXPECT_CONTAINS(started_finish(&self->returns, SIGINT).out, "ksys_read");
}

TEST_HARNESS_MAIN
