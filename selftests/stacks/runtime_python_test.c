// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 arm64 debug */
/* What holds for every language, shown with Python. */
#include <fcntl.h>

#include "binary/exports.h"
#include "lib/chains.h"
#include "lib/guest/stacks.h"

#include "kselftest_harness.h"

#define PYTHON "/usr/bin/python3"
#define RECORD_TIME "ksonde record -e cpu-clock "

/* Without the site's packages, it starts sooner. */
static char *way(const char *arguments)
{
	return xasprintf("-BS %s %s", beside_test("workloads/python_ways.py"), arguments);
}

static char *lines(const char *frames)
{
	return chain_lines("python_ways.py", frames);
}

static long setting(const char *name, long usual)
{
	return getenv(name) ? strtol(getenv(name), NULL, 10) : usual;
}

TEST(a_probe_and_a_wait_show_the_line_in_every_view)
{
	struct folded folded =
		folded_record(AT_GETPPID " --off-cpu -- " PYTHON " %s", way("serve 3"));
	struct captured *recording = chain_read("ksonde.data", false);

	ASSERT_STATUS(0, folded.ran);
	vector_for_each(sample, &recording->samples)
		if (!(sample->given.flags & SINK_SAMPLE_WAIT))
			EXPECT_CONTAINS(sample->stack, lines(";serve:@serve;save:@save;getppid;"));
	EXPECT_GT(captured_count(recording, lines(";nap:@nap;")), 0);

	folded = folded_read(AT_GETPPID);
	EXPECT_CHAIN(&folded, "...",
		     "python3;_start;...;<module>;serve;save;getppid;" TO_SYS_GETPPID);
	EXPECT_EQ(3, folded_count(&folded, "..."));
	EXPECT_EQ(0, folded_count(&folded, "...;_PyEval*;..."));
	EXPECT_CONTAINS(json_string_at(folded.info, "runtimes/0/name"), "CPython 3.11.");
	folded = folded_read(AT_GETPPID " --native");
	EXPECT_CHAIN(
		&folded, "...",
		"...;Py_BytesMain;...;_PyEval_EvalFrameDefault;<module>;...;_PyEval_EvalFrameDefault;serve;save;...;getppid");

	EXPECT_CONTAINS(run_shell("ksonde report " AT_GETPPID " --view lines --function save").out,
			"os.getppid()  # at save");
	EXPECT_CONTAINS(run_shell("ksonde info").out, "Python      CPython 3.11.");
}

TEST(no_runtimes_records_only_native_frames)
{
	struct folded folded =
		folded_record(AT_GETPPID " --no-runtimes -- " PYTHON " %s", way("save 3"));

	ASSERT_STATUS(0, folded.ran);
	EXPECT_CHAIN(&folded, "...", "python3;_start;...;_PyEval_EvalFrameDefault;...;getppid");
	EXPECT_EQ(0, folded_count(&folded, "...;save;..."));
}

TEST(a_script_prints_and_counts_by_python_frames)
{
	struct ran ran = run_shell(
		"ksonde trace -e 'kprobe:" SYSCALL_FUNCTION(
			"getppid") " { @[ustack] = count(); printf(\"now%%s\", ustack); }' -- " PYTHON
				   " %s",
		way("serve 2"));
	const char *frame = lines("python_ways.py:@save"), *counts = strstr(ran.out, "@[");

	ASSERT_STATUS(0, ran);
	ASSERT_TRUE(counts != NULL);
	EXPECT_CONTAINS(xstrndup(ran.out, counts - ran.out), frame);
	EXPECT_CONTAINS(counts, frame);
	EXPECT_CONTAINS(counts, "]: 2");
}

TEST(top_lists_python_functions)
{
	struct started top =
		start_shell("ksonde top -e cpu-clock:u -F 299 --max-overhead 100 -I 500ms -- %s",
			    chain_command(&python_chain));
	pid_t pid = chain_await(&top);

	EXPECT_TRUE(started_says(&top, " spin"));
	kill(pid, SIGKILL);
	started_finish(&top, 0);
}

TEST(a_renamed_interpreter_in_a_container_is_found)
{
	struct started tracer = start_shell(
		"ksonde trace -e 'kprobe:" SYSCALL_FUNCTION(
			"getppid") " { print(ustack); }' -- "
				   "unshare -mpf sh -c 'mount -t tmpfs none /var/tmp && cp " PYTHON
				   " /var/tmp/app && PYTHONHOME=/usr /var/tmp/app %s'",
		way("persist"));

	EXPECT_TRUE(started_says(&tracer, lines("python_ways.py:@serve")));
	started_finish(&tracer, SIGINT);
}

TEST(a_stack_too_deep_keeps_its_inner_frames_and_says_so)
{
	struct folded folded =
		folded_record(AT_GETPPID " --max-frames 100 -- " PYTHON " %s", way("descend 300"));

	ASSERT_STATUS(0, folded.ran);
	EXPECT_CHAIN(&folded, "...",
		     xasprintf("python3;[truncated];...;%s;save;getppid", repeated("descend", 90)));
}

