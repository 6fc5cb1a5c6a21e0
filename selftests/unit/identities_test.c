// SPDX-License-Identifier: GPL-2.0-only
/* Tasks that share an id, and samples that several files share. */
#include "lib/fakes/perf_file.h"
#include "lib/fakes/synthetic.h"
#include "lib/json_path.h"
#include "lib/run.h"

#include "kselftest_harness.h"

static void work(struct synthetic *recording, struct sink_thread thread, int samples)
{
	thread.comm = "app";
	thread.cgroup = "";
	synthetic_task(recording, &thread);
	while (samples--)
		synthetic_sample(recording, "main", SYNTHETIC_MS);
}

#define TASK(pid, tid, process, thread) \
	((struct sink_thread){ pid, tid, .process_birth = (process), .thread_birth = (thread) })

static yajl_val json_of(const char *arguments)
{
	return json_parse(run_shell("ksonde %s --json", arguments).out);
}

/* Two processes have the pid 7, and two threads of the second the tid 8. */
static void write_reuse(void)
{
	struct synthetic first = synthetic_start("first"), second = synthetic_start("second");

	work(&first, TASK(7, 7, 1, 1), 8);
	work(&first, TASK(7, 7, 2, 2), 4);
	work(&first, TASK(7, 8, 2, 3), 2);
	synthetic_finish(&first);
	work(&second, TASK(7, 8, 2, 4), 1);
	work(&second, TASK(7, 7, 1, 1), 8);
	synthetic_finish(&second);
}

TEST(a_reused_id_is_another_task_and_a_task_is_one_through_all_files)
{
	yajl_val json;

	write_reuse();
	json = json_of("report --view processes -p 7 first second");
	EXPECT_EQ(16, json_integer_at(json, "processes/0/samples"));
	EXPECT_EQ(7, json_integer_at(json, "processes/1/samples"));
	EXPECT_EQ(7, json_integer_at(json, "processes/1/pid"));
	EXPECT_EQ(3, json_integer_at(json, "processes/1/threads"));
	json = json_of("report --view threads first second");
	EXPECT_EQ(2, json_integer_at(json, "threads/2/samples"));
	EXPECT_EQ(1, json_integer_at(json, "threads/3/samples"));
	EXPECT_EQ(8, json_integer_at(json, "threads/3/tid"));
}

TEST(exports_keep_the_holders_of_an_id_apart)
{
	yajl_val json;

	write_reuse();
	json = json_parse(run_shell("ksonde export -f firefox first second").out);
	EXPECT_EQ(4, json_length_at(json, "threads"));
	EXPECT_STREQ("5000000/5000000\n5000000/5000001\n5000000/8\n7/7\n",
		     run_shell("ksonde export -f perf-script first second | "
			       "awk '/^app/ { print $2 }' | LC_ALL=C sort -u")
			     .out);
	ASSERT_STATUS(0, run_shell("ksonde export -f pprof first | zcat | grep -qa '7#2'"));
}

TEST(a_perf_data_has_reused_pids_and_copies_too)
{
	struct perf_file file = { { { "cycles", .period = 1000 } } };
	yajl_val json;

	perf_file_open(&file, scratch_path("perf"));
	perf_file_exec(&file, 7, "app");
	for (int turn = 1; turn <= 2; turn++) {
		perf_file_fork(&file, 7, 8, 8);
		for (int i = 0; i < turn; i++)
			perf_file_sample(&file,
					 &(struct perf_file_sample){ .pid = 8, .ip = 0x1000 });
	}
	perf_file_close(&file);
	run_shell("cp perf copy; touch -d yesterday copy");
	json = json_of("report --view processes perf copy");
	EXPECT_EQ(2, json_integer_at(json, "processes/0/samples"));
	EXPECT_EQ(1, json_integer_at(json, "processes/1/samples"));
}

TEST(a_thread_that_is_caught_in_its_exit_stays_with_its_process)
{
	struct synthetic recording = synthetic_start("ksonde.data");

	work(&recording, TASK(7, 8, 0, 5), 1);
	work(&recording, TASK(7, 7, 1, 1), 2);
	work(&recording, TASK(7, 9, 0, 6), 4);
	synthetic_finish(&recording);
	EXPECT_EQ(7, json_integer_at(json_of("report --view processes"), "processes/0/samples"));
}

/* Returns the size of the file up to its 30th sample. */
static uint64_t write_with_losses(const char *name)
{
	struct synthetic recording = synthetic_start(name);
	struct sink *sink = recording.sink;
	uint64_t size;

	work(&recording, TASK(7, 7, 1, 1), 30);
	sink->totals(sink, &(struct sink_totals){ .accounts = { 33, 30, .lost = { 3 } } });
	size = synthetic_flush(&recording);
	work(&recording, TASK(7, 7, 1, 1), 20);
	sink->totals(sink,
		     &(struct sink_totals){ .accounts = { 55, 50, .lost = { 5 } }, .missed = 2 });
	synthetic_finish(&recording);
	return size;
}

TEST(a_file_that_is_named_twice_or_copied_counts_once)
{
	static const char *const files[] = { "a a", "a copy", "cut a", "a cut", "- a <a" };
	unsigned long size = write_with_losses("a");

	ASSERT_STATUS(0, run_shell("cp a copy && head -c %lu a >cut", size));
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		yajl_val json = json_of(xasprintf("info %s", files[i]));

		EXPECT_EQ(50, json_integer_at(json, "samples")) TH_LOG("%s", files[i]);
		EXPECT_EQ(50, json_integer_at(json, "delivered"));
		EXPECT_EQ(5, json_integer_at(json, "lost"));
		EXPECT_EQ(55, json_integer_at(json, "hits"));
		EXPECT_EQ(2, json_integer_at(json, "missed"));
	}
	EXPECT_CONTAINS(run_shell("ksonde info cut a").out, "30 of its samples are in the files");
	write_with_losses("alike");
	EXPECT_EQ(100, json_integer_at(json_of("info a alike"), "samples"));
}

TEST_HARNESS_MAIN
