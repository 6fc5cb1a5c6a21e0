// SPDX-License-Identifier: GPL-2.0-only
/* data/format-N.data is sqlite3, recorded in that version of the format. Each must open for ever. */
#include "lib/json_path.h"
#include "lib/run.h"

#include "kselftest_harness.h"

static yajl_val read_version(int version, const char *arguments)
{
	return json_parse(run_shell("ksonde %s --json '%s/format-%d.data'", arguments,
				    beside_test("data"), version)
				  .out);
}

TEST(a_recording_of_version_1_opens_whole)
{
	yajl_val json = read_version(1, "info");

	EXPECT_EQ(1, json_integer_at(json, "runs/0/format_version"));
	EXPECT_TRUE(YAJL_IS_NULL(json_find(json, "runs/0/flaw")));
	EXPECT_STREQ("6.1.0-59-amd64", json_string_at(json, "runs/0/kernel_release"));
	EXPECT_EQ(1868, json_integer_at(json, "samples"));
	EXPECT_EQ(1868, json_integer_at(json, "delivered"));
	EXPECT_EQ(1856, json_integer_at(json, "user_stacks/complete"));
	EXPECT_STREQ("no_mappings", json_string_at(json, "truncated_stacks/0/cause"));
}

/* Only totals, since debug files on this machine may move self time to inlined functions. */
TEST(a_recording_of_version_1_keeps_its_names_and_stacks)
{
	yajl_val clock = read_version(1, "report");
	yajl_val probe = read_version(1, "report -e kretprobe:do_sys_openat2");

	EXPECT_EQ(1767, json_integer_at(clock, "functions/name=sqlite3VdbeExec/total_samples"));
	EXPECT_EQ(30, json_integer_at(probe, "functions/name=__x64_sys_openat/total"));
}

TEST(a_recording_of_version_2_opens_whole_with_its_parts)
{
	yajl_val json = read_version(2, "info");
	yajl_val returns = read_version(2, "report --view events -e kretprobe:do_sys_openat2");

	EXPECT_EQ(2, json_integer_at(json, "runs/0/format_version"));
	EXPECT_TRUE(YAJL_IS_NULL(json_find(json, "runs/0/flaw")));
	EXPECT_EQ(472, json_integer_at(json, "samples"));
	EXPECT_EQ(433, json_integer_at(json, "user_stacks/complete"));
	EXPECT_EQ(1010050125, json_integer_at(read_version(2, "report -e cpu-clock"),
					      "functions/name=sqlite3VdbeExec/total"));
	EXPECT_EQ(2503711, json_integer_at(returns, "events/0/duration_ns"));
	EXPECT_EQ(3, json_integer_at(returns, "events/0/value"));
	EXPECT_CONTAINS(run_shell("ksonde export -e off-cpu -f folded '%s'",
				  beside_test("data/format-2.data"))
				.out,
			"[sleeping];[woken by an interrupt] 200709748\n");
}

TEST_HARNESS_MAIN