static bool set_minor_version(const char *path, uint8_t minor)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);
	struct exports exports;
	struct binary *binary;
	uint64_t offset;
	bool is_set =
		!binary_open(dup(fd), path, &binary) && exports_open(binary, &exports) &&
		binary_offset_of(binary, exports_find(&exports, "Py_Version").value, &offset) &&
		pwrite(fd, &minor, 1, offset + 2) == 1;

	binary_close(binary);
	return !close(fd) && is_set;
}

TEST(an_unknown_version_gets_native_frames_and_one_notice)
{
	const char *notice = "shows no Python functions: ksonde knows only";
	struct folded folded;

	ASSERT_STATUS(0, run_shell("cp " PYTHON " future"));
	ASSERT_TRUE(set_minor_version(scratch_path("future"), 99));
	folded = folded_record(AT_GETPPID
			       " -- sh -c 'export PYTHONHOME=/usr; ./future %s; ./future %s'",
			       way("save 1"), way("serve 1"));
	ASSERT_STATUS(0, folded.ran);
	EXPECT_CHAIN(&folded, "future;...",
		     "future;_start;...;_PyEval_EvalFrameDefault;...;getppid");
	EXPECT_EQ(0, folded_count(&folded, "...;save;..."));
	EXPECT_CONTAINS(folded.ran.err, "CPython 3.99.");
	ASSERT_TRUE(strstr(folded.ran.err, notice) != NULL);
	EXPECT_EQ(NULL, strstr(strstr(folded.ran.err, notice) + 1, notice));
}

TEST(brief_processes_are_named)
{
	size_t in_python = 0, named = 0;
	struct captured *recording;

	ASSERT_STATUS(
		0, run_shell(RECORD_TIME
			     "-F 499 --max-overhead 100 -- sh -c 'for _ in $(seq %ld); do " PYTHON
			     " %s; done'",
			     setting("KSONDE_PROCESSES", 6), way("brief 50")));
	recording = chain_read("ksonde.data", true);
	vector_for_each(sample, &recording->samples) {
		const char *loop = strstr(sample->stack, ";_PyEval_EvalFrameDefault");

		in_python += !!loop;
		named += loop && strchr(loop, ':') && !strstr(loop, "[Python]");
	}
	TH_LOG("%zu of %zu samples in Python code are named", named, in_python);
	ASSERT_GT(in_python, 50);
	EXPECT_GE(named * 100, in_python * 95);
}

static int by_time(const void *left, const void *right)
{
	const struct captured_sample *a = left, *b = right;

	return (a->given.time > b->given.time) - (a->given.time < b->given.time);
}

TEST(a_dropped_function_lends_its_name_to_none)
{
	long count = setting("KSONDE_FUNCTIONS", 1000);
	struct captured *recording;

	ASSERT_STATUS(0,
		      run_shell("ksonde record " AT_GETPPID " --max-overhead 100 -- " PYTHON " %s",
				way(xasprintf("churn %ld", count))));
	recording = chain_read("ksonde.data", false);
	ASSERT_EQ(count, recording->samples.count);
	qsort(recording->samples.items, count, sizeof(*recording->samples.items), by_time);
	for (long number = 0; number < count; number++) {
		const char *stack = recording->samples.items[number].stack;

		ASSERT_TRUE(strstr(stack, xasprintf(";f%ld:%ld;getppid;", number,
						    2 + number % 50)) != NULL)
		TH_LOG("call %ld has %s", number, stack);
	}
}

TEST(a_forger_loses_only_its_own_names)
{
	long seconds = setting("KSONDE_SECONDS", 3);
	struct started honest = start_shell("%s", chain_command(&python_chain));
	struct started forger = start_shell(PYTHON " %s", way("forge 3600"));
	pid_t honest_pid = chain_await(&honest), forger_pid = chain_await(&forger);
	struct captured *recording;
	struct folded stacks;

	ASSERT_STATUS(0, run_shell(RECORD_TIME "-F 99 -p %d,%d -d %lds", honest_pid, forger_pid,
				   seconds));
	EXPECT_EQ(128 + SIGKILL, started_finish(&forger, SIGKILL).status);
	EXPECT_EQ(128 + SIGKILL, started_finish(&honest, SIGKILL).status);

	recording = chain_read("ksonde.data", false);
	EXPECT_EQ(0, recording->end.flags);
	EXPECT_EQ(0, all_lost(&recording->totals.items->accounts));
	stacks = chain_stacks(recording, honest_pid, 0, UINT64_MAX);
	EXPECT_TRUE(chain_holds(&stacks, chain_lines(python_chain.source, python_chain.frames)));
	stacks = chain_stacks(recording, forger_pid, 0, UINT64_MAX);
	EXPECT_TRUE(chain_holds(&stacks, "...;scribble;..."));
	/* The circle leaves only native frames, and the stack has to say that some are missing. */
	EXPECT_GT(folded_count(&stacks, "[truncated];_start;...;scribble;..."), 0);
	EXPECT_GT(folded_count(&stacks, "...;forge:*;..."), 0);
	EXPECT_LT(folded_count(&stacks, "...;forge:*;..."), stacks.lines.count * 3 / 4);
}

TEST_HARNESS_MAIN
