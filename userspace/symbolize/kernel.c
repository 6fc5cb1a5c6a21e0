// SPDX-License-Identifier: GPL-2.0-only
#include "symbolize/kernel.h"

#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "base/text.h"

/* kallsyms gives no sizes. These bound a symbol that nothing follows closely. */
#define MAX_FUNCTION (1 << 20)
#define MAX_BPF_PROGRAM (64 << 10)
#define MAX_TRAMPOLINE 4096

struct entry {
	uint64_t start;
	uint32_t size;
	uint32_t text; /* in the table's strings: the type letter, the name, NUL, the module, NUL */
};

struct table {
	VECTOR(struct entry) entries; /* by address */
	VECTOR(char) strings;
};

struct kernel_symbols {
	char *path;
	struct table core;
	struct table modules; /* and BPF programs and trampolines, which are tagged alike */
	struct table gone;
	bool lacks_fleeting;
};

static void table_clear(struct table *table)
{
	free(table->entries.items);
	free(table->strings.items);
	*table = (struct table){};
}

static char type_of(const struct table *table, const struct entry *entry)
{
	return table->strings.items[entry->text];
}

static struct kernel_symbol symbol_of(const struct table *table, const struct entry *entry)
{
	const char *name = table->strings.items + entry->text + 1;

	return (struct kernel_symbol){ entry->start, name, name + strlen(name) + 1 };
}

static struct entry *table_add(struct table *table, char type, struct kernel_symbol symbol)
{
	struct entry *entry = vector_add(&table->entries);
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
	const struct entry *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static void table_sort(struct table *table)
{
	struct entry *entries = table->entries.items;

	/* The kernel's own symbols, which are most, come sorted. */
	for (size_t i = 1; i < table->entries.count; i++) {
		if (entries[i - 1].start > entries[i].start) {
			qsort(entries, table->entries.count, sizeof(*entries), compare_entries);
			return;
		}
	}
}

/* The last entry that starts at or below @address, or NULL. */
static const struct entry *table_floor(const struct table *table, uint64_t address)
{
	return vector_floor(&table->entries, start, address);
}

static bool is_text(char type)
{
	return type == 't' || type == 'T' || type == 'w' || type == 'W';
}

/* Padding before a function, arm64's mapping symbols and the assembler's labels. */
static bool is_noise(const char *name)
{
	return name[0] == '$' || starts_with(name, ".L") || starts_with(name, "__pfx_") ||
	       starts_with(name, "__cfi_");
}

/* A line is "ADDRESS TYPE NAME", then perhaps "\t[MODULE]". */
static bool parse_line(char *line, char *type, struct kernel_symbol *symbol)
{
	char *at;

	symbol->start = strtoull(line, &at, 16);
	if (at == line || at[0] != ' ' || !at[1] || at[2] != ' ')
		return false;
	*type = at[1];
	symbol->name = at + 3;
	symbol->module = "";
	at += 3 + strcspn(at + 3, "\t \r\n");
	if (at[0] && at[1] == '[') {
		symbol->module = at + 2;
		at[2 + strcspn(at + 2, "]\n")] = '\0';
	}
	*at = '\0';
	return *symbol->name && !is_noise(symbol->name);
}

/* Data symbols are kept, without names, where they may end a function. @core may be NULL. */
static struct error *read_symbols(const char *path, struct table *core, struct table *modules)
{
	FILE *file = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	struct kernel_symbol symbol;
	bool after_text = false;
	size_t capacity = 0;
	int failure;
	char type;

