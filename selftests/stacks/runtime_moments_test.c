// SPDX-License-Identifier: GPL-2.0-only
/* Suites: runtimes */
/* Real programs, at moments for which the runtime itself has said what their frames are. */
#include "base/system.h"
#include "lib/chains.h"
#include "lib/guest/stacks.h"

#include "kselftest_harness.h"

#define MOMENTS 300

struct verdict {
	size_t same, different;
};

/* Those frames of @stack that end in a line. The last @skipped of them are left out. */
static char *language_frames(const char *stack, size_t skipped)
{
	char *frames = xcalloc(1, strlen(stack) + 2), *end = frames;

	for (const char *frame = strtok(xstrdup(stack), ";"); frame; frame = strtok(NULL, ";")) {
		const char *colon = strrchr(frame, ':');

		if (colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")])
			end = stpcpy(stpcpy(end, ";"), frame);
	}
	while (skipped-- && (end = strrchr(frames, ';')))
		*end = '\0';
	return frames + !!*frames;
}

/* Each line of the file "moments" is FROM TO FRAMES. The samples that count have @mark in them. */
static struct verdict compare(const char *comm, const char *mark, size_t skipped)
{
	struct captured *recording = chain_read("ksonde.data", true);
	char *text = system_read("%s", scratch_path("moments")), *line;
	struct verdict verdict = {};

	while ((line = strsep(&text, "\n")) && *line) {
		uint64_t from = strtoull(line, &line, 10), to = strtoull(line, &line, 10);
		const char *wanted = line + 1, *got = NULL;

		/* A collection may stop the thread a second time, elsewhere. */
		vector_for_each(sample, &recording->samples) {
			uint64_t end = sample->given.time;
			uint64_t start = end - (sample->given.flags & SINK_SAMPLE_WAIT ?
							sample->given.weight :
							0);

			if (start <= to && end >= from && (!got || strcmp(got, wanted)) &&
			    !strcmp(sample->thread.comm, comm) && strstr(sample->stack, mark))
				got = language_frames(sample->stack, skipped);
		}
		if (got && !strcmp(got, wanted))
			verdict.same++;
		else if (got && verdict.different++ < 3)
			fprintf(stderr, "# the runtime: %s\n# ksonde:      %s\n", wanted, got);
	}
	fprintf(stderr, "# %zu moments agree, and %zu do not\n", verdict.same, verdict.different);
	return verdict;
}

TEST(cpythons_tests_have_the_frames_of_their_tracebacks)
{
	struct verdict verdict;

	ASSERT_STATUS(0, run_shell("ksonde record " AT_GETPPID
				   " --max-frames 4096 -- /usr/bin/python3 -B %s moments %d",
				   beside_test("workloads/moments.py"), MOMENTS));
	/* The traceback starts below the signal's handler. */
	verdict = compare("python3", ";stop:", 1);
	EXPECT_EQ(MOMENTS, verdict.same);
}

/* A thread that is in native code does not stop for a dump, so more are taken. */
TEST(javac_has_the_frames_of_its_thread_dumps)
{
	const char *workloads = beside_test("workloads");
	struct verdict verdict;

	ASSERT_STATUS(
		0,
		run_shell(
			"ksonde record --off-cpu -e cpu-clock -F 1 -- %s -cp %s Moments ./moments %d -d classes %s/*.java",
			java_chain.program, workloads, MOMENTS * 3 / 2, workloads));
	verdict = compare("compiler", "SafepointSynchronize::block", 0);
	EXPECT_GE(verdict.same, MOMENTS);
	EXPECT_EQ(0, verdict.different);
}

TEST_HARNESS_MAIN
