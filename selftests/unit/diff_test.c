// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "lib/fakes/synthetic.h"
#include "lib/json_path.h"
#include "lib/run.h"
#include "profile/builder.h"
#include "profile/comparison.h"

#include "kselftest_harness.h"

struct part {
	int samples;
	const char *stack;
};

#define WRITE(name, ...) write_parts(name, (const struct part[]){ __VA_ARGS__, {} })

static void write_parts(const char *name, const struct part *parts)
{
	struct synthetic recording = synthetic_start(name);

	synthetic_thread(&recording, name, "");
	for (; parts->samples; parts++)
		for (int i = 0; i < parts->samples; i++)
			synthetic_sample(&recording, parts->stack, SYNTHETIC_MS);
	synthetic_finish(&recording);
}

TEST(changes_are_absolute_unless_shares_are_asked_for)
{
	yajl_val json;

	WRITE("a", { 500, "main slow" }, { 300, "main steady" }, { 200, "main old" });
	WRITE("b", { 1500, "main slow" }, { 310, "main steady" }, { 190, "main fresh" });
	EXPECT_CONTAINS(run_shell("ksonde diff a b | tr -s ' '").out,
			"total 1.00 s to 2.00 s, +1.00 s (+100.0%)\n\n"
			" SELF % OF ALL BEFORE AFTER FUNCTION FILE\n"
			" +1.00 s +100.0% grew 500 ms 1.50 s slow app\n"
			" -200 ms -20.0% gone 200 ms - old app\n"
			" +190 ms +19.0% new - 190 ms fresh app\n"
			"+10.0 ms +1.0% noise 300 ms 310 ms steady app\n");
	json = json_parse(run_shell("ksonde diff --relative --json a b").out);
	EXPECT_EQ(25, json_number_at(json, "functions/name=slow/percent"));
	EXPECT_EQ(-14.5, json_number_at(json, "functions/name=steady/percent"));
	EXPECT_TRUE(json_bool_at(json, "functions/name=steady/beyond_noise"));
	json = json_parse(run_shell("ksonde diff --sort total --json a b").out);
	EXPECT_EQ(1000 * SYNTHETIC_MS, json_integer_at(json, "functions/name=main/change"));
	EXPECT_STREQ("all;main;slow 500000000 1500000000\n",
		     run_shell("ksonde diff -f folded --focus slow a b").out);
}

TEST(a_uniform_slowdown_of_a_tenth_fails_the_check)
{
	struct ran ran;

	WRITE("a", { 150, "main f" }, { 100, "main g" }, { 50, "main h" });
	WRITE("b", { 165, "main f" }, { 110, "main g" }, { 55, "main h" });
	ran = run_shell("ksonde diff --fail-above 5 a b");
	ASSERT_STATUS(3, ran);
	EXPECT_CONTAINS(ran.err, "the total grew by more than 5%: 300 ms to 330 ms");
	ASSERT_STATUS(0, run_shell("ksonde diff --fail-above 10%% a b"));
	ASSERT_STATUS(0, run_shell("ksonde diff --fail-above 0 b a"));
	ASSERT_STATUS(0, run_shell("ksonde diff --fail-above 0 a a"));
	ASSERT_STATUS(0, run_shell("ksonde diff --fail-above 0 --relative a b"));
}

TEST(one_function_fails_the_check_only_beyond_noise)
{
	struct ran ran;

	WRITE("a", { 900, "main f" }, { 100, "main g" });
	WRITE("b", { 800, "main f" }, { 200, "main g" });
	ran = run_shell("ksonde diff --fail-above 5 a b");
	ASSERT_STATUS(3, ran);
	EXPECT_CONTAINS(ran.err, "ksonde: g grew by more than 5%");
	WRITE("a", { 18, "main f" }, { 2, "main g" });
	WRITE("b", { 16, "main f" }, { 4, "main g" });
	ASSERT_STATUS(0, run_shell("ksonde diff --fail-above 5 a b"));
}

