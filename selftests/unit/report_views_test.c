// SPDX-License-Identifier: GPL-2.0-only
#include <sys/resource.h>

#include "lib/fakes/synthetic.h"
#include "lib/reports.h"
#include "lib/run.h"
#include "lib/terminal.h"

#include "kselftest_harness.h"

static void write_simple(const char *name)
{
	struct synthetic recording = synthetic_start(name);

	synthetic_sample(&recording, "main parse>next_token", 20 * SYNTHETIC_MS);
	synthetic_sample(&recording, "main run c:read k:vfs_read", 40 * SYNTHETIC_MS);
	synthetic_window(&recording);
	synthetic_sample(&recording, "main run c:read k:vfs_read", 30 * SYNTHETIC_MS);
	synthetic_sample(&recording, "main run", 10 * SYNTHETIC_MS);
	synthetic_finish(&recording);
}

TEST(functions_have_self_and_total_time)
{
	write_simple("ksonde.data");
	EXPECT_STREQ("app --work\n"
		     "cpu-clock: 100 ms in 4 samples, 0 lost, 0.0% of stacks truncated\n"
		     "\n"
		     "      SELF      %       TOTAL      %  FUNCTION              FILE\n"
		     "   70.0 ms  70.0%     70.0 ms  70.0%  vfs_read              [kernel]\n"
		     "   20.0 ms  20.0%     20.0 ms  20.0%  next_token (inlined)  app\n"
		     "   10.0 ms  10.0%     80.0 ms  80.0%  run                   app\n"
		     "         -      -      100 ms 100.0%  main                  app\n"
		     "         -      -     70.0 ms  70.0%  read                  libc.so.6\n"
		     "         -      -     20.0 ms  20.0%  parse                 app\n",
		     run_shell("ksonde report").out);
}

TEST(the_tree_indents_only_where_it_forks)
{
	write_simple("ksonde.data");
	EXPECT_STREQ("     TOTAL      %        SELF      %  CALLS\n"
		     "    100 ms 100.0%           -      -  app\n"
		     "    100 ms 100.0%           -      -  main\n"
		     "   80.0 ms  80.0%     10.0 ms  10.0%  ├ run\n"
		     "   70.0 ms  70.0%           -      -  │ read\n"
		     "   70.0 ms  70.0%     70.0 ms  70.0%  │ vfs_read [k]\n"
		     "   20.0 ms  20.0%           -      -  └ parse\n"
		     "   20.0 ms  20.0%     20.0 ms  20.0%    next_token (inlined)\n",
		     run_shell("ksonde report --view tree | tail -n +4").out);
}

TEST(recursion_is_never_counted_twice)
{
	struct synthetic recording = synthetic_start("ksonde.data");
	yajl_val json;

	synthetic_sample(&recording, "main f f f", 1);
	synthetic_sample(&recording, "main f g f g", 10);
	synthetic_sample(&recording, "main g>g>f", 100);
	synthetic_sample(&recording, "main f", 1000);
	synthetic_finish(&recording);
	json = reported_json("");
	EXPECT_EQ(1111, json_integer_at(json, "functions/name=f/total"));
	EXPECT_EQ(4, json_integer_at(json, "functions/name=f/total_samples"));
	EXPECT_EQ(1101, json_integer_at(json, "functions/name=f/self"));
	EXPECT_EQ(110, json_integer_at(json, "functions/name=g/total"));
	EXPECT_EQ(10, json_integer_at(json, "functions/name=g/self"));
	EXPECT_FALSE(json_bool_at(json, "functions/name=f/inlined"));
}

TEST(deep_recursion_folds_into_a_row_and_needs_no_stack)
{
	struct synthetic recording = synthetic_start("ksonde.data");
	uint32_t even = synthetic_frame(&recording, SYNTHETIC_APP, "even");
	uint32_t odd = synthetic_frame(&recording, SYNTHETIC_APP, "odd");
	uint32_t node = 0;
	struct ran ran;

	for (int depth = 0; depth < 16000; depth++) {
		node = synthetic_node(&recording, node, depth % 2 ? odd : even);
		synthetic_sample_at(&recording, node, 1);
	}
	synthetic_finish(&recording);
	ran = run_shell("ulimit -s 128; ksonde report --view tree --min-percent 0 && %s",
			"ksonde report >/dev/null && ksonde export -f svg >/dev/null");
	ASSERT_STATUS(0, ran);
	EXPECT_EQ(8, count_lines(ran.out));
	EXPECT_CONTAINS(ran.out, "16.0 us  99.9%  (the last 2 recur 7,999 times)\n");
}

TEST(the_tree_keeps_thread_names_and_truncated_stacks_apart)
{
	struct synthetic recording = synthetic_start("ksonde.data");
	char *rows = "";
	yajl_val json;

	synthetic_sample(&recording, "main work", 8);
	synthetic_thread(&recording, "pool", "");
	synthetic_sample(&recording, "main work", 4);
	synthetic_sample(&recording, "", 1);
	recording.next.user_end = KSONDE_END_DEPTH;
	synthetic_sample(&recording, "main work", 2);
	synthetic_finish(&recording);
	json = reported_json("--view tree");
	for (size_t i = 0; i < json_length_at(json, "tree"); i++)
		rows = xasprintf("%s%ld:%s=%ld/%ld\n", rows,
				 json_integer_at(json, "tree/%zu/depth", i),
				 json_string_at(json, "tree/%zu/name", i),
				 json_integer_at(json, "tree/%zu/self", i),
				 json_integer_at(json, "tree/%zu/total", i));
	EXPECT_STREQ("0:app=0/8\n1:main=0/8\n2:work=8/8\n"
		     "0:pool=1/7\n1:main=0/4\n2:work=4/4\n"
		     "1:[truncated]=0/2\n2:main=0/2\n3:work=2/2\n",
		     rows);
	EXPECT_EQ(3, json_integer_at(json, "tree/6/parent"));
	EXPECT_CONTAINS(run_shell("ksonde report").out, "25.0% of stacks truncated");
}

