// SPDX-License-Identifier: GPL-2.0-only
/*
 * The rules that are derived from bare instructions, against the compiler's own:
 * the code of a real library is analysed as if it had no call-frame information.
 */
#include <fcntl.h>
#include <sys/param.h>

#include "unwind/rules.h"
#include "unwind/table.h"

#include "kselftest_harness.h"

struct accounts {
	unsigned long described, derived, wrong;
};

static bool is_plain(const struct ksonde_rule *rule)
{
	return rule->kind == KSONDE_RULE_STACK || rule->kind == KSONDE_RULE_LINK;
}

/* While a register is saved and not yet changed, or restored, both of its places are right. */
static bool places_agree(int32_t a, int32_t b)
{
	return a == b || a >= KSONDE_SAVED_UNCHANGED || b >= KSONDE_SAVED_UNCHANGED;
}

static bool rules_agree(const struct ksonde_rule *a, const struct ksonde_rule *b)
{
	return a->cfa_offset == b->cfa_offset && places_agree(a->ra_offset, b->ra_offset) &&
	       places_agree(a->fp_offset, b->fp_offset) &&
	       places_agree(a->aux_offset, b->aux_offset);
}

/* Rows start at instructions that run, which the padding inside a row does not. */
static struct accounts compare(const struct ksonde_table_parts *parts, const struct piece *piece)
{
	CLEANUP(spans_free) struct spans spans = {};
	struct accounts accounts = {};

	rules_from_flow(piece, &spans);
	for (uint32_t i = 0; i < parts->row_count; i++) {
		const struct ksonde_rule *described = &parts->rules[parts->row_rules[i]];
		const struct ksonde_rule *derived = spans_find(&spans, parts->starts[i]);

		if (!is_plain(described) || described->base != machine_registers(piece->machine).sp)
			continue;
		accounts.described++;
		accounts.derived += !!derived;
		if (derived && !rules_agree(described, derived) && accounts.wrong++ < 10)
			printf("# at %x, CFA %d was derived as %d\n", parts->starts[i],
			       described->cfa_offset, derived->cfa_offset);
	}
	return accounts;
}

/* clang-format off */
FIXTURE(library) {};
FIXTURE_VARIANT(library) { const char *path; };
FIXTURE_SETUP(library) {}
FIXTURE_TEARDOWN(library) {}

#ifdef __x86_64__
FIXTURE_VARIANT_ADD(library, libc) { "/usr/lib/x86_64-linux-gnu/libc.so.6" };
FIXTURE_VARIANT_ADD(library, libsqlite3) { "/usr/lib/x86_64-linux-gnu/libsqlite3.so.0" };
FIXTURE_VARIANT_ADD(library, arm64_libc) { "/usr/aarch64-linux-gnu/lib/libc.so.6" };
#else
FIXTURE_VARIANT_ADD(library, libc) { "/usr/lib/aarch64-linux-gnu/libc.so.6" };
#endif
/* clang-format on */

TEST_F(library, derived_rules_are_those_of_the_compiler)
{
	struct unwind_table *table;
	struct binary *binary;
	struct cache_key key;
	struct accounts accounts;
	struct piece piece;
	GElf_Shdr text;

	ASSERT_EQ(NULL, binary_open(open(variant->path, O_RDONLY), variant->path, &binary));
	ASSERT_EQ(NULL, unwind_table_key(binary, NULL, &key));
	ASSERT_EQ(NULL, unwind_table_get(binary, &key, NULL, &table));
	ASSERT_NE(NULL, gelf_getshdr(binary_section(binary, ".text"), &text));
	piece = (struct piece){ binary_header(binary)->e_machine, text.sh_offset, text.sh_size,
				binary_load(binary, text.sh_offset, text.sh_size, SIZE_MAX) };
	accounts = compare(&table->parts, &piece);
	TH_LOG("%lu of %lu rows derived, %lu differ", accounts.derived, accounts.described,
	       accounts.wrong);
	EXPECT_GT(accounts.derived * 10, accounts.described * 8);
	EXPECT_EQ(0, accounts.wrong);
}

TEST_HARNESS_MAIN
