/* SPDX-License-Identifier: GPL-2.0-only */
/* A file's compiled unwind table, from the cache or made afresh. */
#ifndef UNWIND_TABLE_H
#define UNWIND_TABLE_H

#include <ksonde/unwind_lookup.h>

#include "base/cache.h"
#include "binary/binary.h"

struct unwind_table {
	void *bytes;
	size_t size;
	struct ksonde_table_parts parts;
};

/*
 * @cache_directory may be NULL; a cache that cannot be used or trusted is passed
 * over. Keys compare only with those made for the same directory. ENOEXEC: code
 * for another machine. ESTALE: the file has changed since @key was made.
 */
struct error *unwind_table_key(struct binary *binary, const char *cache_directory,
			       struct cache_key *key) MUST_CHECK;
struct error *unwind_table_get(struct binary *binary, const struct cache_key *key,
			       const char *cache_directory, struct unwind_table **table) MUST_CHECK;
/* Without reading the file: NULL unless @cache has its table and knows it again. */
struct unwind_table *unwind_table_recall(const struct binary *binary, int cache);
void unwind_table_destroy(struct unwind_table *table);
DEFINE_CLEANUP(unwind_table_destroy, struct unwind_table)

#endif
