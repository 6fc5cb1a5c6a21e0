/* SPDX-License-Identifier: GPL-2.0-only */
/* The running kernel's functions, modules included. */
#ifndef SYMBOLIZE_KERNEL_H
#define SYMBOLIZE_KERNEL_H

#include "base/error.h"
#include "symbolize/kernel_table.h"
#include "symbolize/period.h"

/* The strings of its symbols last until the next refresh. */
struct kernel_symbols;

/* @path is in the format of /proc/kallsyms. A file "modules" beside it says where they end. */
struct error *kernel_symbols_load(const char *path, struct kernel_symbols **symbols) MUST_CHECK;
/*
 * The same for @root/proc/kallsyms, which the kernel is slow to write out. So it is kept in the cache
 * at @cache_directory, or in the user's if that is NULL, until a module comes or goes.
 */
struct error *kernel_symbols_load_running(const char *root, const char *cache_directory,
					  struct kernel_symbols **symbols) MUST_CHECK;
void kernel_symbols_destroy(struct kernel_symbols *symbols);
DEFINE_CLEANUP(kernel_symbols_destroy, struct kernel_symbols)

/* Reads the modules again. One that is gone keeps its names until its addresses are reused. */
struct error *kernel_symbols_refresh(struct kernel_symbols *symbols) MUST_CHECK;
/* Whether they came from the cache, which has no BPF programs or trampolines, and await a refresh. */
bool kernel_symbols_lack_fleeting(const struct kernel_symbols *symbols);
/* Whether kptr_restrict zeroed the addresses. The names are there all the same. */
bool kernel_symbols_hidden(const struct kernel_symbols *symbols);
/* Whether @address is in the kernel proper, whose code never changes. */
bool kernel_symbols_is_core(const struct kernel_symbols *symbols, uint64_t address);
/* With no time to go by, a BPF program gives no name once it has gone, or if it took another's place. */
bool kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address,
			 struct kernel_symbol *symbol);
/* Those that ftrace uses now. It stops listing them when their probes are removed. */
void kernel_symbols_note_trampolines(struct kernel_symbols *symbols);
/* After a find has failed: reads what the cache lacks, if need be by a refresh, and looks again. */
bool kernel_symbols_find_anew(struct kernel_symbols *symbols, uint64_t address,
			      struct kernel_symbol *symbol);

/* From now on, keeps track of BPF programs and other generated code, if this kernel is running. */
void kernel_symbols_follow(struct kernel_symbols *symbols);
/* Takes the changes so far, and returns whether there were any. With @thorough, it is slower. */
bool kernel_symbols_catch_up(struct kernel_symbols *symbols, bool thorough);
void kernel_symbols_note_module(struct kernel_symbols *symbols, const char *name, bool is_loaded,
				uint64_t time);
/*
 * What was at @address at @time; it reads what the cache lacks. Narrows @period to the time in
 * which the answer holds, as far as the changes have been taken.
 */
bool kernel_symbols_find_at(struct kernel_symbols *symbols, uint64_t address, uint64_t time,
			    struct kernel_symbol *symbol, struct period *period);
/*
 * Whether code of another name has come to lie at @address since @time. A classic BPF filter
 * comes unannounced, so with @counts_unseen it is enough that a BPF program has left.
 */
bool kernel_symbols_was_reused(const struct kernel_symbols *symbols, uint64_t address,
			       uint64_t time, bool counts_unseen);

/* Every function that is loaded now, under each of its aliases. */
size_t kernel_symbols_count(const struct kernel_symbols *symbols);
struct kernel_symbol kernel_symbols_at(const struct kernel_symbols *symbols, size_t index);
/* The first index from @index on whose name starts with @prefix, which is not empty; or the count. */
size_t kernel_symbols_skip_to(const struct kernel_symbols *symbols, size_t index,
			      const char *prefix);

/* For the cache. Unpacking gives NULL for bytes that make no sense. */
void kernel_symbols_pack(const struct kernel_symbols *symbols, FILE *out);
struct kernel_symbols *kernel_symbols_unpack(const char *path, struct cursor from);

#endif
