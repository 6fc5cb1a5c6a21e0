// SPDX-License-Identifier: GPL-2.0-only
#include "symbolize/kernel.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "base/text.h"
#include "symbolize/kallsyms.h"

struct kernel_symbols {
	char *path;
	struct kernel_table core;
	struct kernel_table modules; /* and BPF programs and trampolines, which are tagged alike */
	struct kernel_table gone;
	bool lacks_fleeting;
};

static void keep_unless_reused(struct kernel_table *gone, const struct kernel_table *old,
			       const struct kernel_table *now)
{
	vector_for_each(entry, &old->entries) {
		const struct kernel_entry *last =
			kernel_table_floor(now, entry->start + entry->size - 1);

		if (!last || last->start + last->size <= entry->start)
			kernel_table_add(gone, kernel_table_type(old, entry),
					 kernel_table_symbol(old, entry))
				->size = entry->size;
	}
}

static struct error *read_tables(struct kernel_symbols *symbols, struct kernel_table *core)
{
	struct kernel_table modules = {}, gone = {};
	struct error *error = kallsyms_read(symbols->path, core, &modules);

	if (error) {
		kernel_table_clear(&modules);
		return error;
	}
	keep_unless_reused(&gone, &symbols->gone, &modules);
	keep_unless_reused(&gone, &symbols->modules, &modules);
	kernel_table_sort(&gone);
	kernel_table_clear(&symbols->modules);
	kernel_table_clear(&symbols->gone);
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
	*result = TAKE(symbols);
	return NULL;
}

void kernel_symbols_destroy(struct kernel_symbols *symbols)
{
	if (!symbols)
		return;
	kernel_table_clear(&symbols->core);
	kernel_table_clear(&symbols->modules);
	kernel_table_clear(&symbols->gone);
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
void kernel_symbols_note_trampolines(struct kernel_symbols *symbols)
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
		kernel_table_add(&symbols->gone, 't', trampoline)->size = KALLSYMS_MAX_TRAMPOLINE;
		kernel_table_sort(&symbols->gone);
	}
}

bool kernel_symbols_find_anew(struct kernel_symbols *symbols, uint64_t address,
			      struct kernel_symbol *symbol)
{
	if (!symbols->lacks_fleeting)
		return false;
	/* The module's own probes run in these, and a refresh costs a hundred times as much. */
	kernel_symbols_note_trampolines(symbols);
	if (kernel_symbols_find(symbols, address, symbol))
		return true;
	error_free(kernel_symbols_refresh(symbols));
	return kernel_symbols_find(symbols, address, symbol);
}

void kernel_symbols_pack(const struct kernel_symbols *symbols, FILE *out)
{
	CLEANUP(kernel_table_clear) struct kernel_table lasting = {};

	vector_for_each(entry, &symbols->modules.entries) {
		struct kernel_symbol symbol = kernel_table_symbol(&symbols->modules, entry);

		if (strcmp(symbol.module, "bpf") != 0 && !starts_with(symbol.module, "__builtin__"))
			kernel_table_add(&lasting, kernel_table_type(&symbols->modules, entry),
					 symbol)
				->size = entry->size;
	}
	kernel_table_pack(&symbols->core, out);
	kernel_table_pack(&lasting, out);
}

struct kernel_symbols *kernel_symbols_unpack(const char *path, struct cursor from)
{
	CLEANUP(kernel_symbols_destroy_cleanup) struct kernel_symbols *symbols = NULL;

	symbols = xcalloc(1, sizeof(*symbols));
	symbols->path = xstrdup(path);
	symbols->lacks_fleeting = true;
	if (!kernel_table_unpack(&from, &symbols->core) ||
	    !kernel_table_unpack(&from, &symbols->modules) || cursor_left(&from))
		return NULL;
	return TAKE(symbols);
}

bool kernel_symbols_hidden(const struct kernel_symbols *symbols)
{
	size_t count = symbols->core.entries.count;

	return count && !symbols->core.entries.items[count - 1].start;
}

bool kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address,
			 struct kernel_symbol *symbol)
{
	return kernel_table_find(&symbols->core, address, symbol) ||
	       kernel_table_find(&symbols->modules, address, symbol) ||
	       kernel_table_find(&symbols->gone, address, symbol);
}

size_t kernel_symbols_count(const struct kernel_symbols *symbols)
{
	return symbols->core.entries.count + symbols->modules.entries.count;
}

struct kernel_symbol kernel_symbols_at(const struct kernel_symbols *symbols, size_t index)
{
	const struct kernel_table *table = &symbols->core;

	if (index >= table->entries.count) {
		index -= table->entries.count;
		table = &symbols->modules;
	}
	return kernel_table_symbol(table, &table->entries.items[index]);
}
