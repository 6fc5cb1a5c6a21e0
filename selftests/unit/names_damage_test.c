// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "binary/section.h"
#include "lib/fakes/names_fixture.h"

#include "kselftest_harness.h"

#define MUTANTS 3000
#define MEMORY_LIMIT_KB (64 << 10)

static const struct names_options defaults;

static long peak_kb(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

static struct names *looked_up(void)
{
	struct names *names = names_create(names_open("p"), &defaults);

	names_find(names, 0);
	return names;
}

static bool overwrite(const char *section_name, size_t at, uint64_t value)
{
	struct binary *binary = names_open("p");
	AUTO_CLOSE int fd = open(scratch_path("p"), O_WRONLY);
	struct section section;

	return section_describe(binary, binary_section(binary, section_name), &section) &&
	       pwrite(fd, &value, sizeof(value), (off_t)(section.header.sh_offset + at)) > 0;
}

TEST(a_cut_file_counts_as_damaged_and_a_stripped_one_does_not)
{
	names_build(NAMES_GCC " && strip p");
	EXPECT_EQ(UNNAMED_STRIPPED, names_unnamed_cause(looked_up()));
	names_build("truncate -s 9000 p");
	EXPECT_EQ(UNNAMED_FILE_DAMAGED, names_unnamed_cause(looked_up()));
}

TEST(a_section_that_claims_gigabytes_costs_the_lines_alone)
{
	names_build(NAMES_GCC " -gz");
	ASSERT_TRUE(overwrite(".debug_info", offsetof(Elf64_Chdr, ch_size), 3ULL << 30));
	EXPECT_STREQ(NAMES_PLAIN, names_in("p", names_offset("p", "mark"), NULL));
	EXPECT_CONTAINS(names_notice(looked_up()) ?: "", "is damaged");
}

TEST(a_section_that_inflates_to_a_great_size_is_not_read)
{
	names_build(NAMES_GCC " && truncate -s 100M zeros");
	names_build("objcopy --update-section .debug_str=zeros p");
	names_build("objcopy --compress-debug-sections=zstd p");
	EXPECT_STREQ(NAMES_PLAIN, names_in("p", names_offset("p", "mark"), NULL));
	EXPECT_LT(peak_kb(), MEMORY_LIMIT_KB);
}

TEST(oversized_minidebuginfo_counts_as_damage)
{
	names_build(NAMES_GCC " && " NAMES_SPLIT " && truncate -s 70M p.debug && xz -0 p.debug");
	names_build("objcopy --add-section .gnu_debugdata=p.debug.xz p");
	EXPECT_EQ(UNNAMED_FILE_DAMAGED, names_unnamed_cause(looked_up()));
}

FIXTURE(mutants){};

FIXTURE_VARIANT(mutants)
{
	const char *commands;
};

FIXTURE_VARIANT_ADD(mutants, gcc){ NAMES_GCC };
FIXTURE_VARIANT_ADD(mutants, clang){ "clang++ -xc++ -O2 -gdwarf-5 -ffunction-sections -o p p.c" };
FIXTURE_VARIANT_ADD(mutants, arm64){ "aarch64-linux-gnu-gcc -O2 -gdwarf-4 -o p p.c" };
FIXTURE_VARIANT_ADD(mutants, dwz){ NAMES_GCC " && cp p q && dwz -m shared -M $PWD/shared p q" };
FIXTURE_VARIANT_ADD(mutants, compressed){ NAMES_GCC " -gz" };

FIXTURE_SETUP(mutants)
{
	names_build(variant->commands);
}

FIXTURE_TEARDOWN(mutants)
{
}

/* Most of a small file is padding, so a section or the table of them is chosen first. */
static void mutate(const struct binary *original, int fd, unsigned int *seed)
{
	static const uint64_t edges[] = { 0, 1, 0x7f, 0x80, 0x7fffffff, UINT32_MAX, UINT64_MAX };
	const GElf_Ehdr *header = binary_header(original);
	GElf_Shdr part = { .sh_offset = header->e_shoff,
			   .sh_size = header->e_shnum * sizeof(Elf64_Shdr) };
	unsigned int choice = rand_r(seed) % (header->e_shnum + 8);
	uint64_t value = rand_r(seed) % 2 ? rand_r(seed) : edges[rand_r(seed) % ARRAY_SIZE(edges)];
	size_t size = 1 << rand_r(seed) % 4;

	if (!choice)
		part = (GElf_Shdr){ .sh_size = 1024 };
	else if (choice < header->e_shnum)
		gelf_getshdr(elf_getscn(binary_elf(original), choice), &part);
	if (pwrite(fd, &value, size, (off_t)(part.sh_offset + rand_r(seed) % (part.sh_size + 1))) <
	    0)
		abort();
}

/* Takes @fd. Returns how many places @mark has. */
static size_t look_around(int fd, uint64_t mark)
{
	CLEANUP(binary_close_cleanup) struct binary *binary = NULL;
	CLEANUP(error_free_cleanup) struct error *error = binary_open(fd, "mutant", &binary);
	struct names *names = error ? NULL : names_create(binary, &defaults);
	size_t count = names ? names_find(names, mark).place_count : 0;

	for (uint64_t offset = mark - 512; names && offset < mark + 512; offset += 7) {
		struct name name = names_find(names, offset);

		free(names_text(name.places, name.place_count));
	}
	names_destroy(names);
	return count;
}

TEST_F(mutants, cost_at_most_their_names)
{
	struct binary *original = names_open("p");
	size_t size = binary_size(original), whole = 0;
	void *bytes = binary_load(original, 0, size, SIZE_MAX);
	uint64_t mark = names_offset("p", "mark");

	for (unsigned int mutant = 0; mutant < MUTANTS; mutant++) {
		int fd = memfd_create("mutant", 0);
		unsigned int seed = mutant;

		ASSERT_EQ(size, write(fd, bytes, size));
		for (unsigned int i = 0; i <= mutant % 16; i++)
			mutate(original, fd, &seed);
		whole += look_around(fd, mark) == 3;
	}
	/* The damage must reach the DWARF, and must not always stop short of it. */
	EXPECT_GT(whole, MUTANTS / 10);
	EXPECT_LT(whole, MUTANTS * 9 / 10);
	EXPECT_LT(peak_kb(), MEMORY_LIMIT_KB);
}

TEST_HARNESS_MAIN
