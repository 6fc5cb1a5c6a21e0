// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12 arm64 debug newest */
/* What scripts need the kernel for. The language itself is tested on the host. */
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "kselftest_harness.h"
#include "lib/guest/modules.h"
#include "lib/run.h"

#ifdef __aarch64__
#define CALL "__arm64_sys_getpriority"
#else
#define CALL "__x64_sys_getpriority"
#endif
#define ENTER "t:syscalls:sys_enter_getpriority /args->which == 1234/"

static struct ran trace(const char *options, const char *script, const char *rest)
{
	return run_shell("ksonde trace --max-overhead 100 %s %s %s", options,
			 scratch_file("script.bt", script), rest);
}

TEST(every_kind_of_probe_counts_exactly)
{
	struct ran ran =
		trace("",
		      "BEGIN { @begin = 1; } END { @end = @begin + 1; }\n" ENTER
		      "{ @who = sum(args->who); }\n"
		      "kprobe:" CALL " { @k[comm, func] = count(); }\n"
		      "kretprobe:" CALL " /latency > 0/ { @kr[retval] = count(); }\n"
		      "uprobe:$1:actor_inner { @u = max(arg0); @sym[usym(reg(\"ip\"))]++; }\n"
		      "uretprobe:$1:actor_inner /retval == entry(arg0) - 1/ { @ur++; }\n"
		      "uretprobe:$1:actor_inner { @again++; }\n"
		      "software:page-faults:1 { @faulted = 1; }",
		      "$(command -v trace_actor) -- trace_actor calls 100");

	ASSERT_STATUS(0, ran);
	EXPECT_STREQ("\n\n@again: 200\n@begin: 1\n@end: 2\n@faulted: 1\n"
		     "@k[trace_actor, " CALL "]: 200\n@kr[-22]: 200\n@sym[actor_inner]: 200\n"
		     "@u: 99\n@ur: 200\n@who: 9900\n",
		     ran.out);
	EXPECT_STREQ("Attaching 8 probes...\n", ran.err);
}

TEST(a_system_calls_probes_see_its_arguments_and_result_and_no_other_call)
{
	struct ran ran =
		trace("",
		      ENTER "{ @who = sum(args->who); @nr[args->__syscall_nr] = count(); }\n" ENTER
			    "{ @twice = count(); }\n"
			    "t:syscalls:sys_exit_getpriority { @ret[args->ret] = count(); }\n"
			    "t:syscalls:sys_enter_setpriority { @never = count(); }",
		      "-- trace_actor calls 100");

	ASSERT_STATUS(0, ran);
	EXPECT_STREQ(
		xasprintf("\n\n@never: 0\n@nr[%d]: 200\n@ret[-22]: 200\n@twice: 200\n@who: 9900\n",
			  SYS_getpriority),
		ran.out);
}

TEST(a_raw_tracepoint_has_its_arguments_and_stack)
{
	struct ran ran = trace(
		"",
		"rawtracepoint:sys_enter /arg1 == __NR_getpriority/ {"
		" @calls[syscall_name(arg1)] = count(); @stack[kstack(1), ustack(2)] = count(); }",
		"-- trace_actor calls 100");

	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.out, "@calls[getpriority]: 200\n");
	EXPECT_CONTAINS(ran.out, "    actor_inner+");
	EXPECT_CONTAINS(ran.out, "trace");
	EXPECT_FALSE(strstr(ran.out, "on_hit"));
}

/* Each of these is passed by handlers too, on a kernel that has it. */
TEST(raw_tracepoints_that_a_handler_passes_do_no_harm)
{
	struct ran ran = trace(
		"",
		"config = { missing_probes = ignore } rt:lock_acquire, rt:page_fault_kernel, rt:irq_work_*,"
		"rt:ipi_*, rt:sched_switch { @[probe] = count(); $x = *(int8 *)8 + ppid; }",
		"-- trace_actor calls 1");

	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.out, "@[rawtracepoint:vmlinux:sched_switch]: ");
}

