// SPDX-License-Identifier: GPL-2.0-only
#include "lib/fakes/synthetic.h"
#include "lib/json_path.h"
#include "lib/run.h"

#include "kselftest_harness.h"

static void write_troubled(void)
{
	const struct sink_totals early = { .accounts = { .hits = 2, .lost = { 1 } } };
	const struct sink_totals final = {
		.accounts = { .hits = 50,
			      .delivered = 8,
			      .filtered = 30,
			      .lost = { 7, 0, 4, [7] = 1 } },
		.missed = 2,
		.missed_returns = 3,
		.throttled = 5,
	};
	struct synthetic recording = synthetic_start("ksonde.data");

	recording.sink->totals(recording.sink, &early);
	synthetic_sample(&recording, "main 0x1010", 1);
	synthetic_window(&recording);
	synthetic_thread(&recording, "web", "/system.slice/web");
	synthetic_sample(&recording, "main 0x1010", 1);
	synthetic_sample(&recording, "main 0x2020 leaf", 1);
	recording.next.flags = SINK_SAMPLE_GUESSED;
	recording.next.user_end = KSONDE_END_DEPTH;
	synthetic_sample(&recording, "c:qsort compare", 1);
	synthetic_sample(&recording, "c:qsort compare", 1);
	recording.next.flags = 0;
	synthetic_sample(&recording, "compare j:0x100", 1);
	recording.next.user_end = KSONDE_END_NO_SPACE;
	synthetic_sample(&recording, "k:do_exit", 1);
	recording.next.user_end = KSONDE_END_NONE;
	recording.next.flags = SINK_SAMPLE_IN_KERNEL;
	synthetic_sample(&recording, "k:kthread", 1);
	recording.sink->notice(recording.sink, "there is no PMU");
	recording.sink->totals(recording.sink, &final);
	synthetic_finish(&recording);
}

static yajl_val troubled_info(const char *files)
{
	write_troubled();
	return json_parse(run_shell("ksonde info --json %s", files).out);
}

TEST(samples_without_a_user_stack_are_counted_apart)
{
	yajl_val json = troubled_info("");

	EXPECT_EQ(8, json_integer_at(json, "samples"));
	EXPECT_EQ(3, json_integer_at(json, "user_stacks/complete"));
	EXPECT_EQ(4, json_integer_at(json, "user_stacks/truncated"));
	EXPECT_EQ(3, json_integer_at(json, "user_stacks/in_kernel"));
	EXPECT_EQ(2, json_integer_at(json, "user_stacks/by_frame_pointer"));
	EXPECT_EQ(1, json_integer_at(json, "without_user_stack"));
}

TEST(the_last_totals_of_each_file_add_up)
{
	yajl_val json;

	write_troubled();
	run_shell("mv ksonde.data earlier");
	json = troubled_info("earlier ksonde.data");
	EXPECT_EQ(24, json_integer_at(json, "lost"));
	EXPECT_EQ(1, json_length_at(json, "events"));
	EXPECT_EQ(100, json_integer_at(json, "events/0/hits"));
	EXPECT_EQ(16, json_integer_at(json, "events/0/delivered"));
	EXPECT_EQ(60, json_integer_at(json, "events/0/filtered"));
	EXPECT_EQ(14, json_integer_at(json, "events/0/lost_by_cause/buffer_full"));
	EXPECT_EQ(8, json_integer_at(json, "events/0/lost_by_cause/too_big"));
	EXPECT_EQ(2, json_integer_at(json, "events/0/lost_by_cause/other"));
	EXPECT_EQ(4, json_integer_at(json, "events/0/missed"));
	EXPECT_EQ(6, json_integer_at(json, "events/0/missed_returns"));
	EXPECT_EQ(10, json_integer_at(json, "events/0/throttled"));
}

TEST(the_facts_of_the_run_are_kept)
{
	yajl_val json = troubled_info("");

	EXPECT_STREQ("2023-11-14T22:13:20.123456789Z", json_string_at(json, "runs/0/started"));
	EXPECT_EQ(8 * SYNTHETIC_MS, json_integer_at(json, "runs/0/duration_ns"));
	EXPECT_STREQ("app --work", json_string_at(json, "runs/0/target"));
	EXPECT_STREQ("testbed", json_string_at(json, "runs/0/host"));
	EXPECT_STREQ("there is no PMU", json_string_at(json, "runs/0/notices/0"));
	EXPECT_EQ(5 << 20, json_integer_at(json, "runs/0/cost/collector_peak_bytes"));
	EXPECT_EQ(1, json_length_at(json, "cgroups"));
	EXPECT_STREQ("/system.slice/web", json_string_at(json, "cgroups/0/path"));
	EXPECT_EQ(7, json_integer_at(json, "cgroups/0/samples"));
}

TEST(truncated_stacks_are_told_by_cause_and_by_the_file_where_they_ended)
{
	yajl_val json = troubled_info("");

	ASSERT_EQ(3, json_length_at(json, "truncated_stacks"));
	EXPECT_STREQ("depth", json_string_at(json, "truncated_stacks/0/cause"));
	EXPECT_STREQ("/lib/libc.so.6", json_string_at(json, "truncated_stacks/0/file"));
	EXPECT_EQ(2, json_integer_at(json, "truncated_stacks/0/samples"));
	EXPECT_STREQ("/usr/bin/app", json_string_at(json, "truncated_stacks/1/file"));
	EXPECT_TRUE(YAJL_IS_NULL(json_find(json, "truncated_stacks/cause=no_mappings/file")));
}

TEST(an_unnamed_address_counts_once_across_windows)
{
	yajl_val json = troubled_info("");

	ASSERT_EQ(2, json_length_at(json, "unnamed_addresses"));
	EXPECT_STREQ("stripped", json_string_at(json, "unnamed_addresses/0/cause"));
	EXPECT_STREQ("/usr/bin/app", json_string_at(json, "unnamed_addresses/0/file"));
	EXPECT_EQ(2, json_integer_at(json, "unnamed_addresses/0/addresses"));
	EXPECT_EQ(2, json_integer_at(json, "unnamed_addresses/0/samples"));
	EXPECT_STREQ("no_jit_map", json_string_at(json, "unnamed_addresses/1/cause"));
}

TEST(the_text_gives_each_remedy)
{
	static const char *const parts[] = {
		"50: 8 delivered, 30 filtered, 12 lost",
		"7: the buffer was full; raise --buffer-size",
		"raise --active-returns",
		"5: the kernel paused the counter",
		"2 ended in /lib/libc.so.6",
		"raise --max-frames",
		"2 in /usr/bin/app",
		"--debug-dir",
	};

	write_troubled();
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		struct ran ran = run_shell("ksonde info");

		EXPECT_CONTAINS(ran.out, parts[i]);
	}
	EXPECT_CONTAINS(run_shell("ksonde report").out, "12 lost (60.0%), 5 missed, throttled");
}

TEST_HARNESS_MAIN
