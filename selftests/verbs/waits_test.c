// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12-hardened arm64-hardened debug newest */
/* Recordings of waits, returns and interrupts. waits_counted_test.c checks the times closely. */
#include <fnmatch.h>
#include <sys/personality.h>
#include <sys/utsname.h>

#include "lib/guest/stacks.h"

#include "kselftest_harness.h"

#define MS 1000000LL
#define WAITER "\"$(command -v waiter)\""
#define TO_SLEEP "...;schedule_[k];__schedule_[k]|"

static yajl_val report(const char *arguments)
{
	struct ran ran = run_shell("ksonde report --json %s", arguments);

	return json_parse(ran.out);
}

TEST(waits_have_whole_stacks_reasons_and_wakers)
{
	struct folded folded = folded_record("-e off-cpu -- waiter threads");
	yajl_val measured, threads;

	ASSERT_STATUS(0, folded.ran);
	EXPECT_EQ(0, info_count(&folded, "lost"));
	EXPECT_CHAIN(&folded, "reader;...;*pipe_read_[k];...;[sleeping];...",
		     "reader;" TO_THREAD
		     ";run;read_eagerly;*read;...;vfs_read_[k];*pipe_read_[k];" TO_SLEEP
		     ";[sleeping];[woken by writer]");
	EXPECT_CHAIN(&folded, "writer;...;nap;...;[sleeping];...",
		     "writer;" TO_THREAD ";run;write_slowly;nap;...;do_nanosleep_[k];" TO_SLEEP
		     ";[sleeping];[woken by an interrupt]");
	EXPECT_LT(0, folded_count(&folded,
				  "left|right;" TO_THREAD ";run;compete;spin;...;[preempted]"));

	measured = json_parse(folded.ran.out);
	threads = report("--view threads --focus nap");
	TH_LOG("the writer slept %ld ns of the %ld in nap()",
	       json_integer_at(threads, "threads/0/waiting"),
	       json_integer_at(measured, "writer/blocked"));
	EXPECT_GE(json_integer_at(measured, "writer/blocked"),
		  json_integer_at(threads, "threads/0/waiting"));
	EXPECT_LT(200 * MS, json_integer_at(threads, "threads/0/waiting"));
}

/* From its leaf, with a space after each frame. */
static char *stack_of(yajl_val event)
{
	char *text = "";

	for (size_t i = 0; i < json_length_at(event, "stack"); i++)
		text = xasprintf("%s%s ", text, json_string_at(event, "stack/%zu", i));
	return text;
}

TEST(stacks_are_whole_at_a_first_instruction_and_under_a_return_probe)
{
	/* In the order in which one call of request() hits them. */
	static const char *const kinds[] = { "uprobe:", "kprobe:", "kretprobe:", "uretprobe:" };
	yajl_val json;

	ASSERT_STATUS(
		0,
		run_shell("ksonde record -e uprobe:" WAITER ":request,uretprobe:" WAITER
			  ":request,kprobe:do_faccessat,kretprobe:do_faccessat -- waiter calls"));
	json = report("--view events --focus main");
	ASSERT_EQ(22 * ARRAY_SIZE(kinds), json_length_at(json, "events"));
	for (size_t i = 0; i < 22 * ARRAY_SIZE(kinds); i++) {
		size_t call = i / ARRAY_SIZE(kinds), kind = i % ARRAY_SIZE(kinds);
		const char *client = call < 20 ? "quick" : call == 20 ? "slow" : "failing";
		yajl_val event = json_find(json, "events/%zu", i);
		char *expected = xasprintf("%srequest %s_client main * _start ",
					   *kinds[kind] == 'k' ? "do_faccessat * access " : "",
					   client);

		ASSERT_EQ(0, strncmp(kinds[kind], json_string_at(event, "event"),
				     strlen(kinds[kind])));
		ASSERT_EQ(0, fnmatch(expected, stack_of(event), 0))
		TH_LOG("%s %s", kinds[kind], stack_of(event));
		if (kind == 3 && call < 20)
			EXPECT_EQ(call, json_integer_at(event, "value"));
	}
	EXPECT_LE(600 * MS, json_integer_at(json, "events/value_hex=0x4d/duration_ns"));
	EXPECT_EQ(-EIO, json_integer_at(json, "events/87/value"));
	EXPECT_TRUE(YAJL_IS_NULL(json_find(json, "events/87/error")));
}

