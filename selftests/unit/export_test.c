// SPDX-License-Identifier: GPL-2.0-only
#include "lib/fakes/synthetic.h"
#include "lib/json_path.h"
#include "lib/run.h"

#include "kselftest_harness.h"

#define HOSTILE "a;\"'</script>]]>&\033[2J\n\xff\xc3(\xc2\x9b\xe2\x80\xae\xed\xa0\x80é"
#define HOSTILE_END "\\xff\\xc3(\\xc2\\x9b\\xe2\\x80\\xae\\xed\\xa0\\x80é"
#define HOSTILE_SHOWN "\"'</script>]]>&\\x1b[2J\\x0a" HOSTILE_END

static char *xpath(const char *expression)
{
	char *text = run_shell("xmllint --xpath '%s' flame.svg", expression).out;

	text[strcspn(text, "\n")] = '\0';
	return text;
}

static char *box_of(const char *name, const char *attribute)
{
	return xpath(xasprintf("string(//*[@id=\"frames\"]/*[starts-with(*[1], \"%s\")]/*[2]/@%s)",
			       name, attribute));
}

TEST(folded_stacks_mark_each_kind_of_frame)
{
	struct synthetic recording = synthetic_start("ksonde.data");

	synthetic_sample(&recording, "main f>g>h c:read k:vfs_read", 5);
	synthetic_sample(&recording, "main j:script", 6);
	synthetic_sample(&recording, "main c:0x1234", 3);
	synthetic_sample(&recording, "main c:0x1299", 4);
	synthetic_sample(&recording, "main u:0x7f00", 8);
	recording.next.user_end = KSONDE_END_NO_INFO;
	synthetic_sample(&recording, "deep", 9);
	synthetic_thread(&recording, "kworker/0:1", "");
	recording.next.user_end = KSONDE_END_NONE;
	synthetic_sample(&recording, "k:kthread", 10);
	synthetic_finish(&recording);
	EXPECT_STREQ("app;main;f;g_[i];h_[i];read;vfs_read_[k] 5\n"
		     "app;main;script_[j] 6\n"
		     "app;main;libc.so.6+0x1200 7\n"
		     "app;main;[unknown] 8\n"
		     "app;[truncated];deep 9\n"
		     "kworker/0:1;kthread_[k] 10\n",
		     run_shell("ksonde export -f folded").out);
	EXPECT_CONTAINS(run_shell("ksonde export -f folded --weight samples").out, "+0x1200 2\n");
}

TEST(folded_names_are_never_taken_for_counts_or_comments)
{
	struct synthetic recording = synthetic_start("ksonde.data");

	synthetic_thread(&recording, "", "");
	synthetic_sample(&recording, "", 1);
	synthetic_thread(&recording, "#pool 7", "");
	synthetic_sample(&recording, "", 2);
	synthetic_finish(&recording);
	EXPECT_STREQ("[unnamed] 1\n_pool_7 2\n", run_shell("ksonde export -f folded").out);
}

TEST(flames_are_as_wide_as_they_weigh_and_stand_on_their_callers)
{
	struct synthetic recording = synthetic_start("ksonde.data");

	synthetic_sample(&recording, "main zebra stripe", 50);
	synthetic_sample(&recording, "main zebra", 10);
	synthetic_sample(&recording, "main ant", 25);
	synthetic_sample(&recording, "main", 15);
	synthetic_finish(&recording);
	ASSERT_EQ(0, run_shell("ksonde export -o flame.svg").status);
	EXPECT_STREQ("6", xpath("count(//*[@id=\"frames\"]/*)"));
	EXPECT_STREQ("100.000000%", box_of("main", "width"));
	EXPECT_STREQ("0.000000%", box_of("ant", "x"));
	EXPECT_STREQ("25.000000%", box_of("zebra", "x"));
	EXPECT_STREQ("60.000000%", box_of("zebra", "width"));
	EXPECT_STREQ("25.000000%", box_of("stripe", "x"));
	EXPECT_STREQ("0", box_of("stripe", "y"));
	EXPECT_STREQ("18", box_of("ant", "y"));
}

TEST(a_recording_without_samples_still_gives_a_picture)
{
	struct synthetic recording = synthetic_start("ksonde.data");
	struct ran ran;

	synthetic_finish(&recording);
	ran = run_shell("ksonde export -f svg | xmllint --noout -");
	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.err, "has no samples");
}

static void write_hostile(void)
{
	struct synthetic recording = synthetic_start_target("ksonde.data", HOSTILE);
	struct sink *sink = recording.sink;
	uint32_t object = SYNTHETIC_UNKNOWN + 1, node;

	sink->event(sink, &(struct sink_event){ HOSTILE, HOSTILE, .period = 2 });
	sink->object(sink, &(struct sink_object){ .path = "/" HOSTILE });
	sink->notice(sink, HOSTILE);
	synthetic_thread(&recording, HOSTILE, HOSTILE);
	node = synthetic_node(&recording, 0, synthetic_frame(&recording, object, ""));
	node = synthetic_node(&recording, node, synthetic_frame(&recording, object, HOSTILE));
	recording.next.event = 1;
	recording.next.user_end = KSONDE_END_BAD_FRAME;
	synthetic_sample_at(&recording, node, 2);
	synthetic_finish(&recording);
}

TEST(hostile_names_stay_text_in_every_output)
{
	static const char *const verbs[] = {
		"report",
		"report --view tree",
		"report --json",
		"report --view tree --json",
		"info",
		"info --json",
		"export -f folded",
		"export -f svg",
		"export -f firefox",
		"export -f html",
		"diff ksonde.data ksonde.data",
		"diff -f json ksonde.data ksonde.data",
		"diff -f svg ksonde.data ksonde.data",
		"diff -f folded ksonde.data ksonde.data",
	};

	write_hostile();
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		struct ran ran = run_shell("ksonde %s >out 2>&1 && iconv -f UTF-8 out", verbs[i]);

		ASSERT_STATUS(0, ran);
		EXPECT_CONTAINS(ran.out, "\\xc3(");
		EXPECT_EQ(NULL, strpbrk(ran.out, "\033\x9b\xae\xff"));
		EXPECT_EQ(NULL, strstr(ran.out, "[2J\n"));
	}
}

TEST(hostile_names_come_back_from_each_format)
{
	struct ran folded;

	write_hostile();
	folded = run_shell("ksonde export -f folded");
	EXPECT_EQ(1, count_lines(folded.out));
	EXPECT_CONTAINS(folded.out, "+0x0;a:" HOSTILE_SHOWN " 2\n");
	EXPECT_STREQ("a;\"'</script>]]>&\033[2J\n" HOSTILE_END,
		     json_string_at(json_parse(run_shell("ksonde report --json").out),
				    "functions/0/name"));
	ASSERT_EQ(0, run_shell("ksonde export -o flame.svg && xmllint --noout flame.svg").status);
	EXPECT_STREQ("1", xpath("count(//*[local-name()=\"script\"])"));
	EXPECT_STREQ("a;" HOSTILE_SHOWN, xpath("string(//*[@id=\"frames\"]/*[last()]/*[3])"));
}

TEST_HARNESS_MAIN
