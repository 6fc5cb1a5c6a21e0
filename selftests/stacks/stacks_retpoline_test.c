// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.12-counted */
/* Only in a counted guest does a timer interrupt any instruction, and so each of a retpoline's. */
#include "lib/guest/modules.h"
#include "lib/guest/stacks.h"

#include "kselftest_harness.h"

#define BY_TIMER "-e cpu-clock:k -c 40009 --max-overhead 100 --no-runtimes -- "
#define IN_RETPOLINE "__x86_indirect_thunk*_[k]|__indirect_thunk_start_[k]"

TEST(a_kernel_stack_goes_on_through_a_retpoline)
{
	/* The kernel sorts the groups, and compares each pair through a pointer. */
	struct folded folded = folded_record(
		BY_TIMER "/usr/bin/python3 -Sc 'import os; os.setgroups(range(65536))'");

	ASSERT_STATUS(0, folded.ran);
	EXPECT_LT(20, folded_count(&folded, "...;" IN_RETPOLINE));
	EXPECT_EQ(0, info_count(&folded, "truncated_kernel_stacks"));
	/* The target would show as the end of the function before it. */
	EXPECT_CHAIN(
		&folded, "...;setgroups;...;" IN_RETPOLINE,
		"...;setgroups;" TO_SYSTEM_CALL
		";__x64_sys_setgroups_[k]|;__do_sys_setgroups_[k]|;sort_[k]|;*sort_r_[k];" IN_RETPOLINE);
}

TEST(a_target_right_after_a_call_is_not_taken_for_a_return_address)
{
	struct folded folded;

	ASSERT_EQ(0, load_module("lookalikes"));
	folded = folded_record(BY_TIMER "cat /sys/module/lookalikes/parameters/call");
	ASSERT_STATUS(0, folded.ran);
	EXPECT_LT(20, folded_count(&folded, "...;" IN_RETPOLINE));
	EXPECT_EQ(0, info_count(&folded, "truncated_kernel_stacks"));
	EXPECT_CHAIN(&folded, "...;vfs_read_[k];...;call_by_pointer_[k];...;" IN_RETPOLINE,
		     "...;call_by_pointer_[k];" IN_RETPOLINE);
	EXPECT_EQ(0, folded_count(&folded, "...;ends_in_a_call_[k];..."));
	EXPECT_EQ(0, unload_module("lookalikes"));
}

TEST_HARNESS_MAIN
