// SPDX-License-Identifier: GPL-2.0-only
/* Runs that write to one name at the same time. */
#include "base/output.h"

#include <sched.h>
#include <stdlib.h>

#include "base/system.h"
#include "lib/run.h"

#include "kselftest_harness.h"

#define RECORDING (OUTPUT_PRIVATE | OUTPUT_KEEP_OLD)

static int refusal(const char *name, unsigned int flags)
{
	struct output output;
	struct error *error = output_open(&output, scratch_path(name), flags);

	return error ? error->code : 0;
}

TEST(a_file_that_is_being_written_is_left_alone_by_every_kind_of_output)
{
	static const unsigned int kinds[] = { 0, OUTPUT_PRIVATE, RECORDING };

	for (size_t first = 0; first < ARRAY_SIZE(kinds); first++) {
		struct output output;

		scratch_file("out", "earlier");
		ASSERT_EQ(NULL, output_open(&output, scratch_path("out"), kinds[first]));
		for (size_t second = 0; second < ARRAY_SIZE(kinds); second++)
			EXPECT_EQ(EBUSY, refusal("out", kinds[second]));
		fputs("mine", output.file);
		ASSERT_EQ(NULL, output_close(&output));
		EXPECT_STREQ("mine", system_read("%s", scratch_path("out")));
	}
	EXPECT_STREQ("out\nout.old\nearlier", run_shell("ls -A; cat out.old").out);
}

TEST(a_run_that_writes_to_the_old_name_is_not_replaced)
{
	struct output output;

	scratch_file("out", "earlier");
	ASSERT_EQ(NULL, output_open(&output, scratch_path("out.old"), RECORDING));
	EXPECT_EQ(EBUSY, refusal("out", RECORDING));
	fputs("mine", output.file);
	ASSERT_EQ(NULL, output_close(&output));
	EXPECT_STREQ("out\nout.old\nearliermine", run_shell("ls -A; cat ./out out.old").out);
}

/* Returns how often the file was not its own, for all that it had been granted. */
static int contend(void)
{
	int thefts = 0;

	for (int round = 0; round < 500; round++) {
		AUTO_FREE char *mark = xasprintf("%d", getpid()), *found = NULL;
		struct output output;

		if (output_open(&output, "out", RECORDING))
			continue;
		fputs(mark, output.file);
		fflush(output.file);
		sched_yield();
		found = system_read("out");
		thefts += !found || strcmp(found, mark) != 0;
		if (round % 2)
			output_abandon(&output);
		else
			error_free(output_close(&output));
	}
	return thefts;
}

TEST(of_runs_that_start_together_each_is_refused_or_has_the_file_to_itself)
{
	int status;

	ASSERT_EQ(0, chdir(scratch_directory()));
	for (int child = 0; child < 4; child++)
		if (!fork())
			_exit(contend() != 0);
	while (wait(&status) > 0)
		EXPECT_EQ(0, status);
	EXPECT_STREQ("out\nout.old\n", run_shell("ls -A").out);
}

TEST_HARNESS_MAIN