TEST(what_was_counted_and_not_sampled_has_no_noise)
{
	for (int hits = 10; hits <= 11; hits++) {
		struct synthetic recording =
			synthetic_start(hits == 10 ? "ksonde.data.old" : "ksonde.data");

		recording.sink->event(recording.sink,
				      &(struct sink_event){ "kprobe:f", "hits", .period = 1 });
		recording.next.event = 1;
		for (int i = 0; i < hits; i++)
			synthetic_sample(&recording, "main k:f", 1);
		synthetic_finish(&recording);
	}
	ASSERT_STATUS(3, run_shell("ksonde diff --fail-above 9"));
}

/* 2,000 samples that fall by chance on 200 functions, of which the first are the hottest. */
static void draw_run(struct selection *selection, unsigned int *seed)
{
	struct profile *profile = profile_create();
	struct profile_builder *builder = profile_builder_create(profile);
	struct synthetic run = { .sink = profile_builder_sink(builder) };

	run.sink->run(run.sink, &(struct sink_run){ 0, 0, "", "", "", "", "", "", 2 });
	run.sink->event(run.sink, &(struct sink_event){ "cpu-clock", "ns", 1000 });
	synthetic_window(&run);
	for (int i = 0; i < 200; i++)
		synthetic_node(&run, 0, synthetic_frame(&run, SYNTHETIC_APP, xasprintf("f%d", i)));
	for (int i = 0; i < 2000; i++)
		synthetic_sample_at(&run, 1 + rand_r(seed) % (1 + rand_r(seed) % 200),
				    SYNTHETIC_MS);
	profile_builder_finish(builder);
	error_free(selection_make(profile, &(struct selection_options){}, selection));
}

TEST(chance_alone_marks_a_function_in_at_most_one_comparison_of_a_hundred)
{
	unsigned int seed = 1, alarms = 0;

	for (int trial = 0; trial < 300; trial++) {
		struct selection before, after;
		struct comparison comparison;
		bool alarm = false;

		draw_run(&before, &seed);
		draw_run(&after, &seed);
		ASSERT_EQ(NULL, comparison_make(&before, &after, &(struct comparison_options){},
						&comparison));
		vector_for_each(change, &comparison.functions)
			alarm |= change_is_real(change);
		alarms += alarm;
		comparison_release(&comparison);
	}
	EXPECT_LE(alarms, 3);
}

TEST(functions_match_across_builds)
{
	WRITE("a", { 1, "main f.isra.0" }, { 2, "main g g.part.3" }, { 3, "main h.llvm.1234" },
	      { 4, "main cow::moo::h0123456789abcdef" }, { 5, "main>moved" },
	      { 6, "main go.Part.func1" }, { 7, "main k:read" });
	WRITE("b", { 1, "main f.constprop.2.isra.1" }, { 2, "main g" }, { 3, "main c:h.cold" },
	      { 4, "main cow::moo::hfedcba9876543210" }, { 5, "main moved" },
	      { 6, "main go.Part.func1" }, { 7, "main c:read" });
	EXPECT_STREQ("all;main;f 1 1\nall;main;g 2 2\nall;main;h 3 3\nall;main;cow::moo 4 4\n"
		     "all;main;moved 5 5\nall;main;go.Part.func1 6 6\n"
		     "all;main;read_[k] 7 0\nall;main;read 0 7\n",
		     run_shell("ksonde diff -f folded --weight samples a b").out);
}

static char *box_of(const char *name, const char *attribute)
{
	return run_shell(
		       "xmllint --xpath 'string(//*[@id=\"frames\"]/*[starts-with(*[1], \"%s\")]/*[2]/@%s)' d.svg",
		       name, attribute)
		.out;
}

TEST(the_flame_graph_is_red_for_growth_and_keeps_what_is_gone)
{
	WRITE("a", { 100, "main slow" }, { 200, "main steady" }, { 200, "main old" });
	WRITE("b", { 295, "main slow" }, { 205, "main steady" });
	ASSERT_STATUS(0, run_shell("ksonde diff a b -o d.svg && xmllint --noout d.svg"));
	EXPECT_STREQ("#f06858\n", box_of("slow", "fill"));
	EXPECT_STREQ("#609ae8\n", box_of("old", "fill"));
	EXPECT_STREQ("#e0e1e5\n", box_of("steady", "fill"));
	EXPECT_STREQ("20.000000%\n", box_of("old", "width"));
}