TEST(a_raw_tracepoint_of_a_module_holds_it_for_the_run)
{
	struct ran ran;

	ASSERT_EQ(0, load_module("doorbell"));
	ran = trace("", "rt:doorbell:doorbell_rings { @[(int32)arg0] = count(); }",
		    "-- sh -c 'cd /sys/module/doorbell; cat refcnt; echo 7 >parameters/ring'");
	ASSERT_STATUS(0, ran);
	EXPECT_STREQ("1\n\n\n@[7]: 1\n", ran.out);
	ASSERT_EQ(0, unload_module("doorbell"));
}

TEST(the_kernel_answers_questions_about_a_task)
{
	struct ran ran = trace(
		"",
		"u:$1:actor_inner /tid != pid/ { @[ppid == $2, pcomm, leader_comm, comm(ppid), comm(4000000), username,"
		"tid(init) == tid, usermode, nsecs <= nsecs(boot), nsecs(tai) > nsecs(boot) + 1000d,"
		"jiffies > 0, numaid, args.number, *uaddr(\"count\"), path(8)] = count(); }",
		"$(command -v trace_actor) $$ -c 'sh -c \"trace_actor calls 1; true\"'");

	ASSERT_STATUS(0, ran);
	EXPECT_STREQ("\n\n@[0, sh, trace_actor, sh, , root, 1, 1, 1, 1, 1, 0, 0, 1, ]: 1\n",
		     ran.out);
}

TEST(a_signal_to_the_tool_runs_its_probe)
{
	struct started started = start_shell(
		"ksonde trace -e 'self:signal:SIGUSR1 { print(getopt(\"say\", \"\")); exit(3); }' -- --say=hello");
	struct ran ran;

	ASSERT_TRUE(started_says(&started, "Attaching"));
	kill(started.pid, SIGUSR1);
	ran = started_finish(&started, 0);
	EXPECT_EQ(3, ran.status);
	EXPECT_STREQ("hello\n", ran.out);
}

TEST(an_lruhash_stays_at_its_size_while_cpus_race)
{
	struct ran ran = trace("",
			       "let @m = lruhash(50);" ENTER
			       "{ @m[tid, args->who] = 1; } END { print(len(@m)); clear(@m); }",
			       "-- trace_actor calls 1000");

	ASSERT_STATUS(0, ran);
	EXPECT_EQ(50, atoi(ran.out));
	EXPECT_CONTAINS(ran.err, "1,950 keys left an lruhash");
}

TEST(whole_stacks_are_keys_without_frame_pointers)
{
	struct ran ran = trace("-f folded",
			       "k:" CALL " /tid == pid/ { @[kstack, ustack, comm] = count(); }",
			       "-- trace_actor calls 50");

	ASSERT_STATUS(0, ran);
	EXPECT_EQ(1, count_lines(ran.out));
	EXPECT_CONTAINS(ran.out, "trace_actor;_start;");
	EXPECT_CONTAINS(ran.out, ";main;actor_outer;actor_inner;syscall;");
	EXPECT_CONTAINS(ran.out, ";" CALL "_[k] 50\n");
}

