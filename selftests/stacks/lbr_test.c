// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12 debug newest */
/* record --unwind lbr, on a PMU whose ring is a model. No guest has the hardware. */
#include "lib/folded.h"

#include "kselftest_harness.h"
#include "lib/guest/modules.h"

#define EVENT "-e lbr_pmu/config=0/"
#define OUTER "f10;f11;f12;f13;f14;f15;f16"
#define IN_LBR "f17;f18;f19;f20;f21;f22;f23;f24;f25;f26;f27;f28;f29;f30;f31;f32;*write*"

static void expect_refusal(struct __test_metadata *_metadata, const char *arguments,
			   const char *cause)
{
	struct ran ran = run_shell("ksonde record --unwind lbr %s -- true", arguments);

	EXPECT_EQ(125, ran.status);
	EXPECT_CONTAINS(ran.err, cause);
	EXPECT_CONTAINS(ran.err, "--unwind auto");
}

TEST(a_cpu_without_an_lbr_is_refused)
{
	if (!run_shell("grep -qv '^0' /sys/bus/event_source/devices/*/caps/branches").status)
		SKIP(return, "this CPU has an LBR");
	expect_refusal(_metadata, "", "this CPU has no LBR");
}

TEST(rings_are_recorded_and_stitched_within_one_exec)
{
	struct folded plain, stitched;
	yajl_val info;

	ASSERT_EQ(0, load_module("lbr_pmu"));
	plain = folded_record("--unwind lbr " EVENT " -- %s again",
			      beside_test("workloads/versus_lbr_pmu"));
	ASSERT_STATUS(0, plain.ran);
	EXPECT_STREQ("lbr", json_string_at(plain.info, "runs/0/unwind"));
	EXPECT_EQ(251, json_integer_at(plain.info, "samples"));
	EXPECT_EQ(1, folded_count(&plain, "*;_start;" OUTER ";f17;f18;f19;*write*"));
	EXPECT_EQ(250, folded_count(&plain, "*;[truncated];" IN_LBR));
	EXPECT_EQ(251, folded_count(&plain, "...;*write*;...;vfs_write_[k];..."));

	stitched = folded_read("--stitch-lbr");
	EXPECT_EQ(200, folded_count(&stitched, "*;_start;" OUTER ";" IN_LBR));
	EXPECT_EQ(50, folded_count(&stitched, "*;[truncated];" IN_LBR));
	info = json_parse(run_shell("ksonde info --json --stitch-lbr").out);
	EXPECT_EQ(200, json_integer_at(info, "user_stacks/stitched"));
	EXPECT_EQ(50, json_integer_at(info, "user_stacks/left_unstitched"));

	expect_refusal(_metadata, EVENT " -a", "for threads");
	expect_refusal(_metadata, "-e cpu-clock", "cpu-clock is none");
	ASSERT_EQ(0, unload_module("lbr_pmu"));
}

static yajl_val lbr_problem(void)
{
	return json_find(json_parse(run_shell("ksonde status --json").out),
			 "checks/name=lbr/problem");
}

TEST(branch_records_without_a_call_stack_are_not_called_usable)
{
	ASSERT_EQ(0, load_module("lbr_pmu"));
	EXPECT_TRUE(YAJL_IS_NULL(lbr_problem()));
	ASSERT_STATUS(0, run_shell("echo N >/sys/module/lbr_pmu/parameters/has_call_stack"));
	EXPECT_CONTAINS(YAJL_GET_STRING(lbr_problem()) ?: "", "keep no call stack");
	expect_refusal(_metadata, EVENT, "no LBR call stack");
	ASSERT_EQ(0, unload_module("lbr_pmu"));
}

static void expect_even(struct __test_metadata *_metadata, const char *arguments)
{
	struct ran ran = run_shell("ksonde record --unwind lbr " EVENT " %s", arguments);
	uint64_t in_short, in_main;
	struct folded folded;

	ASSERT_STATUS(0, ran);
	folded = folded_read("");
	in_short = folded_count(&folded, "...;short_work;...");
	in_main = folded_count(&folded, "...;main_work;...");
	TH_LOG("%s: %ju and %ju events", arguments, (uintmax_t)in_short, (uintmax_t)in_main);
	EXPECT_GT(in_short * 100, (in_short + in_main) * 40);
	EXPECT_LT(in_short * 100, (in_short + in_main) * 60);
}

/* Each has a counter of its own, and a part of a period's events. */
TEST(threads_and_processes_that_live_less_than_a_period_get_their_half)
{
	ASSERT_EQ(0, load_module("lbr_pmu"));
	expect_even(_metadata, "-c 30011 -- sampling_short threads 1000 lbr 10000");
	expect_even(_metadata, "-c 30011 -- sampling_short processes 500 lbr 10000");
	expect_even(_metadata, "-F 199 -- sampling_short threads 2000 lbr 100");
	ASSERT_EQ(0, unload_module("lbr_pmu"));
}

TEST_HARNESS_MAIN
