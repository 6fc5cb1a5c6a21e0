// SPDX-License-Identifier: GPL-2.0-only
#include "symbolize/kernel_table.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

void kernel_table_clear(struct kernel_table *table)
{
	free(table->entries.items);
	free(table->strings.items);
	*table = (struct kernel_table){};
}

char kernel_table_type(const struct kernel_table *table, const struct kernel_entry *entry)
{
	return table->strings.items[entry->text];
}

struct kernel_symbol kernel_table_symbol(const struct kernel_table *table,
					 const struct kernel_entry *entry)
{
	const char *name = kernel_table_name(table, entry);

	return (struct kernel_symbol){ entry->start, name, name + strlen(name) + 1 };
}

struct kernel_entry *kernel_table_add(struct kernel_table *table, char type,
				      struct kernel_symbol symbol)
{
	struct kernel_entry *entry = vector_add(&table->entries);
	char *text;

	entry->start = symbol.start;
	entry->text = table->strings.count;
	text = vector_extend(&table->strings, strlen(symbol.name) + strlen(symbol.module) + 3);
	*text = type;
	stpcpy(stpcpy(text + 1, symbol.name) + 1, symbol.module);
	return entry;
}

static int compare_entries(const void *left, const void *right)
{
	const struct kernel_entry *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

void kernel_table_sort(struct kernel_table *table)
{
	struct kernel_entry *entries = table->entries.items;

	/* The kernel's own symbols, which are most, come sorted. */
	for (size_t i = 1; i < table->entries.count; i++) {
		if (entries[i - 1].start > entries[i].start) {
			qsort(entries, table->entries.count, sizeof(*entries), compare_entries);
			return;
		}
	}
}

/* From the least telling to the most. */
enum alias_kind {
	ALIAS_MARKER,
	ALIAS_END,
	ALIAS_TWIN,
	ALIAS_PLAIN,
	ALIAS_SYSCALL
};

static enum alias_kind alias_kind(const char *name)
{
	static const struct {
		const char *pattern;
		enum alias_kind kind;
	} kinds[] = {
		{ "_etext", ALIAS_END },
		{ "_einittext", ALIAS_END },
		{ "_text", ALIAS_MARKER },
		{ "_stext", ALIAS_MARKER },
		{ "_sinittext", ALIAS_MARKER },
		{ "__*text_start", ALIAS_MARKER },
		{ "__*text_end", ALIAS_MARKER },
		{ "__x64_sys_*", ALIAS_SYSCALL },
		{ "__arm64_sys_*", ALIAS_SYSCALL },
		{ "__ia32_*", ALIAS_TWIN },
		{ "__x32_*", ALIAS_TWIN },
		{ "__do_*sys_*", ALIAS_TWIN },
		{ "__se_*sys_*", ALIAS_TWIN },
		{ "__pi_*", ALIAS_TWIN },
		{ "init_module", ALIAS_TWIN },
		{ "cleanup_module", ALIAS_TWIN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!fnmatch(kinds[i].pattern, name, 0))
			return kinds[i].kind;
	}
	return ALIAS_PLAIN;
}

static bool is_more_telling(const char *name, const char *other)
{
	long difference = (long)alias_kind(name) - (long)alias_kind(other);

	difference = difference ?: (long)strspn(other, "_") - (long)strspn(name, "_");
	difference = difference ?: (long)strlen(other) - (long)strlen(name);
	return (difference ?: strcmp(other, name)) > 0;
}

bool kernel_table_find(const struct kernel_table *table, uint64_t address,
		       struct kernel_symbol *symbol)
{
	const struct kernel_entry *entry = kernel_table_floor(table, address);

	if (!entry || !entry->start || address - entry->start >= entry->size)
		return false;
	*symbol = kernel_table_symbol(table, entry);
	for (; entry > table->entries.items && entry[-1].start == symbol->start; entry--) {
		struct kernel_symbol alias = kernel_table_symbol(table, entry - 1);

		if (is_more_telling(alias.name, symbol->name))
			*symbol = alias;
	}
	return !starts_with(symbol->name, "_e") || alias_kind(symbol->name) != ALIAS_END;
}

void kernel_table_pack(const struct kernel_table *table, FILE *out)
{
	const uint64_t sizes[] = { table->entries.count * sizeof(struct kernel_entry),
				   table->strings.count };

	fwrite(sizes, sizeof(sizes), 1, out);
	if (!table->entries.count)
		return;
	fwrite(table->entries.items, sizes[0], 1, out);
	fwrite(table->strings.items, sizes[1], 1, out);
}

bool kernel_table_unpack(struct cursor *from, struct kernel_table *table)
{
	uint64_t entry_bytes = cursor_uint(from, 8), string_bytes = cursor_uint(from, 8);
	const void *entries = cursor_bytes(from, entry_bytes);
	const void *strings = cursor_bytes(from, string_bytes);

	if (!entries || !strings || entry_bytes % sizeof(struct kernel_entry))
		return false;
	if (!entry_bytes)
		return true;
	memcpy(vector_extend(&table->entries, entry_bytes / sizeof(struct kernel_entry)), entries,
	       entry_bytes);
	/* The zeros end a name and a module even if the bytes are damaged. */
	memset(mempcpy(vector_extend(&table->strings, string_bytes + 2), strings, string_bytes), 0,
	       2);
	vector_for_each(entry, &table->entries)
		if (entry->text >= string_bytes)
			return false;
	return true;
}
