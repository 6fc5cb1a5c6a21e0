// SPDX-License-Identifier: GPL-2.0-only
#include "lib/fakes/names_fixture.h"

#include "kselftest_harness.h"

#define ADDRESSES 10000

FIXTURE(libc)
{
	struct names_options options;
	struct binary *binary;
	struct names *names;
};

FIXTURE_SETUP(libc)
{
	unsetenv("DEBUGINFOD_URLS");
	self->options.symfs = beside_test("workloads/names_libc");
	self->binary =
		names_open(xasprintf("%s/lib/x86_64-linux-gnu/libc.so.6", self->options.symfs));
	self->names = names_create(self->binary, &self->options);
}

FIXTURE_TEARDOWN(libc)
{
	names_destroy(self->names);
}

static struct name find(FIXTURE_DATA(libc) * self, uint64_t address)
{
	uint64_t offset = 0;

	binary_offset_of(self->binary, address, &offset);
	return names_find(self->names, offset);
}

TEST_F(libc, functions_have_their_public_names)
{
	static const char *const wanted[] = {
		"__libc_start_main",
		"malloc",
		"free",
		"write",
		"open",
		"fopen",
		"printf",
		"pthread_mutex_lock",
		"clock_nanosleep",
		"getpid",
		"fork",
		"qsort",
		"exit",
	};

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		struct ran nm =
			run_shell("nm -D %s | grep ' %s@@'", binary_path(self->binary), wanted[i]);
		struct name name = find(self, strtoull(nm.out, NULL, 16));

		ASSERT_NE(0, name.place_count);
		EXPECT_STREQ(wanted[i], name.places[0].function);
	}
}

static char *random_addresses(const struct binary *binary)
{
	unsigned int seed = 1;
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	GElf_Shdr code;

	gelf_getshdr(binary_section(binary, ".text"), &code);
	for (unsigned int i = 0; i < ADDRESSES; i++)
		fprintf(out, "%#lx\n", code.sh_addr + rand_r(&seed) % code.sh_size);
	fclose(out);
	return text;
}

/* One address in addr2line's output: from the inside out, a function and then "FILE:LINE". */
struct answer {
	uint64_t address;
	struct sink_place places[32];
	uint32_t count;
};

static bool next_answer(char **text, struct answer *answer)
{
	if (!**text)
		return false;
	*answer = (struct answer){ .address = strtoull(strsep(text, "\n"), NULL, 16) };
	while (**text && strncmp(*text, "0x", 2) != 0) {
		struct sink_place *place = &answer->places[answer->count++];
		char *location;

		place->function = strsep(text, "\n");
		location = strsep(text, "\n");
		place->source = strsep(&location, ":");
		place->line = strtoul(location, NULL, 10);
	}
	return true;
}

static char *answers_of(FIXTURE_DATA(libc) * self, const char *program)
{
	struct debug_search search = names_debug_search(&self->options);
	struct binary *debug_file = debugfile_find(&search, self->binary);

	scratch_file("addresses", random_addresses(self->binary));
	return run_shell("%s -afi -e %s <addresses", program, binary_path(debug_file)).out;
}

/* addr2line prefers the assembler name, which for glibc's internal calls is "__GI_name". */
static bool is_same_function(const char *ours, const char *theirs)
{
	return !strcmp(ours, theirs) || (*ours && !strncmp(theirs, "__GI_", 5));
}

static bool agrees(struct name name, const struct answer *answer, bool with_leaf_file)
{
	if (!answer->places[0].line)
		return !name.place_count || !name.places[name.place_count - 1].line;
	if (name.place_count != answer->count)
		return false;
	for (uint32_t i = 0; i < name.place_count; i++) {
		const struct sink_place *ours = &name.places[i];
		const struct sink_place *theirs = &answer->places[answer->count - 1 - i];

		/* The real function is named from the symbols, by its public alias. */
		if (ours->line != theirs->line ||
		    (i && !is_same_function(ours->function, theirs->function)) ||
		    ((with_leaf_file || i + 1 < name.place_count) &&
		     strcmp(basename(ours->source), basename(theirs->source)) != 0))
			return false;
	}
	return true;
}

static void compare(struct __test_metadata *_metadata, FIXTURE_DATA(libc) * self,
		    const char *program, bool with_leaf_file)
{
	unsigned int seen = 0, differing = 0, with_lines = 0, inlined = 0;
	char *text = answers_of(self, program);
	struct answer answer;

	while (next_answer(&text, &answer)) {
		struct name name = find(self, answer.address);

		seen++;
		with_lines += answer.places[0].line > 0;
		inlined += answer.count > 1;
		if (!agrees(name, &answer, with_leaf_file) && differing++ < 20)
			TH_LOG("%#lx: %s; from the inside out, %s has %s", answer.address,
			       names_text(name.places, name.place_count), program,
			       names_text(answer.places, answer.count));
	}
	TH_LOG("%u addresses, %u with lines, %u inlined, %u differ", seen, with_lines, inlined,
	       differing);
	EXPECT_EQ(ADDRESSES, seen);
	EXPECT_GT(inlined, ADDRESSES / 10);
	EXPECT_EQ(0, differing);
}

/*
 * For some rows of DWARF 5, binutils 2.40 gives the unit's main file with the line of an
 * included one. So the file of the innermost line is checked against LLVM only.
 */
TEST_F(libc, inlines_and_lines_agree_with_addr2line)
{
	compare(_metadata, self, "addr2line", false);
}

TEST_F(libc, inlines_lines_and_files_agree_with_llvm)
{
	compare(_metadata, self, "llvm-addr2line", true);
}

TEST_HARNESS_MAIN
