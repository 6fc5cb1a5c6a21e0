// SPDX-License-Identifier: GPL-2.0-only
#include <sys/stat.h>

#include "binary/store.h"
#include "lib/fakes/names_fixture.h"

#include "kselftest_harness.h"

static int code_of(struct error *error)
{
	int code = error ? error->code : 0;

	error_free(error);
	return code;
}

static int save(const char *name, uint64_t limit)
{
	CLEANUP(store_destroy_cleanup) struct store *store = NULL;

	return code_of(store_create(scratch_path("cache/store"), limit, &store) ?:
			       store_save(store, names_open(name)));
}

TEST(the_file_sampled_longest_ago_makes_room)
{
	names_build("for id in aaaa bbbb cccc; do gcc -Wl,--build-id=0x$id -o $id p.c; done");
	names_build("truncate -s 40000 aaaa bbbb cccc");
	ASSERT_EQ(0, save("aaaa", 100000));
	ASSERT_EQ(0, save("bbbb", 100000));
	names_build("touch -d 2020-01-01 cache/store/aaaa; touch -d 2021-01-01 cache/store/bbbb");
	ASSERT_EQ(0, save("aaaa", 100000));
	ASSERT_EQ(0, save("cccc", 100000));
	EXPECT_STREQ("aaaa\ncccc\n", run_shell("ls cache/store").out);
	EXPECT_EQ(0, run_shell("cmp cccc cache/store/cccc").status);
}

TEST(a_stripped_copy_never_displaces_the_full_one)
{
	names_build(NAMES_GCC " && " NAMES_SPLIT);
	ASSERT_EQ(0, save("p", STORE_DEFAULT_LIMIT));
	ASSERT_EQ(0, save("p.full", STORE_DEFAULT_LIMIT));
	ASSERT_EQ(0, save("p", STORE_DEFAULT_LIMIT));
	EXPECT_EQ(0, run_shell("cmp p.full cache/store/" NAMES_BUILD_ID).status);
}

TEST(a_file_too_large_or_without_a_build_id_is_refused)
{
	names_build(NAMES_GCC " && gcc -Wl,--build-id=none -o bare p.c");
	EXPECT_EQ(EFBIG, save("p", 1000));
	EXPECT_EQ(ENODATA, save("bare", STORE_DEFAULT_LIMIT));
	EXPECT_STREQ("", run_shell("ls cache/store").out);
}

TEST(a_failed_copy_leaves_nothing)
{
	struct store *store = NULL;
	struct binary *binary;

	names_build(NAMES_GCC);
	binary = names_open("p");
	names_build("truncate -s 100 p");
	ASSERT_EQ(NULL, store_create(scratch_path("store"), STORE_DEFAULT_LIMIT, &store));
	EXPECT_EQ(EIO, code_of(store_save(store, binary)));
	EXPECT_STREQ("", run_shell("ls store").out);
}

TEST(nothing_is_written_through_a_link_or_where_others_can_write)
{
	names_build(NAMES_GCC " && mkdir elsewhere && ln -s elsewhere cache");
	EXPECT_EQ(ENOTDIR, save("p", STORE_DEFAULT_LIMIT));
	names_build("rm cache && mkdir -m 777 cache");
	EXPECT_EQ(EPERM, save("p", STORE_DEFAULT_LIMIT));
	names_build("chmod 755 cache && mkdir -m 1777 cache/store");
	EXPECT_EQ(EPERM, save("p", STORE_DEFAULT_LIMIT));
	EXPECT_STREQ("", run_shell("find elsewhere cache/store -mindepth 1").out);
}

TEST(a_directory_that_cannot_be_made_is_an_error_with_its_cause)
{
	char *path = scratch_path("cache");
	struct store *store;

	names_build("mkdir -m 555 cache");
	if (!geteuid())
		ASSERT_EQ(0, seteuid(1234));
	EXPECT_EQ(EACCES, code_of(store_create(xasprintf("%s/store", path), 1, &store)));
	ASSERT_EQ(0, seteuid(getuid()));
}

TEST(files_are_for_the_user_behind_sudo_alone)
{
	uid_t user = geteuid() ?: 1234;

	names_build(NAMES_GCC);
	setenv("SUDO_UID", "1234", 1);
	umask(077);
	ASSERT_EQ(0, save("p", STORE_DEFAULT_LIMIT));
	EXPECT_STREQ(xasprintf("%u 711\n%u 400\n", geteuid(), user),
		     run_shell("stat -c '%%u %%a' cache/store cache/store/*").out);
	EXPECT_STREQ(xasprintf("%u", user), basename(store_default_directory()));
}

TEST_HARNESS_MAIN