TEST(wrong_usage_and_unlike_recordings_are_explained)
{
	struct synthetic other = synthetic_start("other");
	struct ran ran;

	WRITE("a", { 1, "main" });
	other.sink->event(other.sink, &(struct sink_event){ "cycles", "cycles", 1000 });
	other.next.event = 1;
	synthetic_sample(&other, "main", 5);
	synthetic_finish(&other);
	ran = run_shell("ksonde diff other a");
	ASSERT_STATUS(1, ran);
	EXPECT_CONTAINS(ran.err, "a: the event 'cycles' was not recorded");
	ran = run_shell("ksonde diff a");
	ASSERT_STATUS(2, ran);
	EXPECT_CONTAINS(ran.err, "two recordings, not 1");
	ASSERT_STATUS(2, run_shell("ksonde diff --fail-above much a a"));
	ASSERT_STATUS(1, run_shell("ksonde diff a other -o other"));
	ASSERT_STATUS(0, run_shell("ksonde info other"));
}

struct blemishes {
	struct sink_totals totals;
	uint32_t end_flags;
	int truncated;
};

/* 1,000 samples. */
static void write_blemished(const char *name, struct blemishes blemishes)
{
	struct synthetic recording = synthetic_start(name);

	for (int i = 0; i < 1000; i++) {
		recording.next.user_end = i < blemishes.truncated ? KSONDE_END_NO_INFO :
								    KSONDE_END_COMPLETE;
		synthetic_sample(&recording, i < blemishes.truncated ? "f" : "main f",
				 SYNTHETIC_MS);
	}
	recording.sink->totals(recording.sink, &blemishes.totals);
	recording.sink->end(recording.sink,
			    &(struct sink_end){ .has_phases = true, .flags = blemishes.end_flags });
	synthetic_flush(&recording);
}

#define EXPECT_NO_VERDICT(arguments, reason)                                          \
	do {                                                                          \
		struct ran ran = run_shell("ksonde diff --fail-above %s", arguments); \
		EXPECT_EQ(4, ran.status) TH_LOG("%s: %s", arguments, ran.err);        \
		EXPECT_CONTAINS(ran.err, reason);                                     \
	} while (0)

TEST(a_recording_with_a_hole_gives_no_verdict_on_either_side)
{
	static const struct {
		struct blemishes blemishes;
		const char *reason;
	} cases[] = {
		{ { .totals.accounts.lost = { 1000 } }, "b lost 50.0% of its samples" },
		{ { .totals.missed = 250 }, "b lost 20.0%" },
		{ { .totals.missed_returns = 250 }, "b lost 20.0%" },
		{ { .totals.throttled = 1 }, "throttled" },
		{ { .end_flags = SINK_END_STOPPED }, "b was stopped" },
		{ { .end_flags = SINK_END_GAPS }, "b lacks some of its tasks" },
		{ { .end_flags = SINK_END_CRASHED }, "killed by a signal" },
	};

	write_blemished("a", (struct blemishes){});
	ASSERT_STATUS(0, run_shell("cp a b; ksonde diff --fail-above 5 a b"));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		write_blemished("b", cases[i].blemishes);
		EXPECT_NO_VERDICT("5 a b", cases[i].reason);
		EXPECT_NO_VERDICT("5 b a", cases[i].reason);
		ASSERT_STATUS(0, run_shell("ksonde diff a b"));
	}
}

TEST(a_cut_file_gives_no_verdict)
{
	struct synthetic cut = synthetic_start("b");

	WRITE("a", { 1000, "main f" });
	for (int i = 0; i < 500; i++)
		synthetic_sample(&cut, "main f", SYNTHETIC_MS);
	synthetic_flush(&cut);
	EXPECT_NO_VERDICT("5 a b", "no verdict: b is cut short");
}

TEST(a_side_without_samples_or_with_too_few_gives_no_verdict)
{
	WRITE("a", { 500, "main f" }, { 2, "main rare" });
	WRITE("b", { 500, "main renamed" }, { 6, "main rare" });
	WRITE("empty", {});
	EXPECT_NO_VERDICT("5 --focus typo a b", "a has no samples that pass the filters");
	EXPECT_NO_VERDICT("5 --focus f a b", "b has no samples that pass the filters");
	EXPECT_NO_VERDICT("5 --comm a --relative a b", "b has no samples that pass the filters");
	EXPECT_NO_VERDICT("5 a empty", "empty has no samples of this event");
	EXPECT_NO_VERDICT("5 --focus rare a b", "so few samples");
}

