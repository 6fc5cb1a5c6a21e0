// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 arm64-hardened debug newest */
/* record --heap, --locks and --io, on a program whose amounts are known. */
#include <stdlib.h>

#include "base/memory.h"
#include "kselftest_harness.h"
#include "lib/json_path.h"
#include "lib/run.h"

static int64_t bytes_under(const char *function, const char *event)
{
	yajl_val json =
		json_parse(run_shell("ksonde report -e %s --focus %s --json", event, function).out);

	return json_find(json, "uncertain") ? -1 : json_integer_at(json, "weight");
}

FIXTURE(heap){};

FIXTURE_VARIANT(heap)
{
	const char *command;
};

FIXTURE_VARIANT_ADD(heap, glibc){ "spender" };
FIXTURE_VARIANT_ADD(heap, musl){ "spender_musl" };
#ifdef __x86_64__
FIXTURE_VARIANT_ADD(heap, jemalloc){ "env LD_PRELOAD=libjemalloc.so.2 spender" };
FIXTURE_VARIANT_ADD(heap, tcmalloc){ "env LD_PRELOAD=libtcmalloc_minimal.so.4 spender" };
#endif

FIXTURE_SETUP(heap)
{
	ASSERT_STATUS(0, run_shell("ksonde record --heap -- %s heap", variant->command));
}

FIXTURE_TEARDOWN(heap)
{
}

TEST_F(heap, bytes_are_exact)
{
	EXPECT_EQ(4321, bytes_under("leaks_each_way", "heap-live"));
	EXPECT_EQ(4321 + 7 + 8, bytes_under("leaks_each_way", "heap-allocated"));
	EXPECT_EQ(50000, bytes_under("churns", "heap-allocated"));
	EXPECT_EQ(1000000, bytes_under("main", "heap-peak"));
	EXPECT_EQ(4321, bytes_under("main", "heap-live"));
}

TEST(each_form_of_new_and_delete_counts_once)
{
	static const char *const preloads[] = {
		"",
#ifdef __x86_64__
		/* These have operators of their own, which do not go through malloc. */
		"libjemalloc.so.2",
		"libtcmalloc_minimal.so.4",
#endif
	};

	for (size_t i = 0; i < ARRAY_SIZE(preloads); i++) {
		TH_LOG("LD_PRELOAD=%s", preloads[i]);
		ASSERT_STATUS(0, run_shell("ksonde record --heap -- env LD_PRELOAD=%s spender_cxx",
					   preloads[i]));
		EXPECT_EQ(1000, bytes_under("leaks_each_way", "heap-allocated"));
		EXPECT_EQ(4992, bytes_under("frees_each_way", "heap-allocated"));
		EXPECT_EQ(1000, bytes_under("main", "heap-live"));
	}
}

TEST(a_lock_has_its_name_its_waiter_and_its_holder)
{
	struct ran ran = run_shell("ksonde record --locks -- spender locks");
	int64_t waited = strtoll(ran.out, NULL, 10);
	const char *text;
	yajl_val json;

	ASSERT_STATUS(0, ran);
	json = json_parse(run_shell("ksonde report --view locks --json").out);
	EXPECT_STREQ("ledger_lock", json_string_at(json, "locks/0/lock"));
	EXPECT_LE(json_integer_at(json, "locks/0/ns"), waited);
	EXPECT_GE(json_integer_at(json, "locks/0/ns"), waited / 100 * 95);
	text = run_shell("ksonde report --view locks --limit 1").out;
	EXPECT_TRUE(!json_find(json, "locks/lock=taken"));
	EXPECT_CONTAINS(text, " < queues < ");
	EXPECT_CONTAINS(strstr(text, "released it") ?: text, " < holds < ");
	EXPECT_CONTAINS(run_shell("ksonde report --view locks -e lock-idle").out,
			"finished (futex");
}

TEST(bytes_and_errors_go_to_their_files)
{
	yajl_val json;

	ASSERT_STATUS(0, run_shell("ksonde record --io -- spender io"));
	json = json_parse(run_shell("ksonde report --view io --json").out);
	EXPECT_EQ(1, json_integer_at(json, "io/operation=fsync/samples"));
	EXPECT_STREQ(scratch_path("ledger"), json_string_at(json, "io/operation=fsync/path"));
	EXPECT_STREQ("ENOENT", json_string_at(json, "io/path=absent/last_error"));
	EXPECT_CONTAINS(run_shell("ksonde report --view io | tr -s ' '").out,
			xasprintf(" 12,000 - write %s\n", scratch_path("ledger")));
	EXPECT_CONTAINS(run_shell("ksonde report --view io | tr -s ' '").out, " 77 - write pipe:[");
}

TEST_HARNESS_MAIN
