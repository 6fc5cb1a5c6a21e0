// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.12-hardened arm64-hardened debug newest */
/* USDT probes, probes inside functions, spans and fields. */
#include <signal.h>

#include "kselftest_harness.h"
#include "lib/json_path.h"
#include "lib/run.h"

#define ORDER "'usdt:marked:shop:order__start..order__done'"

TEST(every_site_line_and_inlined_copy_is_counted_and_a_span_is_timed)
{
	struct ran ran = run_shell(
		"ksonde calls --json " ORDER
		" usdt:marked:order-done uprobe:marked:tally uprobe:marked@marked.c:26 -- marked");
	yajl_val json;
	int64_t counts[3] = {};

	ASSERT_STATUS(0, ran);
	json = json_parse(ran.out);
	EXPECT_EQ(20, json_integer_at(json, "functions/name=order__start..order__done/returns"));
	EXPECT_GE(json_integer_at(json, "functions/name=order__start..order__done/max_ns"),
		  300000000);
	for (size_t i = 0; i < json_length_at(json, "functions"); i++) {
		const char *name = json_string_at(json, "functions/%zu/name", i);

		if (!strstr(name, ".."))
			counts[*name == 's' ? 0 :
			       *name == 't' ? 1 :
					      2] += json_integer_at(json, "functions/%zu/calls", i);
	}
	EXPECT_EQ(20, counts[0]);
	EXPECT_EQ(21, counts[1]);
	EXPECT_EQ(1, counts[2]);
}

TEST(a_slow_span_comes_with_its_text_and_its_stack)
{
	yajl_val json;

	ASSERT_STATUS(
		0,
		run_shell(
			"ksonde record -e " ORDER
			" --slower-than 250ms --field 'item=str(entry(arg0))' --field result=arg0 -- marked"));
	json = json_parse(run_shell("ksonde report --view events --json").out);
	ASSERT_EQ(1, json_length_at(json, "events"));
	EXPECT_STREQ("cake", json_string_at(json, "events/0/fields/item"));
	EXPECT_EQ(-1, json_integer_at(json, "events/0/fields/result"));
	EXPECT_STREQ("serve", json_string_at(json, "events/0/stack/0"));
	EXPECT_STREQ("main", json_string_at(json, "events/0/stack/1"));
	EXPECT_FALSE(json_bool_at(json, "events/0/truncated"));
}

TEST(a_script_sees_arguments_of_every_size_and_the_time_of_a_span)
{
	struct ran ran = run_shell(
		"ksonde trace -e 'usdt:marked:shop:sizes { printf(\"%%d %%d %%d %%ld\\n\", arg0, arg1, arg2, arg3); }"
		" usdt:marked:order__start..order__done /latency > 250000000/ { printf(\"slow %%d\\n\", entry(arg1)); }' -- marked");

	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.out, "-5 65000 -20 1234567890123\n");
	EXPECT_CONTAINS(ran.out, "slow 7\n");
}

TEST(an_unreadable_argument_at_the_start_of_a_span_is_counted)
{
	struct ran ran = run_shell(
		"ksonde trace -e 'usdt:marked:absent__start..absent__done { print(entry(arg0)); }' -- marked");

	ASSERT_STATUS(0, ran);
	EXPECT_STREQ("0\n", ran.out);
	EXPECT_CONTAINS(ran.err, "1 read failed");
}

TEST(a_semaphore_falls_again_even_after_a_kill)
{
	struct started target = start_shell("marked wait"), counting;

	ASSERT_TRUE(started_says(&target, "change 0 to 0"));
	counting = start_shell("ksonde stat -e usdt:marked:shop:order__start -p %d", target.pid);
	EXPECT_TRUE(started_says(&target, "change 1 to 1"));
	started_finish(&counting, SIGKILL);
	EXPECT_TRUE(started_says(&target, "change 2 to 0"));
}

TEST(a_tracepoint_keeps_its_own_fields_beside_those_that_are_asked_for)
{
	yajl_val json;

	ASSERT_STATUS(
		0,
		run_shell(
			"ksonde record -e syscalls:sys_enter_write,sched:sched_process_exec --field 'path=fdpath(args->fd)' -- spender io"));
	json = json_parse(
		run_shell(
			"ksonde report -e syscalls:sys_enter_write --by path --weight count --json")
			.out);
	EXPECT_STREQ(scratch_path("ledger"), json_string_at(json, "values/0/fields/path"));
	EXPECT_EQ(12000, json_integer_at(json, "values/0/weight"));
	EXPECT_EQ(77, json_integer_at(json, "values/1/weight"));
	EXPECT_CONTAINS(run_shell("ksonde report --view events").out, "/spender\" pid=");
}

TEST_HARNESS_MAIN
