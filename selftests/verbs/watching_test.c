// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 */
/* What watches a run as it goes: record --rotate and --last, and top. */
#include <signal.h>

#include "base/units.h"
#include "lib/guest/recorder.h"
#include "lib/json_path.h"

#include "kselftest_harness.h"

static const char *only_file(struct __test_metadata *_metadata, const char *pattern)
{
	char *names = run_shell("ls %s", pattern).out;

	EXPECT_EQ(1, count_lines(names));
	return strsep(&names, "\n");
}

TEST(rotated_files_are_each_whole_and_together_have_every_sample)
{
	struct ran ran = run_shell(RECORD_USER_TIME "--rotate 1s -o run -- recorded spin 1600");
	char *names = run_shell("ls").out;
	size_t samples = 0, named = 0;

	ASSERT_STATUS(0, ran);
	for (char *name; *(name = strsep(&names, "\n"));) {
		struct captured *recording = recording_in(name);

		EXPECT_TRUE(recording->ended);
		samples += recording->samples.count;
		named += captured_count(recording, ";main;spin") > 0;
	}
	EXPECT_GE(named, 2);
	EXPECT_CONTAINS(ran.err, xasprintf("samples %s of", units_count(samples).text));
}

TEST(last_catches_a_stall_with_what_ran_in_it)
{
	struct ran ran =
		run_shell(RECORD_USER_TIME "-e uretprobe:%s:serve_request --slower-than 200ms %s",
			  beside_test("workloads/stall"), "--last 1s -o run -- stall 1500 700");
	char *names = run_shell("ls run.*").out;
	bool caught = false;

	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.err, " after a stall of ");
	/* On a busy host, a guest has stalls of its own too. */
	for (char *name; !caught && *(name = strsep(&names, "\n"));) {
		struct captured *recording = recording_in(name);

		caught = captured_count(recording, ";main;serve_request;collect_garbage") &&
			 recording->totals.items[1].accounts.delivered &&
			 !captured_count(recording, ";_dl_start");
	}
	EXPECT_TRUE(caught);
}

TEST(last_writes_on_sigusr2_and_at_the_end)
{
	struct spinning spinning = start_spinning("recorded");
	struct started recorder =
		start_shell(RECORD_USER_TIME "--last 1s -o run -p %d", spinning.process.pid);

	ASSERT_TRUE(await_recording_by(recorder.pid));
	kill(recorder.pid, SIGUSR2);
	ASSERT_TRUE(started_says(&recorder, " after SIGUSR2"));
	EXPECT_TRUE(recording_in(only_file(_metadata, "run.*"))->ended);
	ASSERT_STATUS(0, started_finish(&recorder, SIGINT));
	EXPECT_TRUE(recording_in("run")->ended);
}

TEST(top_finds_the_busy_function_on_the_whole_machine)
{
	struct started top;

	start_spinning("recorded");
	top = start_shell("ksonde top -e cpu-clock:u -I 250ms --limit 1");
	EXPECT_TRUE(started_says(&top, "  spin  "));
	ASSERT_STATUS(0, started_finish(&top, SIGINT));
	EXPECT_EQ(0, sessions_now());
}

TEST(top_has_the_option_that_the_guard_advises)
{
	struct started top = start_shell("ksonde top -e kprobe:" GETPPID
					 " --max-overhead 1 -- recorded calls 100000000000");

	EXPECT_TRUE(started_says(&top, "raise --max-overhead from 1"));
	started_finish(&top, SIGTERM);
	EXPECT_EQ(0, sessions_now());
}

TEST(overlapping_last_files_have_each_sample_once)
{
	struct started recorder =
		start_shell(RECORD_USER_TIME "--last 1h -o run -- recorded threads");
	struct ran ran;

	ASSERT_TRUE(started_says(&recorder, "right"));
	for (int files = 1; files <= 3; files++) {
		kill(recorder.pid, SIGUSR2);
		ASSERT_STATUS(
			0,
			run_shell(
				"timeout 60 sh -c 'until [ $(ls | wc -l) -gt %d ]; do sleep 0.1; done'",
				files));
	}
	ran = run_shell(RECORD_USER_TIME "-o run -- true");
	ASSERT_STATUS(125, ran);
	EXPECT_CONTAINS(ran.err, "another run is writing run");
	ran = started_finish(&recorder, SIGTERM);
	EXPECT_CONTAINS(ran.err, xasprintf("samples %s of",
					   units_count(recording_in("run")->samples.count).text));
	EXPECT_EQ(recording_in("run")->samples.count,
		  json_integer_at(json_parse(run_shell("ksonde info --json run.* run").out),
				  "samples"));
}

TEST_HARNESS_MAIN
