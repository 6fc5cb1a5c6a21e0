// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12 arm64 newest */
/* ksonde record: events, rates, ways to unwind, and what becomes of the file. */
#include <signal.h>
#include <sys/stat.h>

#include "lib/guest/recorder.h"
#include "lib/json_path.h"

#include "kselftest_harness.h"

static uint64_t weight_of(const struct captured *recording, const char *text)
{
	uint64_t weight = 0;

	vector_for_each(sample, &recording->samples)
		weight += strstr(sample->stack, text) ? sample->given.weight : 0;
	return weight;
}

static size_t count_flagged(const struct captured *recording, uint8_t flag)
{
	size_t count = 0;

	vector_for_each(sample, &recording->samples)
		count += !!(sample->given.flags & flag);
	return count;
}

static size_t count_complete(const struct captured *recording)
{
	size_t count = 0;

	vector_for_each(sample, &recording->samples)
		count += sample->given.user_end == KSONDE_END_COMPLETE;
	return count;
}

TEST(a_plain_run_gives_whole_stacks_and_says_what_to_type_next)
{
	struct ran ran = run_shell("ksonde record -- recorded steady 600");
	struct captured *recording;

	ASSERT_STATUS(0, ran);
	recording = recording_in("ksonde.data");
	EXPECT_TRUE(recording->ended);
	EXPECT_GT(captured_count(recording, ";main;spin"), 30);
	EXPECT_EQ(recording->totals.items[0].accounts.delivered, recording->samples.count);
	EXPECT_STREQ("", ran.out);
	EXPECT_CONTAINS(ran.err, "none lost\n");
	EXPECT_CONTAINS(ran.err, "% complete");
	EXPECT_CONTAINS(ran.err, " ksonde report\n");
	EXPECT_EQ(NULL, strchr(ran.err, '\033'));
	EXPECT_EQ(0, sessions_now());
}

TEST(probes_count_exactly_and_several_events_share_a_recording)
{
	struct started bystander = start_shell("nice recorded calls 1000000000");
	struct ran ran = run_shell("ksonde record -e kprobe:" GETPPID ",kretprobe:" GETPPID
				   " -e page-faults:u -c 1 -- recorded calls 1000");
	size_t calls[3] = {}, faults = 0;
	struct captured *recording;

	started_finish(&bystander, SIGKILL);
	ASSERT_STATUS(0, ran);
	recording = recording_in("ksonde.data");
	ASSERT_EQ(3, recording->events.count);
	EXPECT_STREQ("kretprobe:" GETPPID, recording->events.items[1]);
	vector_for_each(sample, &recording->samples) {
		bool is_return = sample->given.event == 1;

		calls[sample->given.event] +=
			!!strstr(sample->stack, ";main;ask_for_parent;getppid;");
		faults += sample->given.event == 2;
		ASSERT_EQ(is_return, !!(sample->given.flags & SINK_SAMPLE_RETURN));
	}
	EXPECT_EQ(1000, calls[0]);
	EXPECT_EQ(1000, calls[1]);
	EXPECT_EQ(1000, recording->totals.items[0].accounts.delivered);
	EXPECT_EQ(faults, recording->totals.items[2].accounts.delivered);
	EXPECT_GT(faults, 10);
	/* The first fault is in the first instructions of ld.so. */
	EXPECT_EQ(recording->samples.count, count_complete(recording));
}

TEST(a_period_takes_every_nth_event_and_weighs_as_much)
{
	struct ran ran =
		run_shell("taskset 1 ksonde record -e page-faults:u -c 10 -- recorded faults 2000");
	struct captured *recording;

	ASSERT_STATUS(0, ran);
	recording = recording_in("ksonde.data");
	EXPECT_GE(captured_count(recording, ";main;touch_pages"), 200);
	EXPECT_LE(captured_count(recording, ";main;touch_pages"), 201);
	EXPECT_EQ(10 * captured_count(recording, ";touch_pages"),
		  weight_of(recording, ";touch_pages"));
}

TEST(a_frequency_sets_the_weight_of_a_clock_sample)
{
	struct ran ran = run_shell(RECORD_USER_TIME "-F 100 -- recorded spin 500");
	struct captured *recording;

	ASSERT_STATUS(0, ran);
	recording = recording_in("ksonde.data");
	EXPECT_GT(captured_count(recording, ";spin"), 10);
	EXPECT_LE(captured_count(recording, ";spin"), 75);
	EXPECT_EQ(10000000 * captured_count(recording, ";spin"), weight_of(recording, ";spin"));
}

#define RECORD_FAULTS(options) \
	run_shell("ksonde record -e page-faults:u -c 1 " options " -- recorded faults 100")

