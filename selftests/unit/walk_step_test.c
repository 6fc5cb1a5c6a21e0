// SPDX-License-Identifier: GPL-2.0-only
#include "kselftest_harness.h"
#include "lib/run.h"
#include "lib/walk/step_walk.h"

/* clang-format off */
FIXTURE(tour) {};
FIXTURE_VARIANT(tour) { const char *program; const char *argument; bool with_loader; };
FIXTURE_SETUP(tour) {}
FIXTURE_TEARDOWN(tour) {}

FIXTURE_VARIANT_ADD(tour, dynamic) { "workloads/walk_tour", .with_loader = true };
FIXTURE_VARIANT_ADD(tour, static_and_stripped) { "workloads/walk_tour-static" };
FIXTURE_VARIANT_ADD(tour, compressed_debug_frame) { "workloads/walk_tour-debug-frame" };
FIXTURE_VARIANT_ADD(tour, zdebug_frame) { "workloads/walk_tour-zdebug-frame" };
#ifdef __x86_64__
FIXTURE_VARIANT_ADD(tour, gold_without_pie) { "workloads/walk_tour-gold" };
FIXTURE_VARIANT_ADD(tour, lld_and_stripped) { "workloads/walk_tour-lld" };
FIXTURE_VARIANT_ADD(tour, libgmp) { "workloads/walk_tour", "gmp" };
#endif
/* clang-format on */

TEST_F(tour, every_instruction_has_its_true_stack)
{
	struct step_verdict verdict =
		step_walk(beside_test(variant->program), variant->argument, variant->with_loader);

	TH_LOG("%lu steps", verdict.steps);
	EXPECT_GT(verdict.steps, 1000);
	EXPECT_EQ(0, verdict.status);
	EXPECT_EQ(variant->argument ? 0 : 2, verdict.signals);
	EXPECT_EQ(0, verdict.wrong);
	EXPECT_EQ(0, verdict.cut_short);
}

TEST_HARNESS_MAIN