static unsigned int occurrences(const char *text, const char *part)
{
	unsigned int count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

TEST(no_stack_is_lost_while_the_tool_is_held_up)
{
	struct ran ran = run_shell(
		"exec ksonde trace --max-overhead 100 --buffer-size 16k -f folded %s -- trace_actor stacks $$",
		scratch_file("script.bt", ENTER "{ @[ustack] = count(); }"));

	ASSERT_STATUS(0, ran);
	EXPECT_STREQ("Attaching 1 probe...\n", ran.err);
	EXPECT_EQ(4096, count_lines(ran.out));
	EXPECT_EQ(4096, occurrences(ran.out, ";main;descend;turn_"));
	EXPECT_EQ(4096, occurrences(ran.out, ";descend;actor_inner;syscall 1\n"));
}

TEST(a_short_stack_at_a_return_has_as_many_frames_as_were_asked_for)
{
	struct ran ran = trace("-f folded",
			       "ur:$1:actor_inner /tid == pid/ { @a[ustack(1)] = count();"
			       "@b[ustack(2)] = count(); @c[ustack(3)] = count(); }"
			       "kr:" CALL " /tid == pid/ { @d[kstack(1)] = count();"
			       "@e[kstack(2)] = count(); }",
			       "$(command -v trace_actor) -- trace_actor calls 7");

	ASSERT_STATUS(0, ran);
	EXPECT_EQ(ran.out, strstr(ran.out, "actor_inner 7\nactor_outer;actor_inner 7\n"
					   "main;actor_outer;actor_inner 7\n" CALL "_[k] 7\n"))
	TH_LOG("%s", ran.out);
	EXPECT_EQ(1, occurrences(ran.out, "_[k];"));
	EXPECT_CONTAINS(ran.out, "_[k];" CALL "_[k] 7\n");
}

/* On arm64, the caller of a function that has no frame of its own is only in a register. */
TEST(a_short_kernel_stack_is_the_start_of_the_whole_one)
{
	struct ran ran =
		trace("",
		      "profile:hz:499 { printf(\"%s|%s#\", kstack(2, raw), kstack(raw)); @++;"
		      "if (@ > 400) { exit(); } } END { clear(@); }",
		      "-- dd if=/dev/zero of=/dev/null bs=64k");
	unsigned int compared = 0, wrong = 0;

	ASSERT_STATUS(0, ran);
	for (char *hit; (hit = strtok_r(NULL, "#", &ran.out));) {
		const char *start = strsep(&hit, "|");

		if (!hit || count_lines(hit) < 4)
			continue;
		compared++;
		wrong += count_lines(start) != 3 || strncmp(start, hit, strlen(start));
	}
	EXPECT_GT(compared, 0);
	EXPECT_EQ(0, wrong);
}

/* Each of the two files has a function m_start of its own. */
TEST(a_name_means_every_function_that_has_it)
{
	static const char script[] = "kprobe:m_start /comm == \"cat\"/ { @at[reg(\"ip\")] = 1; }";
	struct ran ran = trace("", script, "-- cat /proc/self/maps /proc/self/mounts");

	ASSERT_STATUS(0, ran);
	EXPECT_EQ(2, occurrences(ran.out, "@at["));
	ran = trace("--detach", script, "");
	ASSERT_STATUS(0, ran);
	ran = run_shell("cat /proc/self/maps /proc/self/mounts; ksonde stop %s", ran.out);
	EXPECT_EQ(2, occurrences(ran.out, "@at["));
}

TEST(a_failure_is_below_zero_in_the_kernel_and_in_a_library)
{
	struct ran ran = trace("",
			       "kr:filename_lookup /retval < 0/ { @kernel = max(retval); }"
			       "ur:libc:chdir /retval < 0/ { @user = max(retval); }",
			       "-- sh -c 'cd /no/such/folder; true'");

	ASSERT_STATUS(0, ran);
	EXPECT_STREQ("\n\n@kernel: -2\n@user: -1\n", ran.out);
}

TEST(a_result_and_an_argument_have_the_types_in_the_kernels_btf)
{
	struct ran ran;

	if (access("/sys/kernel/btf/vmlinux", F_OK))
		SKIP(return, "this kernel has no BTF");
	scratch_file("opened.txt", "");
	ran = trace("",
		    "kr:do_filp_open /retval < -4095/"
		    "{ @[str(retval->f_path.dentry->d_name.name), entry(arg0)] = count(); }",
		    "-- cat opened.txt");
	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.out, "@[opened.txt, -100]: 1\n");
}

