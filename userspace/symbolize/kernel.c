// SPDX-License-Identifier: GPL-2.0-only
#include "symbolize/kernel.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/system.h"
#include "base/text.h"
#include "symbolize/bpf_sizes.h"
#include "symbolize/kallsyms.h"
#include "symbolize/kernel_watch.h"

struct kernel_symbols {
	char *path;
	struct kernel_table core;
	struct kernel_table modules; /* and BPF programs and trampolines, which are tagged alike */
	struct kernel_table gone;
	bool lacks_fleeting;
	struct idmap module_times; /* of the latest, by whether it is a load and the name's hash */
	struct kernel_history history;
	struct kernel_watch *watch; /* or NULL */
	uint64_t listed_since; /* the history's known_since when it last got the present programs */
	bool has_news; /* a refresh has taken changes that no caller has heard of */
};

static void keep_unless_reused(struct kernel_table *gone, const struct kernel_table *old,
			       const struct kernel_table *now)
{
	vector_for_each(entry, &old->entries) {
		const struct kernel_entry *last =
			kernel_table_floor(now, entry->start + entry->size - 1);

		if (entry->size && (!last || last->start + last->size <= entry->start))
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
	idmap_clear(&symbols->module_times);
	kernel_watch_destroy(symbols->watch);
	kernel_history_release(&symbols->history);
	free(symbols->path);
	free(symbols);
}

static bool has_function(const struct kernel_table *table, const char *name)
{
	vector_for_each(entry, &table->entries)
		if (!strcmp(kernel_table_symbol(table, entry).name, name))
			return true;
	return false;
}

/* Nothing tells a trampoline's size. It is a page, unless the kernel packs them among programs. */
static void add_present_bpf(struct kernel_symbols *symbols)
{
	bool are_packed = has_function(&symbols->core, "arch_alloc_bpf_trampoline");
	uint64_t known_since = symbols->history.known_since;
	struct idmap sizes = bpf_sizes_read();

	/* What has come or gone while the lists were read is known better from its record. */
	symbols->has_news |= kernel_watch_read(symbols->watch);
	if (symbols->history.known_since == known_since)
		symbols->listed_since = known_since;
	vector_for_each(entry, &symbols->modules.entries) {
		struct kernel_symbol symbol = kernel_table_symbol(&symbols->modules, entry);
		struct generated_code code = { .start = symbol.start,
					       .size = idmap_get(&sizes, 0, symbol.start),
					       .name = (char *)symbol.name,
					       .module = "bpf" };

		if (strcmp(symbol.module, "bpf") != 0 || symbols->listed_since != known_since)
			continue;
		if (starts_with(symbol.name, "bpf_dispatcher_") ||
		    (starts_with(symbol.name, "bpf_trampoline_") && !are_packed))
			code.size = getpagesize();
		kernel_history_add_present(&symbols->history, code);
	}
	idmap_clear(&sizes);
}

struct error *kernel_symbols_refresh(struct kernel_symbols *symbols)
{
	struct error *error = read_tables(symbols, NULL);

	if (!error && symbols->watch && symbols->lacks_fleeting)
		add_present_bpf(symbols);
	symbols->lacks_fleeting = false;
	return error;
}

void kernel_symbols_follow(struct kernel_symbols *symbols)
{
	if (symbols->watch || strcmp(symbols->path, "/proc/kallsyms") != 0 ||
	    kernel_symbols_hidden(symbols))
		return;
	symbols->watch = kernel_watch_create(&symbols->history);
	/* Only a list from after this moment is known to have missed no change. */
	symbols->lacks_fleeting = true;
}

bool kernel_symbols_catch_up(struct kernel_symbols *symbols, bool thorough)
{
	bool changed;

	if (!symbols->watch)
		return false;
	changed = kernel_watch_read(symbols->watch);
	changed |= thorough && kernel_watch_check_cpus(symbols->watch);
	changed |= symbols->has_news;
	symbols->has_news = false;
	symbols->lacks_fleeting |= symbols->listed_since != symbols->history.known_since;
	return changed;
}

static uint64_t module_key(const char *name)
{
	return XXH3_64bits(name, strlen(name));
}

void kernel_symbols_note_module(struct kernel_symbols *symbols, const char *name, bool is_loaded,
				uint64_t time)
{
	if (time)
		idmap_set(&symbols->module_times, is_loaded, module_key(name), time);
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

		if (!kallsyms_is_generated(symbol.module))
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

bool kernel_symbols_is_core(const struct kernel_symbols *symbols, uint64_t address)
{
	const struct kernel_entry *entry = kernel_table_floor(&symbols->core, address);

	return entry && address - entry->start < entry->size;
}

static bool find_listed(const struct kernel_symbols *symbols, uint64_t address,
			struct kernel_symbol *symbol)
{
	return kernel_table_find(&symbols->modules, address, symbol) ||
	       kernel_table_find(&symbols->gone, address, symbol);
}

bool kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address,
			 struct kernel_symbol *symbol)
{
	if (kernel_table_find(&symbols->core, address, symbol))
		return true;
	symbol->name = NULL;
	if (kernel_history_find_sole(&symbols->history, address, symbol))
		return symbol->name;
	return find_listed(symbols, address, symbol);
}

/* Only a module's latest load is known, so before that it has no names. */
static bool is_loaded_at(const struct kernel_symbols *symbols, const char *module, uint64_t time,
			 struct period *period)
{
	uint64_t loaded = idmap_get(&symbols->module_times, true, module_key(module));
	uint64_t unloaded = idmap_get(&symbols->module_times, false, module_key(module));

	period_split(period, loaded, time);
	if (unloaded <= loaded)
		return time >= loaded;
	period_split(period, unloaded, time);
	return time >= loaded && time < unloaded;
}

static bool find_changing(const struct kernel_symbols *symbols, uint64_t address, uint64_t time,
			  struct kernel_symbol *symbol, struct period *period)
{
	struct kernel_symbol listed;
	bool was_generated;

	symbol->name = NULL;
	was_generated = kernel_history_find_at(&symbols->history, address, time, symbol, period);
	if (symbol->name || !find_listed(symbols, address, &listed))
		return symbol->name;
	if (!(was_generated && starts_with(listed.module, "__builtin__")) &&
	    is_loaded_at(symbols, listed.module, time, period))
		*symbol = listed;
	return symbol->name;
}

bool kernel_symbols_find_at(struct kernel_symbols *symbols, uint64_t address, uint64_t time,
			    struct kernel_symbol *symbol, struct period *period)
{
	if (kernel_table_find(&symbols->core, address, symbol) ||
	    find_changing(symbols, address, time, symbol, period))
		return true;
	kernel_symbols_find_anew(symbols, address, symbol);
	return find_changing(symbols, address, time, symbol, period);
}

bool kernel_symbols_was_reused(const struct kernel_symbols *symbols, uint64_t address,
			       uint64_t time, bool counts_unseen)
{
	struct kernel_symbol first, later;
	struct period period = ALL_TIME;

	/* If its name is lost, another module has taken its place. */
	if (!find_changing(symbols, address, time, &first, &period))
		return true;
	if (counts_unseen && period.until != FOR_EVER && !strcmp(first.module, "bpf"))
		return true;
	while (period.until != FOR_EVER) {
		time = period.until + 1;
		period = ALL_TIME;
		if (find_changing(symbols, address, time, &later, &period) &&
		    strcmp(later.name, first.name) != 0)
			return true;
	}
	return false;
}

size_t kernel_symbols_count(const struct kernel_symbols *symbols)
{
	return symbols->core.entries.count + symbols->modules.entries.count;
}

static const struct kernel_table *table_with(const struct kernel_symbols *symbols, size_t *index)
{
	if (*index < symbols->core.entries.count)
		return &symbols->core;
	*index -= symbols->core.entries.count;
	return &symbols->modules;
}

struct kernel_symbol kernel_symbols_at(const struct kernel_symbols *symbols, size_t index)
{
	const struct kernel_table *table = table_with(symbols, &index);

	return kernel_table_symbol(table, &table->entries.items[index]);
}

size_t kernel_symbols_skip_to(const struct kernel_symbols *symbols, size_t index,
			      const char *prefix)
{
	for (size_t count = kernel_symbols_count(symbols); index < count; index++) {
		size_t at = index;
		const struct kernel_table *table = table_with(symbols, &at);
		const char *name = kernel_table_name(table, &table->entries.items[at]);

		if (name[0] == prefix[0] && (!prefix[1] || name[1] == prefix[1]) &&
		    starts_with(name, prefix))
			break;
	}
	return index;
}
