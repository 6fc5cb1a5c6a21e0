/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds what a 64-bit file exports as the loader does, with no need to read all its symbols. */
#ifndef BINARY_EXPORTS_H
#define BINARY_EXPORTS_H

#include "binary/binary.h"

struct exports {
	const struct binary *binary;
	uint64_t symbols, strings, hash; /* addresses */
	uint64_t relocations, relocations_size, relative_count;
	uint64_t plt_relocations, plt_relocations_size;
	struct {
		uint32_t buckets, first_symbol, filter_words, filter_shift;
	} table;
};

struct exported {
	uint32_t index; /* 0 if the file does not define it */
	uint64_t value;
	uint64_t size;
};

typedef VECTOR(Elf64_Rela) relocation_list;

/* False if the file has no GNU hash table. There is nothing to free. */
bool exports_open(const struct binary *binary, struct exports *exports);
struct exported exports_find(const struct exports *exports, const char *name);
struct exported exports_at(const struct exports *exports, uint32_t index);
/* A list to free. Most relocations only add the load address, and come only @with_relative. */
relocation_list exports_relocations(const struct exports *exports, bool with_relative);

#endif
