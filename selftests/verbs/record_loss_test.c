// SPDX-License-Identifier: GPL-2.0-only
/* Suites: arm64-counted */
/* How much of a recording a crash can cost. Only a counted guest's clock can tell. */
#include <sys/stat.h>
#include <time.h>

#include "base/clock.h"
#include "lib/guest/recorder.h"

#include "kselftest_harness.h"

#define CALLS 350
#define PAUSE_US 10000

static size_t samples_within(off_t size)
{
	AUTO_FREE char *cut = scratch_path("cut");

	return truncate(cut, size) ? 0 : recording_in("cut")->samples.count;
}

TEST(a_kill_or_a_cut_at_any_moment_costs_less_than_a_second)
{
	struct started recorder =
		start_shell("ksonde record -e syscalls:sys_enter_getppid -t %d", gettid());
	char *path = scratch_path("ksonde.data");
	uint64_t times[CALLS], worst = 0;
	size_t saved;
	off_t sizes[CALLS];
	struct stat status;

	/* The first sample waits for files, which come from the host at its own pace. */
	ASSERT_TRUE(await_recording_by(recorder.pid));
	getppid();
	ASSERT_TRUE(await_samples_in("ksonde.data"));
	for (int call = 0; call < CALLS; call++) {
		getppid();
		ASSERT_EQ(0, stat(path, &status));
		sizes[call] = status.st_size;
		times[call] = clock_ns(CLOCK_MONOTONIC);
		usleep(PAUSE_US);
	}
	started_finish(&recorder, SIGKILL);
	ASSERT_FALSE(recording_in("ksonde.data")->ended);
	ASSERT_STATUS(0, run_shell("cp ksonde.data cut"));

	/* Going back in time: the file as a kill would have left it, less its last byte too. */
	for (int call = CALLS - 1; call >= 0; call--) {
		bool is_last = call == CALLS - 1;

		if (!is_last && sizes[call] == sizes[call + 1])
			continue;
		saved = samples_within(is_last ? sizes[call] : sizes[call + 1] - 1) - 1;
		ASSERT_LE(saved, call + 1);
		if (saved <= call && times[call] - times[saved] > worst)
			worst = times[call] - times[saved];
	}
	TH_LOG("at worst the last %lu ms", (unsigned long)(worst / NS_PER_MS));
	EXPECT_LT(worst + 2 * PAUSE_US * 1000UL, 1000 * NS_PER_MS);
	EXPECT_GT(worst, 0);
}

TEST_HARNESS_MAIN
