// SPDX-License-Identifier: GPL-2.0-only
/* Keys, the cache and the validator. */
#include <fcntl.h>
#include <sys/stat.h>

#include "lib/run.h"
#include "symbolize/names.h"
#include "unwind/table.h"

#include "kselftest_harness.h"

static struct binary *open_binary(const char *path)
{
	struct binary *binary;

	if (binary_open(open(path, O_RDONLY), path, &binary))
		abort();
	return binary;
}

static struct cache_key key_of(const char *path)
{
	CLEANUP(binary_close_cleanup) struct binary *binary = open_binary(path);
	struct cache_key key;

	if (unwind_table_key(binary, scratch_path("cache"), &key))
		abort();
	return key;
}

static bool same_key(struct cache_key a, struct cache_key b)
{
	return !memcmp(&a, &b, sizeof(a));
}

static struct unwind_table *table_of(const char *path)
{
	CLEANUP(binary_close_cleanup) struct binary *binary = open_binary(path);
	struct cache_key key = key_of(path);
	struct unwind_table *table;

	if (unwind_table_get(binary, &key, scratch_path("cache"), &table))
		abort();
	return table;
}

static char *copy_program(void)
{
	run_shell("cp %s program", beside_test("workloads/walk_tour"));
	return scratch_path("program");
}

static void flip_byte(const char *path, const char *section, int position)
{
	CLEANUP(binary_close_cleanup) struct binary *binary = open_binary(path);
	AUTO_CLOSE int fd = open(path, O_WRONLY);
	GElf_Shdr header;
	uint8_t byte;

	if (!gelf_getshdr(binary_section(binary, section), &header) ||
	    !binary_read(binary, header.sh_offset + position, &byte, 1))
		abort();
	byte ^= 8;
	if (pwrite(fd, &byte, 1, (off_t)header.sh_offset + position) != 1)
		abort();
}

static bool is_recalled(const char *path)
{
	CLEANUP(binary_close_cleanup) struct binary *binary = open_binary(path);
	AUTO_CLOSE int cache = cache_open(scratch_path("cache"));
	CLEANUP(unwind_table_destroy_cleanup)
	struct unwind_table *table = unwind_table_recall(binary, cache);

	return table;
}

static char *name_of_entry(const char *path)
{
	const struct names_options options = { .cache_directory = scratch_path("cache"),
					       .recording = true };
	CLEANUP(binary_close_cleanup) struct binary *binary = open_binary(path);
	struct names *names = names_create(binary, &options);
	struct name name;
	uint64_t offset;
	char *function;

	if (!binary_offset_of(binary, binary_header(binary)->e_entry, &offset))
		abort();
	name = names_find(names, offset);
	function = xstrdup(name.place_count ? name.places->function : "");
	names_destroy(names);
	return function;
}

TEST(a_file_is_known_again_unread_until_any_write)
{
	char *path = copy_program();

	/* A write might still leave so new a ctime as it is. */
	table_of(path);
	EXPECT_FALSE(is_recalled(path));
	sleep(3);
	table_of(path);
	EXPECT_TRUE(is_recalled(path));
	EXPECT_STREQ("_start", name_of_entry(path));
	EXPECT_STREQ("1\n", run_shell("ls cache | grep -c ^index-").out);
	EXPECT_STREQ("_start", name_of_entry(path));

	/* The same inode, size, mtime and build ID. */
	run_shell(
		"cp -p program before && sed s/_start/_other/g before >program && touch -r before program");
	sleep(3);
	EXPECT_FALSE(is_recalled(path));
	EXPECT_STREQ("_other", name_of_entry(path));
	run_shell("for index in cache/index-*; do sed -i s/_other/_wrong/g $index; done");
	EXPECT_STREQ("_other", name_of_entry(path));
}

TEST(the_key_follows_what_is_compiled_and_not_the_build_id)
{
	char *path = copy_program();
	struct cache_key key = key_of(path);

	flip_byte(path, ".note.gnu.build-id", 20);
	flip_byte(path, ".rodata", 0);
	EXPECT_TRUE(same_key(key, key_of(path)));
	flip_byte(path, ".eh_frame", 18);
	EXPECT_FALSE(same_key(key, key_of(path)));
	flip_byte(path, ".eh_frame", 18);
	flip_byte(path, ".init", 3);
	EXPECT_FALSE(same_key(key, key_of(path)));
}

TEST(keys_depend_on_the_secret_of_the_cache)
{
	char *path = copy_program();
	struct cache_key key = key_of(path);

	EXPECT_STREQ("700\n600\n", run_shell("stat -c %%a cache cache/secret").out);
	run_shell("head -c %d /dev/urandom >cache/secret", CACHE_SECRET_SIZE);
	EXPECT_FALSE(same_key(key, key_of(path)));
}

