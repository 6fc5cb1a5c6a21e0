/* SPDX-License-Identifier: GPL-2.0-only */
/* Things on disk that are slow to make. A cache only saves time, so none of this reports a failure. */
#ifndef BASE_CACHE_H
#define BASE_CACHE_H

#include "base/memory.h"

#define CACHE_SECRET_SIZE 192
#define CACHE_MAX_SIZE (256 << 20)

enum cache_kind {
	CACHE_TABLE,
	CACHE_INDEX, /* of a file's functions */
	CACHE_ALIAS, /* the key of a table, under one that is quicker to make */
	CACHE_KINDS
};

/* A strong hash of everything that an entry is made from. */
struct cache_key {
	uint8_t bytes[16];
};

/* This user's cache, as a string to free; NULL if there is none. */
char *cache_directory_path(void);
/* Opens @path, making it if need be. -1 if it is NULL or not this user's alone. */
int cache_open(const char *path);
/* What keys are hashed with: the cache's secret, or failing that one for this process. */
void cache_secret(int cache, uint8_t secret[CACHE_SECRET_SIZE]);
struct cache_key cache_key_of(int cache, const void *facts, size_t size);
/* Bytes to free, exactly as they were stored; or NULL. */
void *cache_load(int cache, enum cache_kind kind, const struct cache_key *key, size_t *size);
void cache_store(int cache, enum cache_kind kind, const struct cache_key *key, const void *bytes,
		 size_t size);

#endif
