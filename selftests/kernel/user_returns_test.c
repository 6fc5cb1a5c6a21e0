// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12-hardened arm64-hardened debug newest */
/* A program behaves the same while its functions' returns are probed, and every call is accounted. */
#include "kselftest_harness.h"
#include "lib/guest/calls.h"

#define NAP_NS 20000000

#define EXPECT_ENDINGS(called, name, count, returned, unwound)             \
	do {                                                               \
		EXPECT_CALLS(called, name, count, returned);               \
		EXPECT_EQ(unwound, called_field(called, name, "unwound")); \
	} while (0)

/* Times @probes in @program, which must print what it prints alone. */
static struct called time_unchanged(struct __test_metadata *_metadata, const char *probes,
				    const char *program)
{
	struct ran alone = run_shell("%s", program);
	struct ran timed = run_shell(
		"ksonde calls --json --tree --max-overhead 100 -o calls %s -- sh -c 'exec %s >printed'",
		probes, program);

	ASSERT_STATUS(0, alone);
	ASSERT_STATUS(0, timed);
	EXPECT_STREQ(alone.out, run_shell("cat printed").out);
	return (struct called){ json_parse(run_shell("cat calls").out), timed.err };
}

static void check_unwinding(struct __test_metadata *_metadata, const char *program)
{
	struct called called = time_unchanged(
		_metadata, xasprintf("'uprobe:%s:e_*' uprobe:libc:qsort", program), program);

	EXPECT_ENDINGS(called, "e_throws", 30, 20, 10);
	EXPECT_ENDINGS(called, "e_passes", 30, 20, 10);
	EXPECT_ENDINGS(called, "e_catches", 30, 30, 0);
	EXPECT_ENDINGS(called, "e_jumps_to_thrower", 10, 5, 5);
	EXPECT_ENDINGS(called, "e_ignores", 10, 10, 0);
	EXPECT_ENDINGS(called, "qsort", 1, 0, 1);
	EXPECT_ENDINGS(called, "e_blocks", 1, 0, 1);
	EXPECT_ENDINGS(called, "e_ends_thread", 1, 0, 1);
	EXPECT_ENDINGS(called, "e_jumps_to_look", 1, 1, 0);
	EXPECT_STREQ("e_jumps_to_look", caller_of(called, "e_looks_back"));
}

TEST(exceptions_cancellation_thread_exits_and_backtraces_are_unchanged)
{
	check_unwinding(_metadata, "exits_unwound");
}

TEST(so_are_they_in_a_stripped_program_with_branch_protection)
{
	check_unwinding(_metadata, "exits_bare");
}

TEST(a_rust_panic_is_caught)
{
	struct called called =
		time_unchanged(_metadata, "uprobe:exits_rust:exits_rust::e_panics", "exits_rust");

	EXPECT_ENDINGS(called, "exits_rust::e_panics", 7, 4, 3);
}

TEST(fibers_are_timed_from_thread_to_thread)
{
	struct called called = time_unchanged(
		_metadata, "uprobe:exits_fibers:e_yields uprobe:libc:swapcontext", "exits_fibers");

	EXPECT_ENDINGS(called, "e_yields", 12, 12, 0);
	EXPECT_GE(called_field(called, "e_yields", "min_ns"), NAP_NS);
	/* Calls that overlap on different stacks are no recursion, so each one's time counts. */
	EXPECT_GE(called_field(called, "e_yields", "inclusive_ns"), 12LL * NAP_NS);
}

TEST(go_functions_are_timed_as_their_stacks_grow)
{
	struct called called = time_unchanged(_metadata, "'uprobe:exits_go:main.e*'", "exits_go");

	EXPECT_ENDINGS(called, "main.eGrows", 400, 400, 0);
	EXPECT_GE(called_field(called, "main.eGrows", "min_ns"), NAP_NS);
	EXPECT_ENDINGS(called, "main.ePanics", 10, 5, 5);
	EXPECT_ENDINGS(called, "main.eRecovers", 10, 10, 0);
	EXPECT_STREQ("main.eRecovers", caller_of(called, "main.ePanics"));
	called = calls_of("--count uprobe:exits_go:main.eGrows -- exits_go");
	EXPECT_EQ(400, called_field(called, "main.eGrows", "calls"));
}

