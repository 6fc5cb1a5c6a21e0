/* SPDX-License-Identifier: GPL-2.0-only */
/* Cache entries that belong to a file, found without reading it. Any write to it disowns them. */
#ifndef BINARY_FILE_ENTRY_H
#define BINARY_FILE_ENTRY_H

#include "base/cache.h"
#include "binary/binary.h"

/* Set all but the last two. */
struct file_entry {
	int cache; /* or -1 */
	enum cache_kind kind;
	const char *recipe; /* names how the entry is made, with a version */
	const struct binary *binary;
	const struct binary *second; /* another file that it is made from, or NULL */

	bool has_key;
	struct cache_key key;
};

/* Bytes to free, or NULL. Call it before reading the files. */
void *file_entry_load(struct file_entry *entry, size_t *size);
/* Does nothing if one of the files has changed since the load, or could not be known again. */
void file_entry_store(const struct file_entry *entry, const void *bytes, size_t size);

#endif