TEST(a_light_loss_withholds_the_verdict_only_if_it_could_turn_it)
{
	write_blemished("whole", (struct blemishes){});
	write_blemished("lossy", (struct blemishes){ .totals.accounts.lost = { 30 } });
	WRITE("more", { 1040, "main f" });
	ASSERT_STATUS(0, run_shell("ksonde diff --fail-above 5 whole lossy"));
	EXPECT_NO_VERDICT("2 whole lossy", "could turn the result");
	EXPECT_NO_VERDICT("2 lossy more", "could turn the result");
	WRITE("more", { 1100, "main f" });
	ASSERT_STATUS(3, run_shell("ksonde diff --fail-above 2 lossy more"));
}

TEST(missing_callers_withhold_a_verdict_that_rests_on_them)
{
	write_blemished("a", (struct blemishes){});
	write_blemished("b", (struct blemishes){ .truncated = 400 });
	ASSERT_STATUS(0, run_shell("ksonde diff --fail-above 5 a b"));
	EXPECT_NO_VERDICT("5 --focus main a b", "lack their callers");
	EXPECT_NO_VERDICT("5 --sort total a b", "lack their callers");
}

TEST(numbers_of_samples_at_different_rates_give_no_verdict)
{
	for (int slow = 0; slow < 2; slow++) {
		struct synthetic recording = synthetic_start(slow ? "b" : "a");

		recording.sink->event(recording.sink, &(struct sink_event){ "cycles", "cycles",
									    slow ? 500 : 1000 });
		recording.next.event = 1;
		for (int i = 0; i < 500; i++)
			synthetic_sample(&recording, "main", slow ? 2000 : 1000);
		synthetic_finish(&recording);
	}
	ASSERT_STATUS(3, run_shell("ksonde diff --fail-above 5 a b"));
	EXPECT_NO_VERDICT("5 --weight samples a b", "different rates");
}

/* 500 samples in each of two functions without symbols. */
static void write_stripped(const char *name, uint8_t build, uint64_t offset)
{
	struct synthetic recording = synthetic_start(name);
	const struct sink_place unnamed = { "", "" };

	recording.sink->object(recording.sink,
			       &(struct sink_object){
				       OBJECT_FILE, UNNAMED_STRIPPED, "/bin/tool", { build }, 1 });
	for (uint64_t address = offset; address <= offset + 0x100; address += 0x100) {
		recording.sink->frame(recording.sink,
				      &(struct sink_frame){ SYNTHETIC_UNKNOWN + 1, address, address,
							    &unnamed, 1 });
		synthetic_node(&recording, 0, ++recording.frames);
		for (int i = 0; i < 500; i++)
			synthetic_sample_at(&recording, recording.nodes, SYNTHETIC_MS);
	}
	synthetic_finish(&recording);
}

TEST(code_without_symbols_is_matched_by_offset_only_within_one_build)
{
	write_stripped("a", 1, 0x1000);
	write_stripped("again", 1, 0x1000);
	write_stripped("rebuilt", 2, 0x1100);
	EXPECT_STREQ("all;tool+0x1000 500 500\nall;tool+0x1100 500 500\n",
		     run_shell("ksonde diff -f folded --weight samples a again").out);
	EXPECT_STREQ("all;[unnamed in tool] 1000 1000\n",
		     run_shell("ksonde diff -f folded --weight samples a rebuilt").out);
	ASSERT_STATUS(0, run_shell("ksonde diff --fail-above 5 a rebuilt"));
}

TEST(names_on_one_side_only_give_no_verdict)
{
	WRITE("a", { 500, "main c:read" });
	WRITE("b", { 500, "main c:0x1234" });
	EXPECT_NO_VERDICT("5 a b", "b has no names for libc.so.6");
	EXPECT_NO_VERDICT("5 b a", "b has no names for libc.so.6");
}

TEST_HARNESS_MAIN
