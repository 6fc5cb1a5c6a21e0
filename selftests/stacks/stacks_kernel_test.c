// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12-hardened arm64-hardened debug newest */
/* Stacks under return probes, and at wherever a timer or a page fault finds a program. */
#include <signal.h>

#include "events/events.h"
#include "lib/guest/deep_calls.h"
#include "lib/guest/modules.h"
#include "lib/guest/stacks.h"

#include "kselftest_harness.h"

/* The kernel's getppid calls this. */
#define CALLEE "__task_pid_nr_ns"
/* Its other callers in the life of a program. */
#define AT_START_OR_END "__*_sys_execve_[k]|__*_sys_set_tid_address_[k]|do_exit_[k]"
#define TO_WORK "stack_busy;" TO_MAIN ";repeats"
#define TO_GETPPID TO_WORK ";asks_for_parent;getppid;"
#define TO_VFS_READ \
	TO_WORK ";reads_zeros;read;" TO_SYSTEM_CALL ";__*_sys_read_[k]|;ksys_read_[k];vfs_read_[k]"
/* It is written in assembly, makes no frame, and has had several names on x86. */
#define CLEAR_USER "__arch_clear_user_[k]|clear_user_*_[k]|rep_stos_alternative_[k]"
#define TO_LOOKALIKES "...;vfs_read_[k];...;spin_in_each_[k]"
#define TRACEFS "/sys/kernel/tracing"
#define BY_TIMER "-e cpu-clock -c 500000"

static struct folded sample(const char *options)
{
	return folded_record("%s -- stack_busy", options);
}

TEST(samples_in_the_vdso_are_whole)
{
	struct folded folded = folded_shared(BY_TIMER, sample);

	ASSERT_STATUS(0, folded.ran);
	EXPECT_CHAIN(&folded, "...;clock_gettime;*;...",
		     TO_WORK ";reads_clock|clock;clock_gettime;*;...");
	EXPECT_LT(10, folded_count(&folded, TO_WORK ";reads_clock;clock_gettime;*;..."));
}

/* On arm64 the caller is only in x30 at first, and later in the frame record too. */
TEST(a_sampled_kernel_function_has_its_caller_once)
{
	struct folded folded = folded_shared(BY_TIMER, sample);
	uint64_t in_getppid;

	ASSERT_STATUS(0, folded.ran);
	EXPECT_CHAIN(&folded, "...;__*_sys_getppid_[k]", TO_GETPPID TO_SYS_GETPPID);
	in_getppid = folded_count(&folded, TO_GETPPID TO_SYS_GETPPID ";" CALLEE "_[k]");
	EXPECT_LT(0, in_getppid);
	EXPECT_EQ(folded_count(&folded, "...;" CALLEE "_[k]"),
		  in_getppid + folded_count(&folded, "...;" AT_START_OR_END ";...;" CALLEE "_[k]"))
	folded_print(&folded, "...;" CALLEE "_[k]");
	EXPECT_EQ(0, info_count(&folded, "truncated_kernel_stacks"));
}

static void expect_whole_read(struct __test_metadata *_metadata, const struct folded *folded)
{
	/* A CPU with fast string moves clears inline. */
	EXPECT_CHAIN(folded, "...;reads_zeros;...;" CLEAR_USER "|read_zero_[k]",
		     TO_VFS_READ ";read_zero_[k];" CLEAR_USER "|");
}

TEST(a_sampled_kernel_function_without_a_frame_has_its_caller)
{
	struct folded folded = folded_shared(BY_TIMER, sample);

	ASSERT_STATUS(0, folded.ran);
	expect_whole_read(_metadata, &folded);
}

/* With lockdep and KASAN, a fast timer leaves a program no time to reach its loop. */
static const char *endless_rate(void)
{
	return access("/proc/lockdep", F_OK) ? BY_TIMER " --duration 4s" :
					       "-e cpu-clock -c 10000000 --duration 40s";
}

static struct folded sample_endless(const char *command)
{
	return folded_record("%s -- %s", endless_rate(), command);
}

TEST(a_function_without_a_frame_has_the_caller_that_used_a_pointer)
{
	struct folded folded = sample_endless("dd if=/dev/zero of=/dev/null bs=1 status=none");

	ASSERT_STATUS(0, folded.ran);
	EXPECT_CHAIN(&folded, "...;write_null_[k]|read_zero_[k]",
		     "...;ksys_*_[k];vfs_write_[k]|vfs_read_[k];write_null_[k]|read_zero_[k]");
}

/* One is called right after the other, and finds what that left on the stack. */
TEST(a_function_that_has_returned_is_not_taken_for_a_caller)
{
	struct folded folded =
		sample_endless("sh -c 'while :; do [ -e /tmp/. -a -e ././. ]; done'");

	ASSERT_STATUS(0, folded.ran);
	EXPECT_LT(0, folded_count(&folded, "...;link_path_walk*_[k]"));
	EXPECT_EQ(0, folded_count(&folded, "...;path_init_[k];link_path_walk*_[k]"));
}

#ifdef __x86_64__
TEST(code_that_only_looks_like_a_prologue_or_a_retpoline_has_its_true_caller)
{
	struct folded folded;

	ASSERT_EQ(0, load_module("lookalikes"));
	folded = folded_record(BY_TIMER " -- cat /sys/module/lookalikes/parameters/spin");
	ASSERT_STATUS(0, folded.ran);
	EXPECT_CHAIN(&folded, "...;like_a_prologue_[k]", TO_LOOKALIKES ";like_a_prologue_[k]");
	EXPECT_CHAIN(&folded, "...;like_a_retpoline_[k]", TO_LOOKALIKES ";like_a_retpoline_[k]");
}
#endif