static void check_tail_calls(struct __test_metadata *_metadata, struct called called)
{
	EXPECT_ENDINGS(called, "e_jumps_directly", 1, 1, 0);
	EXPECT_GE(called_field(called, "e_jumps_directly", "min_ns"), NAP_NS);
	EXPECT_ENDINGS(called, "e_jumps_by_pointer", 1, 1, 0);
	EXPECT_GE(called_field(called, "e_jumps_by_pointer", "min_ns"), NAP_NS);
	EXPECT_ENDINGS(called, "e_jumps_by_plt", 6, 6, 0);
	EXPECT_ENDINGS(called, "e_deep", 500, 500, 0);
}

TEST(tail_calls_loops_and_deep_recursion_are_counted_exactly)
{
	struct called called = time_unchanged(_metadata, "'uprobe:exits_jumps:e_*'", "exits_jumps");

	check_tail_calls(_metadata, called);
	EXPECT_ENDINGS(called, "e_ping", 500, 500, 0);
	EXPECT_ENDINGS(called, "e_pong", 500, 500, 0);
	EXPECT_ENDINGS(called, "e_loops_at_start", 4, 4, 0);

	called = calls_of("uprobe:exits_jumps:e_pong -- exits_jumps");
	EXPECT_ENDINGS(called, "e_pong", 500, 500, 0);
	called = calls_of("--count uprobe:exits_jumps:e_loops_at_start -- exits_jumps");
	EXPECT_EQ(4, called_field(called, "e_loops_at_start", "calls"));
}

TEST(a_circle_of_tail_calls_through_a_librarys_own_plt_is_timed)
{
	struct called called = calls_of("uprobe:libexits:e_pong -- exits_shared");

	EXPECT_ENDINGS(called, "e_pong", 500, 500, 0);
}

TEST(a_function_whose_exits_are_unknown_is_timed_where_it_returns_to)
{
	check_tail_calls(_metadata, time_unchanged(_metadata, "'uprobe:exits_undescribed:e_[jd]*'",
						   "exits_undescribed"));
}

TEST(a_return_probe_has_the_value_of_the_function_that_was_jumped_to)
{
	struct ran ran = run_shell(
		"ksonde trace -e 'uretprobe:exits_jumps:e_jumps_* { printf(\"<%%d>\", retval); }' -o returned -c exits_jumps >/dev/null && cat returned");

	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.out, "<12><22><6><5><4><6><5><4>");
}

TEST(a_tail_call_from_generated_code_is_counted_and_told_of)
{
	struct called called =
		calls_of("uprobe:exits_jumps:e_jumps_by_plt -- exits_jumps generated");

	EXPECT_ENDINGS(called, "e_jumps_by_plt", 1, 0, 0);
	EXPECT_CONTAINS(called.err, "whose return cannot be seen");
}

#ifdef __x86_64__
TEST(no_probe_goes_on_an_instruction_that_the_kernel_would_skip)
{
	struct called called = time_unchanged(_metadata, "uprobe:exits_jumps:e_jumps_by_pointer",
					      "exits_jumps vector");

	EXPECT_CONTAINS(called.err, "whose return cannot be seen");
	EXPECT_CONTAINS(run_shell("ksonde calls uprobe:exits_jumps:bits_of -- true").err,
			"runs wrongly under a probe");
}
#endif

TEST(a_file_that_is_overwritten_in_place_gets_no_breakpoints)
{
	struct called called;

	ASSERT_STATUS(0, run_shell("cp \"$(command -v exits_jumps)\" app"));
	called = calls_of(
		"'uprobe:./app:e_*' -- sh -c './app && cp \"$(command -v exits_fibers)\" app && ./app'");
	EXPECT_CALLS(called, "e_deep", 500, 500);
	EXPECT_CALLS(called, "e_ping", 500, 500);
	EXPECT_TRUE(json_bool_at(called.json, "functions/name=e_deep/unloaded"));
	EXPECT_CONTAINS(called.err, "0 1 2 done");
}

/* Then neither may perform a return for the kernel, or the other would see the wrong registers. */
TEST(two_sessions_follow_the_same_calls)
{
	struct ran ran = run_shell(
		"ksonde calls --json -o outer 'uprobe:exits_jumps:e_[jd]*' -- ksonde calls --json -o inner 'uprobe:exits_jumps:e_[jd]*' -- exits_jumps");

	ASSERT_STATUS(0, ran);
	check_tail_calls(_metadata, (struct called){ json_parse(run_shell("cat outer").out) });
	check_tail_calls(_metadata, (struct called){ json_parse(run_shell("cat inner").out) });
}

TEST(the_minus_one_of_a_libc_function_is_no_errno)
{
	struct ran ran = run_shell(
		"ksonde record -q -e uretprobe:libc:open --errors -- cat /nonexistent; ksonde report --view events");

	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.out, "returned -1\n");
}

TEST_HARNESS_MAIN
