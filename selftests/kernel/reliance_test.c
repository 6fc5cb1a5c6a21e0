// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12 arm64 debug newest */
/* The private behaviour of the kernel that compat/ relies on. docs/module.md lists it. */
#include "lib/guest/modules.h"
#include "lib/run.h"

#include "kselftest_harness.h"

FIXTURE(kernel){};

FIXTURE_SETUP(kernel)
{
	ASSERT_EQ(0, load_module("reliance"));
}

FIXTURE_TEARDOWN(kernel)
{
	EXPECT_EQ(0, unload_module("reliance"));
}

static const char *trial(const char *name)
{
	return run_shell("cat /sys/module/reliance/parameters/%s 2>&1", name).out;
}

TEST_F(kernel, lends_a_disabled_kretprobes_hook_and_calls_the_handler_that_is_put_in)
{
	EXPECT_STREQ("1 entered, 1 innermost, 1 direct, 0 indirect\n", trial("return_hook"));
}

TEST_F(kernel, leaves_the_borrowed_field_of_a_counter_alone)
{
	EXPECT_STREQ("kept\n", trial("borrowed_field"));
}

TEST_F(kernel, names_an_address_so_that_a_renamed_function_is_found)
{
	EXPECT_STREQ("needle.isra.0.llvm.1234567 [reliance]\n", trial("function_copy"));
}

#ifdef __x86_64__
TEST_F(kernel, holds_a_hardware_breakpoint_against_the_kprobe_blacklist)
{
	EXPECT_STREQ("1 0\n", trial("blacklist"));
}

TEST_F(kernel, looks_a_kretprobes_name_up_before_it_refuses_the_size)
{
	EXPECT_STREQ("1 0\n", trial("symbol_look_up"));
}

TEST_F(kernel, keeps_the_head_of_its_list_of_modules_below_them)
{
	/* Newer than the one that walks the list, so that it comes first. */
	ASSERT_EQ(0, load_module("lookalikes"));
	EXPECT_STREQ(run_shell("sed 's/ .*//; s/^reliance$/& has it/' /proc/modules").out,
		     trial("module_list"));
	ASSERT_EQ(0, unload_module("lookalikes"));
}
#endif

TEST_HARNESS_MAIN
