// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 */
/* -o under sudo. It needs root, though not the module. */
#include "lib/fakes/synthetic.h"
#include "lib/run.h"

#include "kselftest_harness.h"

#define EXPORT "SUDO_UID=1000 SUDO_GID=1001 ksonde export -f folded -o "

static void write_recording(void)
{
	struct synthetic recording = synthetic_start("ksonde.data");

	synthetic_sample(&recording, "main", 1);
	synthetic_finish(&recording);
	scratch_file("private/precious", "precious\n");
}

TEST(a_new_file_is_the_users_and_an_old_one_is_not_given_away)
{
	write_recording();
	EXPECT_STREQ("1000:1001\n", run_shell(EXPORT "new; stat -c %%u:%%g new").out);
	EXPECT_STREQ("0:0\n", run_shell(": >old; " EXPORT "old; stat -c %%u:%%g old").out);
	EXPECT_STREQ("app;main 1\n",
		     run_shell("ln -s end own; chown -h 1000 own; " EXPORT "own; cat end").out);
}

TEST(the_links_and_fifos_of_another_user_are_refused)
{
	static const char *const paths[] = { "file", "folder/precious", "fifo" };

	write_recording();
	ASSERT_EQ(0, run_shell("ln -s private/precious file && ln -s private folder").status);
	ASSERT_EQ(0, run_shell("mkfifo fifo && chown -h 2000 file folder fifo").status);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		struct ran ran = run_shell(EXPORT "%s", paths[i]);

		ASSERT_STATUS(1, ran);
		EXPECT_CONTAINS(ran.err, "of user 2000");
	}
	EXPECT_STREQ("precious\n", run_shell("cat private/precious").out);
}

TEST(a_hard_link_or_the_file_of_another_user_is_replaced)
{
	write_recording();
	EXPECT_STREQ("app;main 1\nprecious\n",
		     run_shell("ln private/precious hard; " EXPORT "hard; cat hard private/*").out);
	EXPECT_STREQ("1000\n", run_shell(": >f; chown 2000 f; " EXPORT "f; stat -c %%u f").out);
}

TEST_HARNESS_MAIN
