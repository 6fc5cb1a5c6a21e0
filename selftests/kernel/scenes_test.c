// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12 debug newest */
/* Samples that only real PMUs give: in entry and exit code, in KVM guests, and from AMD's IBS. */
#include <signal.h>

#include "lib/guest/deep_calls.h"
#include "lib/guest/modules.h"
#include "lib/guest/stacks.h"

#include "kselftest_harness.h"

#define EVENT "-e scene_pmu/config=0/ -c 10000"
#define TRIGGER "/sys/kernel/debug/scene_pmu"
#define IN_WRITE "*;__libc_start_main*;...;*write"

FIXTURE(pmu){};

FIXTURE_SETUP(pmu)
{
	ASSERT_EQ(0, load_module("scene_pmu"));
}

FIXTURE_TEARDOWN(pmu)
{
	EXPECT_EQ(0, unload_module("scene_pmu"));
}

/* Each sample has its scene's name for its thread's. */
static struct folded play(const char *event, const char *scenes)
{
	return folded_record(
		"%s -- sh -ec 'for s in %s; do printf $s >/proc/self/comm; echo $s >%s; done'",
		event, scenes, TRIGGER);
}

static int64_t truncated_by(const struct folded *folded, const char *cause)
{
	return json_integer_at(folded->info, "truncated_stacks/cause=%s/samples", cause);
}

TEST_F(pmu, entry_code_gives_a_cause_and_exit_code_the_whole_stack)
{
	static const char *const entering[] = { "user_sp", "cr3_in_sp", "pushing_frame",
						"pushing_regs", "wild_sp" };
	static const char *const leaving[] = { "popping", "trampoline", "sysret" };
	struct folded folded = play(EVENT, "user_sp cr3_in_sp pushing_frame pushing_regs wild_sp "
					   "popping trampoline sysret");

	ASSERT_STATUS(0, folded.ran);
	for (size_t i = 0; i < ARRAY_SIZE(entering); i++)
		EXPECT_CHAIN(&folded, xasprintf("%s;...", entering[i]), "*;[truncated]");
	for (size_t i = 0; i < ARRAY_SIZE(leaving); i++)
		EXPECT_CHAIN(&folded, xasprintf("%s;...", leaving[i]), "*;" IN_WRITE);
	EXPECT_EQ(3, info_count(&folded, "user_stacks/complete"));
	EXPECT_EQ(5, info_count(&folded, "user_stacks/truncated"));
	EXPECT_EQ(5, truncated_by(&folded, "entry_code"));
}

TEST_F(pmu, a_users_sp_in_a_traps_registers_is_not_followed)
{
	struct folded folded = play(EVENT, "trap");

	ASSERT_STATUS(0, folded.ran);
	EXPECT_EQ(1, folded_count(&folded, "trap;..."));
}

TEST_F(pmu, an_address_from_before_its_registers_gets_no_callers)
{
	struct folded folded = play(EVENT, "ibs_in_user ibs_in_kernel");

	ASSERT_STATUS(0, folded.ran);
	EXPECT_CHAIN(&folded, "ibs_in_user;...", "*;[truncated];*write");
	EXPECT_CHAIN(&folded, "ibs_in_kernel;...", "*;[truncated];msleep_[k]");
	EXPECT_EQ(2, info_count(&folded, "user_stacks/truncated"));
}

TEST_F(pmu, a_guests_time_is_one_frame_under_the_thread_that_runs_it)
{
	struct folded folded = play("-e scene_pmu/config=0/G -c 10000", "guest");

	ASSERT_STATUS(0, folded.ran);
	EXPECT_CHAIN(&folded, "...", "guest;" IN_WRITE ";[guest]_[k]");

	folded = play("-e cpu-clock,cpu-clock:G,cpu-clock:H -F 99", "vcpu");
	ASSERT_STATUS(0, folded.ran);
	folded = folded_read("-e cpu-clock");
	EXPECT_CHAIN(&folded, "...;[guest]_[k]", "vcpu;" IN_WRITE ";[guest]_[k]");
	folded = folded_read("-e cpu-clock:G");
	EXPECT_CHAIN(&folded, "...", "vcpu;" IN_WRITE ";[guest]_[k]");
	folded = folded_read("-e cpu-clock:H");
	EXPECT_EQ(0, folded_count(&folded, "...;[guest]_[k]"));
}

/* They reach entry and exit code often only where each CPU has a thread of its own. */
TEST_F(pmu, every_real_nmi_in_a_loop_of_system_calls_has_its_stack_or_that_cause)
{
	struct started looping = start_deep_calls("taskset 2");
	struct started sender = start_shell("taskset 1 sh -c 'echo nmis >" TRIGGER "'");
	struct folded folded = folded_record(EVENT " --duration 2s -p %d", looping.pid);
	uint64_t all, entering, whole;

	started_finish(&sender, SIGKILL);
	started_finish(&looping, SIGKILL);
	ASSERT_STATUS(0, folded.ran);
	all = folded_count(&folded, "...");
	whole = folded_count(&folded, IN_DEEP_CALLS);
	entering = folded_count(&folded, "deep_calls;[truncated]");
	TH_LOG("%ju samples, %ju in entry code, %ju whole in exit code", (uintmax_t)all,
	       (uintmax_t)entering,
	       (uintmax_t)folded_count(&folded, "...;getppid;*SYSRET*_[k]|*sysret*_[k]"));
	EXPECT_LT(0, whole);
	EXPECT_EQ(all, whole + entering)
	folded_print(&folded, "...");
	EXPECT_EQ(0, folded_count(&folded, "*;[truncated];*SYSRET*_[k]|*sysret*_[k]"));
}

TEST_HARNESS_MAIN
