// SPDX-License-Identifier: GPL-2.0-only
/* The sites of user functions, held against a disassembler: a breakpoint elsewhere would do harm. */
#include <fcntl.h>

#include "base/text.h"
#include "events/user_code.h"
#include "kselftest_harness.h"
#include "lib/run.h"

enum mnemonic {
	NO_INSTRUCTION,
	OTHER,
	RETURN,
	JUMP,
};

struct library {
	struct binary *binary;
	struct symbols symbols;
	struct user_code *code;
	struct idmap mnemonics; /* by file offset */
};

static enum mnemonic mnemonic_of(const char *text)
{
	static const char *const jumps[] = { "j", "bnd j", "b\t", "b.", "br\t", "cb", "tb" };

	if (starts_with(text, "ret") || starts_with(text, "repz ret"))
		return RETURN;
	for (size_t i = 0; i < ARRAY_SIZE(jumps); i++)
		if (starts_with(text, jumps[i]))
			return JUMP;
	return OTHER;
}

static struct library open_library(const char *compiler, const char *objdump, const char *name)
{
	char *path = run_shell("printf %%s $(%s -print-file-name=%s)", compiler, name).out;
	char *listing = run_shell("%s -d --no-show-raw-insn %s", objdump, path).out;
	struct library library = {};

	if (binary_open(open(path, O_RDONLY), path, &library.binary))
		abort();
	symbols_add_exported(&library.symbols, library.binary);
	library.code = user_code_open(library.binary, &library.symbols);
	while (listing) {
		char *end, *line = strsep(&listing, "\n");
		uint64_t address = strtoull(line, &end, 16), offset;

		if (starts_with(end, ":\t") && binary_offset_of(library.binary, address, &offset))
			idmap_set(&library.mnemonics, 0, offset, mnemonic_of(end + 2));
	}
	return library;
}

static bool has_site(const site_list *sites, uint64_t offset, uint32_t role)
{
	vector_for_each(site, sites)
		if (site->offset == offset && site->roles & role)
			return true;
	return false;
}

static bool suits_its_instruction(const struct library *library, const struct ksonde_site *site)
{
	enum mnemonic mnemonic = idmap_get(&library->mnemonics, 0, site->offset);

	if (site->roles & KSONDE_SITE_RETURN)
		return mnemonic == RETURN;
	if (site->roles & (KSONDE_SITE_TAIL_CALL | KSONDE_SITE_LOOP))
		return mnemonic == JUMP;
	return mnemonic != NO_INSTRUCTION;
}

static void check_library(struct __test_metadata *_metadata, struct library library)
{
	size_t functions = 0, unknown = 0;

	vector_for_each(symbol, &library.symbols.all) {
		struct source_request request = { KSONDE_SOURCE_URETPROBE };
		const site_list *sites = &request.sites;

		if (!binary_offset_of(library.binary, symbol->start, &request.offset) ||
		    user_code_return_fault(library.code, request.offset))
			continue;
		user_code_find_sites(library.code, &request);
		functions++;
		if (!sites->count || (has_site(sites, request.offset, KSONDE_SITE_LAST_SEEN) &&
				      idmap_get(&library.mnemonics, 0, request.offset) != JUMP)) {
			unknown++;
			continue;
		}
		vector_for_each(site, sites) {
			EXPECT_TRUE(suits_its_instruction(&library, site))
			TH_LOG("%s: role %u at %#x", symbol->name, site->roles, site->offset);
		}
		for (uint64_t at = request.offset; at < request.offset + symbol->size; at++) {
			EXPECT_TRUE(idmap_get(&library.mnemonics, 0, at) != RETURN ||
				    has_site(sites, at, KSONDE_SITE_RETURN))
			TH_LOG("%s: no site on the return at %#jx", symbol->name, (uintmax_t)at);
		}
	}
	TH_LOG("%zu functions, %zu with unknown exits", functions, unknown);
	EXPECT_GT(functions, 1000);
	EXPECT_LT(unknown, functions / 50);
}

TEST(every_exit_of_libc_and_libstdcxx_is_a_site_and_nothing_else)
{
	check_library(_metadata, open_library("g++", "objdump", "libc.so.6"));
	check_library(_metadata, open_library("g++", "objdump", "libstdc++.so.6"));
}

TEST(and_so_on_arm64)
{
	check_library(_metadata, open_library("aarch64-linux-gnu-g++", "aarch64-linux-gnu-objdump",
					      "libc.so.6"));
	check_library(_metadata, open_library("aarch64-linux-gnu-g++", "aarch64-linux-gnu-objdump",
					      "libstdc++.so.6"));
}

TEST_HARNESS_MAIN