/* Each line tells how many had been written before it, and must come after as many. */
TEST(lines_come_in_order_and_intervals_lose_no_count)
{
	struct ran ran = trace("",
			       ENTER
			       "{ printf(\"%d %d\\n\", cpu, @written); @written++; @ = count(); }"
			       "END { clear(@written); }"
			       "interval:ms:20 { print(@); clear(@); }",
			       "-c 'trace_actor calls 3000'");
	unsigned long counted = 0, early = 0, lines[2] = {};

	ASSERT_STATUS(0, ran);
	for (char *line; (line = strtok_r(NULL, "\n", &ran.out));) {
		unsigned long number = strtoul(line + 2, NULL, 10);

		if (*line == '@') {
			counted += number;
		} else {
			early += number > lines[0] + lines[1];
			lines[*line == '1']++;
		}
	}
	EXPECT_EQ(0, early);
	EXPECT_EQ(3000, lines[0]);
	EXPECT_EQ(3000, lines[1]);
	EXPECT_EQ(6000, counted);
}

TEST(losses_are_told_with_their_options)
{
	struct ran ran = trace(
		"-D entries=10 --buffer-size 16k -f json",
		"BEGIN { $i = 0; while ($i < 5000) { @[$i++] = 1; print($i); } exit(3); }", "");

	ASSERT_STATUS(3, ran);
	EXPECT_CONTAINS(ran.err, "4,990 updates found @ full; raise -D entries from 10\n");
	EXPECT_CONTAINS(ran.err, "got lost in full buffers; print less, or raise --buffer-size");
	EXPECT_CONTAINS(ran.out, "{\"type\":\"lost_events\",\"data\":{\"events\":");
}

TEST(a_limit_is_told_of_while_the_run_goes_on)
{
	struct started started = start_shell("ksonde trace -e 'BEGIN { while (1) {} exit(); }'");
	struct ran ran;

	EXPECT_TRUE(started_says(&started, "so far, 1 hit ran out of steps, as in line 1;"));
	ran = started_finish(&started, SIGINT);
	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.err, "ksonde: 1 hit ran out of steps");
}

TEST(a_function_that_the_kernel_lacks_gets_a_caret)
{
	struct ran ran = trace("", "kprobe:vfs_raed {}", "");

	ASSERT_STATUS(2, ran);
	EXPECT_CONTAINS(ran.err, "did you mean vfs_read");
	EXPECT_CONTAINS(ran.err, "\n    kprobe:vfs_raed {}\n    ^~~~~~~~~~~~~~~\n");
}

TEST(a_detached_session_counts_until_it_is_stopped)
{
	struct ran ran =
		trace("--detach", ENTER "{ @calls[comm] = count(); } i:ms:10 { @ticked = 1; }", "");
	long session = strtol(ran.out, NULL, 10);

	ASSERT_STATUS(0, ran);
	ran = run_shell(
		"trace_actor calls 21; ksonde status; cat /sys/kernel/debug/ksonde/sessions/%ld/maps",
		session);
	EXPECT_CONTAINS(ran.out, xasprintf("session %ld ", session));
	EXPECT_CONTAINS(ran.out, "detached");
	EXPECT_CONTAINS(ran.out, "@calls[trace_actor]: 42\n");
	ran = run_shell("ksonde stop %ld", session);
	EXPECT_CONTAINS(ran.out, "@calls[trace_actor]: 42\n");
	EXPECT_CONTAINS(ran.out, "@ticked: 1\n");
	ran = run_shell("ksonde stop %ld", session);
	ASSERT_STATUS(1, ran);
	EXPECT_CONTAINS(ran.err, "'ksonde status' lists the sessions");
}

TEST(record_keeps_what_a_filter_passes)
{
	struct ran ran = run_shell(
		"ksonde record --unwind none -e syscalls:sys_enter_getpriority --filter 'args->who >= 90' "
		"-- trace_actor calls 100 && ksonde info --json");

	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.out, "\"samples\": 20,");
}

TEST_HARNESS_MAIN