/* The stack then has the trampoline's usual place, and on arm64 it follows ld.so's code. */
TEST(stacks_under_a_return_probe_are_whole_without_random_addresses)
{
	struct folded folded;

	ASSERT_NE(-1, personality(ADDR_NO_RANDOMIZE));
	folded = folded_record("-e uretprobe:" WAITER
			       ":request,kprobe:do_faccessat -- waiter calls");
	ASSERT_STATUS(0, folded.ran);
	folded = folded_read("-e kprobe:do_faccessat --weight samples");
	EXPECT_EQ(22, folded_count(&folded, "waiter;" TO_MAIN
					    ";*_client;request;access;...;do_faccessat_[k]"))
	folded_print(&folded, "...");
}

TEST(only_slow_returns_and_waits_are_kept)
{
	yajl_val json;

	ASSERT_STATUS(0,
		      run_shell("ksonde record --off-cpu --slower-than 590ms -e uretprobe:" WAITER
				":request -- waiter calls"));
	json = report("--view events");
	for (size_t i = 0; i < json_length_at(json, "events"); i++)
		EXPECT_LE(590 * MS, json_integer_at(json, "events/%zu/duration_ns", i));
	EXPECT_CONTAINS(stack_of(json_find(json, "events/reason=sleeping")),
			" nap request slow_client ");
	EXPECT_EQ(77, json_integer_at(json, "events/value_hex=0x4d/value"));
}

TEST(only_errors_leave_the_kernel_and_the_file_has_labels_and_host)
{
	struct utsname machine;
	yajl_val json;

	uname(&machine);
	ASSERT_STATUS(0, run_shell("ksonde record --errors %s -e uretprobe:" WAITER
				   ":request -e kretprobe:do_faccessat -- waiter calls",
				   "-o 'run.%h.50%%' --label job=7 --label 'team=a=b c'"));
	ASSERT_STATUS(0, run_shell("mv 'run.%s.50%%' ksonde.data", machine.nodename));
	json = report("--view events --focus main");
	ASSERT_EQ(2, json_length_at(json, "events"));
	EXPECT_STREQ("ENOENT", json_string_at(json, "events/0/error"));
	EXPECT_EQ(-5, json_integer_at(json, "events/1/value"));
	json = json_parse(run_shell("ksonde info --json").out);
	EXPECT_EQ(22, json_integer_at(json, "events/0/hits"));
	EXPECT_EQ(21, json_integer_at(json, "events/0/filtered"));
	EXPECT_STREQ("7", json_string_at(json, "runs/0/labels/job"));
	EXPECT_STREQ("a=b c", json_string_at(json, "runs/0/labels/team"));
}

TEST(a_hit_in_an_interrupt_has_only_the_interrupts_stack)
{
	struct folded folded = folded_record("-e timer:hrtimer_expire_entry -a -- waiter threads");

	ASSERT_STATUS(0, folded.ran);
	EXPECT_CHAIN(
		&folded, "...",
		"[interrupt];asm_sysvec_*_[k]|el1h_64_irq_[k]|el0t_64_irq_[k]|do_softirq*_[k]|run_ksoftirqd_[k];...");
	EXPECT_EQ(0, folded_count(&folded, "...;spin;..."));
}

TEST(ranks_that_sleep_all_along_are_seen_and_labelled)
{
	struct started first =
		start_shell("env SLURM_PROCID=0 OMPI_COMM_WORLD_RANK=3 waiter forever");
	struct started second = start_shell("env SLURM_PROCID=1 waiter forever");
	yajl_val json;

	ASSERT_TRUE(started_says(&first, "ready") && started_says(&second, "ready"));
	ASSERT_STATUS(0, run_shell("ksonde record -e off-cpu -d 100ms -p %d,%d", first.pid,
				   second.pid));
	json = report("--view ranks --focus nap");
	ASSERT_EQ(2, json_length_at(json, "ranks"));
	for (int i = 0; i < 2; i++) {
		EXPECT_EQ(json_integer_at(json, "ranks/%d/pid", i) == first.pid ? 3 : 1,
			  json_integer_at(json, "ranks/%d/rank", i));
		EXPECT_LT(50 * MS, json_integer_at(json, "ranks/%d/waiting", i));
	}
}

TEST(the_short_lived_children_of_a_rank_have_its_number)
{
	yajl_val json;

	ASSERT_STATUS(
		0,
		run_shell(
			"ksonde record -e uprobe:libc:getppid -- env PMI_RANK=4 sh -c 'for i in 1 2 3; do timed syscalls 5; done; sleep 1'"));
	json = report("--view ranks --comm timed");
	ASSERT_EQ(1, json_length_at(json, "ranks"));
	EXPECT_EQ(4, json_integer_at(json, "ranks/0/rank"));
	EXPECT_EQ(15, json_integer_at(json, "ranks/0/samples"));
}

TEST_HARNESS_MAIN