TEST(copied_stacks_are_whole_too)
{
	struct ran ran = RECORD_FAULTS("--unwind copy");
	struct captured *recording;

	ASSERT_STATUS(0, ran);
	recording = recording_in("ksonde.data");
	EXPECT_GE(captured_count(recording, ";main;touch_pages"), 100);
	EXPECT_EQ(recording->samples.count, count_complete(recording));
	EXPECT_EQ(0, count_flagged(recording, SINK_SAMPLE_IN_KERNEL));
}

TEST(past_the_table_quota_the_fallback_takes_over_with_one_notice)
{
	struct ran ran = RECORD_FAULTS("-q --table-quota 4k");
	struct captured *recording;

	ASSERT_STATUS(0, ran);
	recording = recording_in("ksonde.data");
	EXPECT_EQ(1, count_lines(ran.err));
	ASSERT_EQ(1, recording->notices.count);
	EXPECT_CONTAINS(recording->notices.items[0], "--table-quota");
	EXPECT_CONTAINS(ran.err, recording->notices.items[0]);
	EXPECT_GE(captured_count(recording, ";main;touch_pages"), 100);
	EXPECT_EQ(recording->samples.count, count_complete(recording));
}

TEST(stacks_can_be_cut_or_left_out)
{
	struct ran ran = RECORD_FAULTS("--max-frames 2");
	struct captured *recording;

	ASSERT_STATUS(0, ran);
	recording = recording_in("ksonde.data");
	EXPECT_GE(captured_count(recording, "main;touch_pages"), 100);
	EXPECT_EQ(0, captured_count(recording, ";main;touch_pages"));
	EXPECT_CONTAINS(ran.err, "ksonde info");

	ran = RECORD_FAULTS("--unwind none");
	ASSERT_STATUS(0, ran);
	recording = recording_in("ksonde.data");
	EXPECT_GE(recording->samples.count, 100);
	EXPECT_EQ(0, captured_count(recording, "touch_pages"));
}

TEST(the_file_is_private_to_the_user_behind_sudo_and_keeps_its_forerunner)
{
	struct stat status;
	struct ran ran;

	scratch_file("my data", "earlier");
	ran = run_shell("SUDO_UID=65534 SUDO_GID=65534 " RECORD_USER_TIME
			"-o 'my data' -a -d 10ms");
	ASSERT_STATUS(0, ran);
	ASSERT_EQ(0, stat(scratch_path("my data"), &status));
	EXPECT_EQ(0600, status.st_mode & 07777);
	EXPECT_EQ(65534, status.st_uid);
	EXPECT_STREQ("earlier", run_shell("cat 'my data.old'").out);
}

TEST(a_recording_can_be_piped_past_the_commands_own_output)
{
	struct ran ran = run_shell(RECORD_USER_TIME
				   "-q -o - -- sh -c 'echo mine; recorded spin 100' | cat >piped");

	ASSERT_STATUS(0, ran);
	EXPECT_STREQ("mine\n", ran.err);
	EXPECT_TRUE(recording_in("piped")->ended);
	EXPECT_GT(captured_count(recording_in("piped"), ";main;spin"), 0);
}

TEST(a_reused_pid_is_two_processes)
{
	yajl_val json;

	ASSERT_STATUS(0, run_shell("ksonde record -e syscalls:sys_enter_getppid --unwind none -- "
				   "recorded reuse 10"));
	json = json_parse(run_shell("ksonde report --view processes --json").out);
	json = json_parse(run_shell("ksonde report --view processes --json -p %lld",
				    (long long)json_integer_at(json, "processes/samples=10/pid"))
				  .out);
	EXPECT_EQ(20, json_integer_at(json, "processes/0/samples"));
	EXPECT_EQ(10, json_integer_at(json, "processes/1/samples"));
}

/* What follows the label "cost". */
static char *cost_in(char *text)
{
	text = strstr(text, "  cost  ") + strlen("  cost");
	text += strspn(text, " ");
	return strsep(&text, "\n");
}

TEST(the_cost_is_one_figure_without_the_work_before_and_after)
{
	struct ran ran = run_shell("ksonde record -a -d 1s");
	struct sink_end end;

	ASSERT_STATUS(0, ran);
	EXPECT_STREQ(cost_in(ran.err), cost_in(run_shell("ksonde info").out));
	end = recording_in("ksonde.data")->end;
	EXPECT_GT(end.preparing_cpu_ns, 0);
	EXPECT_GT(end.finishing_cpu_ns, 0);
	EXPECT_LE(end.collector_cpu_ns - end.preparing_cpu_ns - end.finishing_cpu_ns,
		  end.measured_ns * sysconf(_SC_NPROCESSORS_ONLN));
}

TEST_HARNESS_MAIN
