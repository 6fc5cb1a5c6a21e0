// SPDX-License-Identifier: GPL-2.0-only
/* Suites: arm64-counted */
/* Time on and off the CPU against what the threads measure, on a clock that no host disturbs. */
#include <math.h>

#include "base/memory.h"
#include "lib/json_path.h"
#include "lib/run.h"

#include "kselftest_harness.h"

static void expect_near(struct __test_metadata *_metadata, const char *name, const char *what,
			int64_t measured, int64_t recorded)
{
	double off = 100 * ((double)recorded / (double)measured - 1);

	TH_LOG("%s, %s: %ld ns recorded, %ld measured, %+.2f%%", name, what, recorded, measured,
	       off);
	EXPECT_TRUE(fabs(off) <= 5);
}

TEST(each_threads_times_are_within_5_percent)
{
	static const char *const names[] = { "reader", "writer", "left", "right" };
	struct ran ran = run_shell("ksonde record --off-cpu -- waiter threads");
	yajl_val measured, report;

	ASSERT_STATUS(0, ran);
	measured = json_parse(ran.out);
	report = json_parse(run_shell("ksonde report --wall --view threads --json").out);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		yajl_val recorded = json_find(report, "threads/comm=%s", names[i]);
		yajl_val own = json_find(measured, "%s", names[i]);
		int64_t elapsed = json_integer_at(own, "elapsed");

		ASSERT_NE(NULL, recorded);
		expect_near(_metadata, names[i], "on and off the CPU", elapsed,
			    json_integer_at(recorded, "weight"));
		if (json_integer_at(own, "blocked"))
			expect_near(_metadata, names[i], "waiting", json_integer_at(own, "blocked"),
				    json_integer_at(recorded, "waiting"));
		else
			expect_near(_metadata, names[i], "preempted",
				    elapsed - json_integer_at(own, "cpu"),
				    json_integer_at(recorded, "preempted"));
	}
}

TEST_HARNESS_MAIN
