// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12 arm64 newest */
#include "kselftest_harness.h"
#include "lib/guest/bare.h"
#include "lib/json_path.h"
#include "lib/run.h"

TEST(a_million_hits_against_a_stalled_reader_are_all_delivered_or_lost)
{
	struct ran recorded = run_shell("ksonde record %s -e kprobe:%s -- deep_calls 1000000 stall",
					"--buffer-size 1M --max-overhead 100",
					SYSCALL_FUNCTION("getppid"));
	struct ran info = run_shell("ksonde info --json");
	int64_t samples, lost;

	ASSERT_STATUS(0, recorded);
	ASSERT_STATUS(0, info);
	samples = json_integer_at(json_parse(info.out), "samples");
	lost = json_integer_at(json_parse(info.out), "lost");
	TH_LOG("%lld delivered, %lld lost", (long long)samples, (long long)lost);
	EXPECT_EQ(1000000, samples + lost);
	EXPECT_GT(samples, 1000);
	EXPECT_GT(lost, 900000);
	EXPECT_CONTAINS(recorded.err, "--buffer-size");
}

TEST_HARNESS_MAIN