TEST(return_probes_leave_no_trace_in_kernel_stacks)
{
	/* One function gets its entry probe first, and the other its return probe. */
	static const char *const probes[][2] = {
		{ "kprobe:vfs_read", TO_VFS_READ },
		{ "kretprobe:vfs_read", TO_VFS_READ },
		{ "kretprobe:read_zero", TO_VFS_READ ";read_zero_[k]" },
		{ "kprobe:read_zero", TO_VFS_READ ";read_zero_[k]" },
	};
	struct folded folded = folded_record(BY_TIMER " -e %s,%s,%s,%s -- stack_busy", probes[0][0],
					     probes[1][0], probes[2][0], probes[3][0]);

	ASSERT_STATUS(0, folded.ran);
	expect_whole_read(_metadata, &folded);
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		folded = folded_read(xasprintf("-e %s", probes[i][0]));
		EXPECT_CHAIN(&folded, "...;reads_zeros;...", probes[i][1]);
		EXPECT_EQ(0, json_integer_at(folded.info, "events/name=%s/truncated_kernel_stacks",
					     probes[i][0]));
	}
}

/* The first faults are those of ld.so's entry code, which has no call-frame information. */
TEST(a_command_is_walked_in_the_kernel_from_its_first_instruction)
{
	struct folded folded = folded_record("-e page-faults:u -c 1 -- stack_kinds");

	ASSERT_STATUS(0, folded.ran);
	EXPECT_LT(0, folded_count(&folded, "stack_kinds;_start|ld-linux*"));
	EXPECT_ALL_WALKED_IN_KERNEL(&folded);
}

static struct folded sample_deep_calls(const char *options)
{
	struct started looping = start_deep_calls("");
	struct folded folded = folded_record("%s %s --max-overhead 100 -p %d", endless_rate(),
					     options, looping.pid);

	started_finish(&looping, SIGKILL);
	return folded;
}

/* Every sample counts, and not one may have a false stack. */
static void expect_whole_or_cut(struct __test_metadata *_metadata, const struct folded *folded,
				uint64_t percent_whole)
{
	uint64_t samples = folded_count(folded, "...");
	uint64_t whole = folded_count(folded, IN_DEEP_CALLS);
	uint64_t cut = folded_count(folded, "deep_calls;[truncated];loop|getppid|[uprobes]*");

	TH_LOG("%ju of %ju samples are whole", (uintmax_t)whole, (uintmax_t)samples);
	EXPECT_LT(100, samples);
	EXPECT_GE(whole * 100, samples * percent_whole);
	if (whole + cut != samples)
		EXPECT_CHAIN(folded, "...", IN_DEEP_CALLS);
}

/* Most of this program's time goes to the traps, and to the instructions that they copy. */
TEST(samples_in_the_middle_of_a_uprobe_are_whole)
{
	struct folded folded = sample_deep_calls("-e uretprobe:libc:getppid");

	ASSERT_STATUS(0, folded.ran);
	folded = folded_read("-e cpu-clock --weight samples");
	/* The handler that performs a return sets the registers one after the other. */
	expect_whole_or_cut(_metadata, &folded, 99);
}

/* The kernel's own uretprobes, which other tracers use, replace return addresses. */
FIXTURE(other_tracer){};

FIXTURE_SETUP(other_tracer)
{
}

FIXTURE_TEARDOWN(other_tracer)
{
	EXPECT_EQ(0, run_shell("cd " TRACEFS " && echo 0 >events/other/probe/enable && "
			       "echo -:other/probe >>uprobe_events")
			     .status);
}

static void add_uretprobe(struct __test_metadata *_metadata, const char *file, const char *function)
{
	CLEANUP(events_clear) struct events events = {};
	const struct probe *probe;

	ASSERT_EQ(NULL, events_parse(&events, xasprintf("uprobe:%s:%s", file, function)));
	probe = events.list.items[0].probes.items;
	ASSERT_STATUS(0,
		      run_shell("cd " TRACEFS " && echo 'r:other/probe %s:%#jx' >>uprobe_events && "
				"echo 1 >events/other/probe/enable",
				probe->place, (uintmax_t)probe->address));
}

/* For a moment in each call the kernel keeps the return address nowhere. */
TEST_F(other_tracer, a_sample_under_its_return_probe_is_whole_or_says_that_it_is_cut)
{
	struct folded folded;

	add_uretprobe(_metadata, "libc", "getppid");
	folded = sample_deep_calls("");
	ASSERT_STATUS(0, folded.ran);
	expect_whole_or_cut(_metadata, &folded, 95);
}

TEST_F(other_tracer, a_sample_just_before_its_trampoline_spoils_no_other)
{
	struct folded folded;

	add_uretprobe(_metadata, beside_test("workloads/page_end"), "probed");
	folded = folded_record(BY_TIMER " -- page_end");
	ASSERT_STATUS(0, folded.ran);
	EXPECT_CHAIN(&folded, "...;work", "page_end;" TO_MAIN ";probed;work");
}

TEST_HARNESS_MAIN
