// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12-parallel debug newest */
/* A function without ftrace must not reach the kernel's decoder, however its module comes and goes. */
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#include "kselftest_harness.h"
#include "lib/guest/bare.h"
#include "lib/guest/modules.h"
#include "lib/guest/torture.h"

#define ARRIVALS 20

static pid_t keep_reloading_prey(void)
{
	pid_t pid = fork();

	if (pid)
		return pid;
	for (bool gone = false;; gone = !gone) {
		set_prey_gone(gone);
		usleep(20000);
	}
}

FIXTURE(race)
{
	pid_t loader;
};

FIXTURE_VARIANT(race)
{
	const char *name;
};

FIXTURE_VARIANT_ADD(race, bare_name){ "prey_hides" };
FIXTURE_VARIANT_ADD(race, with_its_module){ "prey:prey_hides" };

FIXTURE_SETUP(race)
{
	self->loader = keep_reloading_prey();
	ASSERT_GT(self->loader, 0);
}

FIXTURE_TEARDOWN(race)
{
	kill(self->loader, SIGKILL);
	waitpid(self->loader, NULL, 0);
	unload_module("prey");
}

TEST_F(race, an_untraceable_function_is_never_registered)
{
	struct source_request probe = { .kind = KSONDE_SOURCE_KPROBE, .name = variant->name };
	struct bare bare =
		bare_create((struct session_request){ .unwind = KSONDE_UNWIND_NONE }, true);
	bool was_there = false;

	for (int arrivals = 0; arrivals < ARRIVALS;) {
		uint32_t number;
		struct error *refusal = control_add_source(bare.control, bare.id, &probe, &number);
		bool is_there;

		ASSERT_NE(NULL, refusal);
		is_there = refusal->code != ENOENT;
		/* The refusal that comes after registering lacks these words. */
		ASSERT_TRUE(!is_there || strstr(refusal->message, "freed after boot"))
		TH_LOG("%s", refusal->message);
		arrivals += is_there && !was_there;
		was_there = is_there;
		error_free(refusal);
	}
}

TEST_HARNESS_MAIN