TEST(a_file_that_changes_after_its_key_is_not_cached)
{
	char *path = copy_program();
	struct cache_key key = key_of(path);
	struct unwind_table *table;
	struct error *error;

	flip_byte(path, ".eh_frame", 18);
	error = unwind_table_get(open_binary(path), &key, scratch_path("cache"), &table);
	ASSERT_NE(NULL, error);
	EXPECT_EQ(ESTALE, error->code);
	EXPECT_STREQ("secret\n", run_shell("ls cache").out);
}

/* Puts another program's table under this one's key, runs @command, and says if it gets used. */
static bool uses_planted_table(const char *command)
{
	char *path = beside_test("workloads/walk_tour");
	size_t planted_size;

	run_shell("rm -rf cache real");
	planted_size = table_of(beside_test("workloads/walk_tour-static"))->size;
	run_shell("mv cache/table-* planted");
	table_of(path);
	if (run_shell("t=$(echo cache/table-*) && cp planted $t && %s", command).status)
		abort();
	return table_of(path)->size == planted_size;
}

TEST(only_a_private_regular_valid_file_is_trusted)
{
	EXPECT_TRUE(uses_planted_table("true"));
	EXPECT_FALSE(uses_planted_table("chmod 620 $t"));
	EXPECT_FALSE(uses_planted_table("chmod 770 cache"));
	EXPECT_FALSE(uses_planted_table("ln -sf ../planted $t"));
	EXPECT_FALSE(uses_planted_table("mv cache real && ln -s real cache"));
	EXPECT_FALSE(uses_planted_table("rm $t && mkfifo -m 600 $t"));
	EXPECT_FALSE(uses_planted_table("printf x | dd of=$t conv=notrunc"));
	/* Only root can give a file away. */
	if (!geteuid()) {
		EXPECT_FALSE(uses_planted_table("chown 65534 $t"));
		EXPECT_FALSE(uses_planted_table("chown 65534 cache"));
	}
}

TEST(a_full_cache_drops_the_tables_used_longest_ago)
{
	run_shell("mkdir -m 700 cache && cd cache && truncate -s %d table-old table-new other",
		  CACHE_MAX_SIZE / 2);
	run_shell("touch -d 2001-01-01 cache/table-old cache/other");
	table_of(beside_test("workloads/walk_tour"));
	EXPECT_STREQ("other\nsecret\ntable-new\n", run_shell("ls cache | grep -v '[0-9]'").out);
}

struct small_table {
	struct ksonde_table_header header;
	struct ksonde_rule rules[1];
	uint32_t starts[2];
	uint16_t row_rules[2];
};

static const struct small_table good = {
	.header = { KSONDE_TABLE_MAGIC, KSONDE_TABLE_VERSION, KSONDE_MACHINE_X86_64, 1, 2 },
	.rules = { { .kind = KSONDE_RULE_LINK, .base = 15, .ra_offset = 15 } },
	.starts = { 0, 100 },
};

static const char *fault_of(const struct small_table *table, size_t size)
{
	struct ksonde_table_parts parts;

	return ksonde_table_validate(table, size, KSONDE_MACHINE_X86_64, &parts) ?: "valid";
}

#define FAULT_WITH(change)                       \
	({                                       \
		struct small_table table = good; \
		table.change;                    \
		fault_of(&table, sizeof(table)); \
	})

TEST(the_validator_refuses_each_kind_of_bad_table)
{
	EXPECT_STREQ("valid", fault_of(&good, sizeof(good)));
	EXPECT_CONTAINS(fault_of(&good, 8), "not an unwind table");
	EXPECT_CONTAINS(fault_of(&good, sizeof(good) - 1), "size");
	EXPECT_CONTAINS(FAULT_WITH(header.magic++), "not an unwind table");
	EXPECT_CONTAINS(FAULT_WITH(header.version++), "version");
	EXPECT_CONTAINS(FAULT_WITH(header.machine = KSONDE_MACHINE_ARM64), "machine");
	EXPECT_CONTAINS(FAULT_WITH(header.row_count = 0), "size");
	EXPECT_CONTAINS(FAULT_WITH(header.row_count += 1U << 31), "size");
	EXPECT_CONTAINS(FAULT_WITH(header.rule_count += 1U << 28), "size");
	EXPECT_CONTAINS(FAULT_WITH(rules[0].kind = KSONDE_RULE_KINDS), "unknown rule");
	EXPECT_CONTAINS(FAULT_WITH(rules[0].base++), "register");
	EXPECT_CONTAINS(FAULT_WITH(rules[0].ra_offset++), "register");
	EXPECT_CONTAINS(FAULT_WITH(rules[0].ra_offset = -1), "register");
	EXPECT_CONTAINS(FAULT_WITH(row_rules[1] = 1), "without a rule");
	EXPECT_CONTAINS(FAULT_WITH(starts[0] = 1), "rise");
	EXPECT_CONTAINS(FAULT_WITH(starts[1] = 0), "rise");
}

TEST_HARNESS_MAIN