TEST(rows_are_cut_by_count_or_share_and_the_report_says_so)
{
	write_simple("ksonde.data");
	EXPECT_EQ(2, json_length_at(reported_json("--limit 2"), "functions"));
	EXPECT_EQ(3, json_length_at(reported_json("--min-percent 10"), "functions"));
	EXPECT_EQ(2, json_length_at(reported_json("--min-percent 10.1%"), "functions"));
	EXPECT_STREQ("run", json_string_at(reported_json("--sort total"), "functions/1/name"));
	EXPECT_EQ(5, json_length_at(reported_json("--view tree --min-percent 21"), "tree"));
	EXPECT_STREQ("read", json_string_at(reported_json("--view tree --limit 4"), "tree/3/name"));
	EXPECT_CONTAINS(run_shell("ksonde report --limit 2").out, "2 of 6 functions");
	EXPECT_CONTAINS(run_shell("ksonde report --view tree --limit 2").out, "are left out");
}

TEST(several_files_are_read_as_one)
{
	yajl_val json;

	write_simple("a");
	write_simple("b");
	json = reported_json("a - <b");
	EXPECT_EQ(8, json_integer_at(json, "samples"));
	EXPECT_EQ(6, json_length_at(json, "functions"));
	EXPECT_EQ(160 * SYNTHETIC_MS, json_integer_at(json, "functions/name=run/total"));
}

TEST(events_are_chosen_and_weighed)
{
	struct synthetic recording = synthetic_start("ksonde.data");
	struct ran ran;

	recording.sink->event(recording.sink, &(struct sink_event){ "cycles", "cycles", 999 });
	recording.sink->event(recording.sink, &(struct sink_event){ "kprobe:f", "hits" });
	recording.next.event = 2;
	synthetic_sample(&recording, "probed", 1);
	recording.next.event = 1;
	synthetic_sample(&recording, "rare", 3000000);
	synthetic_sample(&recording, "often", 1);
	synthetic_sample(&recording, "often", 1);
	synthetic_finish(&recording);

	ran = run_shell("ksonde report");
	EXPECT_STREQ("ksonde: showing cycles; -e can also choose kprobe:f\n", ran.err);
	EXPECT_CONTAINS(ran.out, "cycles: 3.00 M cycles in 3 samples");
	EXPECT_EQ(2, json_length_at(reported_json(""), "functions"));
	EXPECT_STREQ("rare", json_string_at(reported_json(""), "functions/0/name"));
	EXPECT_STREQ("often",
		     json_string_at(reported_json("--weight samples"), "functions/0/name"));
	EXPECT_STREQ("samples", json_string_at(reported_json("--weight samples"), "unit"));
	EXPECT_STREQ("app;probed 1\n", run_shell("ksonde export -f folded -e kprobe:f").out);
	EXPECT_CONTAINS(run_shell("ksonde report -e cpu-clock").err, "cpu-clock has no samples");
	ran = run_shell("ksonde report -e cycle");
	ASSERT_STATUS(1, ran);
	EXPECT_CONTAINS(ran.err, "cpu-clock, cycles, kprobe:f");
}

TEST(text_fits_a_terminal_and_is_whole_and_plain_in_a_pipe)
{
	struct synthetic recording = synthetic_start("ksonde.data");
	char *name = xasprintf("long_%0200d_end", 0);
	char *path = "main";

	for (int fork = 0; fork < 40; fork++) {
		synthetic_sample(&recording, xasprintf("%s c:%s", path, name), 1);
		path = xasprintf("%s f%d", path, fork);
	}
	synthetic_finish(&recording);
	for (int columns = 60; columns <= 120; columns += 20) {
		EXPECT_EQ(columns, widest_line(on_terminal(columns, "NO_COLOR=1 ksonde report")));
		EXPECT_EQ(columns, widest_line(on_terminal(
					   columns, "NO_COLOR=1 ksonde report --view tree")));
		EXPECT_GE(columns, widest_line(on_terminal(columns, "NO_COLOR=1 ksonde info")));
	}
	EXPECT_CONTAINS(on_terminal(80, "ksonde report"), "\033[1m");
	EXPECT_CONTAINS(on_terminal(80, "ksonde report"), "30 of 41 functions");
	EXPECT_CONTAINS(run_shell("ksonde report").out, name);
	EXPECT_EQ(NULL, strchr(run_shell("TERM=xterm ksonde report").out, '\033'));
}

static long cpu_ms(const struct rusage *usage)
{
	return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000 +
	       (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1000;
}

TEST(a_million_samples_on_100000_stacks_fit_in_200_mb)
{
	static const char *const verbs[] = { "report", "report --view lines", "export -f svg" };
	struct rusage usage = {};

	synthetic_large("ksonde.data", 1000000, 100000, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		struct ran ran = run_shell("ksonde-plain %s", verbs[i]);
		long before = cpu_ms(&usage);

		getrusage(RUSAGE_CHILDREN, &usage);
		TH_LOG("%s: %ld ms of CPU, peak so far %ld KB", verbs[i], cpu_ms(&usage) - before,
		       usage.ru_maxrss);
		EXPECT_CONTAINS(ran.out, "1000 s in 1,000,000 samples");
		EXPECT_LT(usage.ru_maxrss, 200 * 1000);
	}
}

TEST_HARNESS_MAIN
