// SPDX-License-Identifier: GPL-2.0-only
#include "binary/file_entry.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <xxhash.h>

/* A write can keep the ctime only within one step of the file system's clock. */
#define SETTLED_SECONDS 2

struct fingerprint {
	uint64_t file_system, device, inode, size, build_id;
	struct timespec modified, changed;
};

/* The build ID tells images apart whose files all have one fixed time. */
static bool take(const struct binary *binary, struct fingerprint *print)
{
	const uint8_t *id;
	size_t id_size = binary_build_id(binary, &id);
	struct statfs file_system;
	struct stat status;

	if (!id_size || fstat(binary_fd(binary), &status) ||
	    fstatfs(binary_fd(binary), &file_system))
		return false;
	*print = (struct fingerprint){
		file_system.f_type,	  status.st_dev,  status.st_ino, status.st_size,
		XXH3_64bits(id, id_size), status.st_mtim, status.st_ctim
	};
	/* Any user's FUSE server can say all this of any bytes. */
	return file_system.f_type != FUSE_SUPER_MAGIC &&
	       status.st_ctim.tv_sec < time(NULL) - SETTLED_SECONDS;
}

static bool make_key(const struct file_entry *entry, struct cache_key *key)
{
	struct {
		uint64_t recipe;
		struct fingerprint files[2];
	} facts = { XXH3_64bits(entry->recipe, strlen(entry->recipe)) };

	if (entry->cache < 0 || !take(entry->binary, &facts.files[0]) ||
	    (entry->second && !take(entry->second, &facts.files[1])))
		return false;
	*key = cache_key_of(entry->cache, &facts, sizeof(facts));
	return true;
}

void *file_entry_load(struct file_entry *entry, size_t *size)
{
	entry->has_key = make_key(entry, &entry->key);
	return entry->has_key ? cache_load(entry->cache, entry->kind, &entry->key, size) : NULL;
}

void file_entry_store(const struct file_entry *entry, const void *bytes, size_t size)
{
	struct cache_key now;

	if (entry->has_key && make_key(entry, &now) && !memcmp(&now, &entry->key, sizeof(now)))
		cache_store(entry->cache, entry->kind, &now, bytes, size);
}