	if (!file)
		return error_new(errno, "cannot read the kernel's symbols from %s: %m", path);
	while (getline(&line, &capacity, file) > 0) {
		if ((!core && !strchr(line, '[')) || !parse_line(line, &type, &symbol))
			continue;
		if (!is_text(type))
			symbol.name = "";
		if (*symbol.module)
			table_add(modules, type, symbol);
		else if (core && (is_text(type) || after_text))
			table_add(core, type, symbol);
		after_text = is_text(type);
	}
	failure = ferror(file) ? errno : 0;
	fclose(file);
	return failure ? error_new(failure, "cannot read the kernel's symbols from %s: %m", path) :
			 NULL;
}

/* Reads the file "modules" beside @path, whose lines are "NAME SIZE USES USERS STATE ADDRESS". */
static void read_extents(const char *path, struct table *extents)
{
	AUTO_FREE char *copy = xstrdup(path);
	AUTO_FREE char *list = xasprintf("%s/modules", dirname(copy));
	FILE *file = fopen(list, "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	if (!file)
		return;
	while (getline(&line, &capacity, file) > 0) {
		char *size = strchr(line, ' '), *address = strstr(line, " 0x");
		struct kernel_symbol module = { .name = "", .module = line };

		if (!address)
			continue;
		module.start = strtoull(address, NULL, 16);
		*size = '\0';
		table_add(extents, 't', module)->size = strtoul(size + 1, NULL, 10);
	}
	fclose(file);
	table_sort(extents);
}

/* How far the last function of a module, or one that stands alone, can reach. */
static uint64_t reach(struct kernel_symbol symbol, const struct table *extents)
{
	const struct entry *extent = table_floor(extents, symbol.start);

	if (extent && symbol.start - extent->start < extent->size &&
	    !strcmp(symbol_of(extents, extent).module, symbol.module))
		return extent->size - (symbol.start - extent->start);
	return strcmp(symbol.module, "bpf") ? MAX_TRAMPOLINE : MAX_BPF_PROGRAM;
}

static uint32_t size_before(const struct table *table, const struct entry *entry,
			    const struct entry *next, const struct table *extents)
{
	uint64_t gap = next ? next->start - entry->start : UINT64_MAX, most;
	struct kernel_symbol symbol;

	if (!extents)
		return gap <= MAX_FUNCTION ? gap : MAX_TRAMPOLINE;
	symbol = symbol_of(table, entry);
	if (gap <= MAX_BPF_PROGRAM && !starts_with(symbol.module, "__builtin__") &&
	    !strcmp(symbol.module, symbol_of(table, next).module))
		return gap;
	most = reach(symbol, extents);
	return gap < most ? gap : most;
}

/* Gives each function its size, then drops the data symbols. @extents is NULL for the core. */
static void table_finish(struct table *table, const struct table *extents)
{
	struct entry *entries = table->entries.items;
	size_t count = table->entries.count, kept = 0;

	table_sort(table);
	for (size_t i = 0, next = 0; i < count; i++) {
		if (!is_text(type_of(table, &entries[i])))
			continue;
		while (next < count && entries[next].start <= entries[i].start)
			next++;
		entries[i].size = size_before(table, &entries[i],
					      next < count ? &entries[next] : NULL, extents);
		entries[kept++] = entries[i];
	}
	table->entries.count = kept;
}

static void keep_unless_reused(struct table *gone, const struct table *old, const struct table *now)
{
	vector_for_each(entry, &old->entries) {
		const struct entry *last = table_floor(now, entry->start + entry->size - 1);

		if (!last || last->start + last->size <= entry->start)
			table_add(gone, type_of(old, entry), symbol_of(old, entry))->size =
				entry->size;
	}
}

static struct error *read_tables(struct kernel_symbols *symbols, struct table *core)
{
	CLEANUP(table_clear) struct table extents = {};
	struct table modules = {}, gone = {};
	struct error *error = read_symbols(symbols->path, core, &modules);

	if (error) {
		table_clear(&modules);
		return error;
	}
	read_extents(symbols->path, &extents);
	table_finish(&modules, &extents);
	keep_unless_reused(&gone, &symbols->gone, &modules);
	keep_unless_reused(&gone, &symbols->modules, &modules);
	table_sort(&gone);
	table_clear(&symbols->modules);
	table_clear(&symbols->gone);
	symbols->modules = modules;
	symbols->gone = gone;
	return NULL;
}

struct error *kernel_symbols_load(const char *path, struct kernel_symbols **result)
{
	CLEANUP(kernel_symbols_destroy_cleanup) struct kernel_symbols *symbols = NULL;
	struct error *error;

	symbols = xcalloc(1, sizeof(*symbols));
	symbols->path = xstrdup(path);
	error = read_tables(symbols, &symbols->core);
	if (error)
		return error;
	table_finish(&symbols->core, NULL);
	*result = TAKE(symbols);
	return NULL;
}

void kernel_symbols_destroy(struct kernel_symbols *symbols)
{
	if (!symbols)
		return;
	table_clear(&symbols->core);
	table_clear(&symbols->modules);
	table_clear(&symbols->gone);
	free(symbols->path);
	free(symbols);
}

struct error *kernel_symbols_refresh(struct kernel_symbols *symbols)
{
	symbols->lacks_fleeting = false;
	return read_tables(symbols, NULL);
}

bool kernel_symbols_lack_fleeting(const struct kernel_symbols *symbols)
{
	return symbols->lacks_fleeting;
}

/* Lines hold "tramp: ADDRESS" for each function that ftrace enters through one. */
static void read_trampolines(struct kernel_symbols *symbols)
{
	static const char mark[] = "tramp: 0x";
	struct kernel_symbol trampoline = { 0, "ftrace_trampoline", "__builtin__ftrace" }, known;
	AUTO_FREE char *copy = xstrdup(symbols->path);
	AUTO_FREE char *list =
		system_read("%s/../sys/kernel/tracing/enabled_functions", dirname(copy));

	for (char *at = list; at && (at = strstr(at, mark));) {
		trampoline.start = strtoull(at + strlen(mark), &at, 16);
		if (!trampoline.start || kernel_symbols_find(symbols, trampoline.start, &known))
			continue;
		table_add(&symbols->gone, 't', trampoline)->size = MAX_TRAMPOLINE;
		table_sort(&symbols->gone);
	}
}

bool kernel_symbols_find_anew(struct kernel_symbols *symbols, uint64_t address,
			      struct kernel_symbol *symbol)
{
	if (!symbols->lacks_fleeting)
		return false;
	/* The module's own probes run in these, and a refresh costs a hundred times as much. */
	read_trampolines(symbols);
	if (kernel_symbols_find(symbols, address, symbol))
		return true;
	error_free(kernel_symbols_refresh(symbols));
	return kernel_symbols_find(symbols, address, symbol);
}

static void pack_table(const struct table *table, FILE *out)
{
	const uint64_t sizes[] = { table->entries.count * sizeof(struct entry),
				   table->strings.count };

	fwrite(sizes, sizeof(sizes), 1, out);
	if (!table->entries.count)
		return;
	fwrite(table->entries.items, sizes[0], 1, out);
	fwrite(table->strings.items, sizes[1], 1, out);
}

void kernel_symbols_pack(const struct kernel_symbols *symbols, FILE *out)
{
	CLEANUP(table_clear) struct table lasting = {};

	vector_for_each(entry, &symbols->modules.entries) {
		struct kernel_symbol symbol = symbol_of(&symbols->modules, entry);

		if (strcmp(symbol.module, "bpf") != 0 && !starts_with(symbol.module, "__builtin__"))
			table_add(&lasting, type_of(&symbols->modules, entry), symbol)->size =
				entry->size;
	}
	pack_table(&symbols->core, out);
	pack_table(&lasting, out);
}

static bool unpack_table(struct cursor *from, struct table *table)
{
	uint64_t entry_bytes = cursor_uint(from, 8), string_bytes = cursor_uint(from, 8);
	const void *entries = cursor_bytes(from, entry_bytes);
	const void *strings = cursor_bytes(from, string_bytes);

	if (!entries || !strings || entry_bytes % sizeof(struct entry))
		return false;
	if (!entry_bytes)
		return true;
	memcpy(vector_extend(&table->entries, entry_bytes / sizeof(struct entry)), entries,
	       entry_bytes);
	/* The zeros end a name and a module even if the bytes are damaged. */
	memset(mempcpy(vector_extend(&table->strings, string_bytes + 2), strings, string_bytes), 0,
	       2);
	vector_for_each(entry, &table->entries)
		if (entry->text >= string_bytes)
			return false;
	return true;
}

struct kernel_symbols *kernel_symbols_unpack(const char *path, struct cursor from)
{
	CLEANUP(kernel_symbols_destroy_cleanup) struct kernel_symbols *symbols = NULL;

	symbols = xcalloc(1, sizeof(*symbols));
	symbols->path = xstrdup(path);
	symbols->lacks_fleeting = true;
	if (!unpack_table(&from, &symbols->core) || !unpack_table(&from, &symbols->modules) ||
	    cursor_left(&from))
		return NULL;
	return TAKE(symbols);
}

bool kernel_symbols_hidden(const struct kernel_symbols *symbols)
{
	size_t count = symbols->core.entries.count;

	return count && !symbols->core.entries.items[count - 1].start;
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

static bool table_find(const struct table *table, uint64_t address, struct kernel_symbol *symbol)
{
	const struct entry *entry = table_floor(table, address);

	if (!entry || !entry->start || address - entry->start >= entry->size)
		return false;
	*symbol = symbol_of(table, entry);
	for (; entry > table->entries.items && entry[-1].start == symbol->start; entry--) {
		struct kernel_symbol alias = symbol_of(table, entry - 1);

		if (is_more_telling(alias.name, symbol->name))
			*symbol = alias;
	}
	return !starts_with(symbol->name, "_e") || alias_kind(symbol->name) != ALIAS_END;
}

bool kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address,
			 struct kernel_symbol *symbol)
{
	return table_find(&symbols->core, address, symbol) ||
	       table_find(&symbols->modules, address, symbol) ||
	       table_find(&symbols->gone, address, symbol);
}

size_t kernel_symbols_count(const struct kernel_symbols *symbols)
{
	return symbols->core.entries.count + symbols->modules.entries.count;
}

struct kernel_symbol kernel_symbols_at(const struct kernel_symbols *symbols, size_t index)
{
	const struct table *table = &symbols->core;

	if (index >= table->entries.count) {
		index -= table->entries.count;
		table = &symbols->modules;
	}
	return symbol_of(table, &table->entries.items[index]);
}
