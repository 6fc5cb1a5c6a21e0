// SPDX-License-Identifier: GPL-2.0-only
/* Keeps the running kernel's symbols from one run to the next. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/cache.h"
#include "base/system.h"
#include "symbolize/kernel.h"

#define PACKING_VERSION 1

/* A module's folder has a new inode each time it is loaded, even at its old address. */
static bool describe_modules(const char *root, FILE *facts)
{
	AUTO_FREE char *modules = system_read("%s/proc/modules", root);

	if (!modules)
		return false;
	for (char *rest = modules, *line; (line = strsep(&rest, "\n")) && *line;) {
		int length = strcspn(line, " ");
		AUTO_FREE char *folder = xasprintf("%s/sys/module/%.*s", root, length, line);
		struct stat status;

		if (stat(folder, &status) || !strstr(line, " Live "))
			return false;
		fprintf(facts, "%.*s %ju\n", length, line, (uintmax_t)status.st_ino);
	}
	return true;
}

/* The first symbols show whether the kernel hides its addresses now. */
static bool make_key(const char *root, const char *kallsyms, struct cache_key *key)
{
	AUTO_FREE char *boot = system_read("%s/proc/sys/kernel/random/boot_id", root);
	AUTO_CLOSE int symbols = open(kallsyms, O_RDONLY | O_CLOEXEC);
	char first[2048] = "";
	AUTO_FREE char *text = NULL;
	XXH128_hash_t digest;
	size_t size;
	FILE *facts;
	bool known;

	if (!boot || read(symbols, first, sizeof(first) - 1) <= 0)
		return false;
	facts = open_memstream(&text, &size);
	if (!facts)
		return false;
	fprintf(facts, "kallsyms %d %s\n%s\n", PACKING_VERSION, boot, first);
	known = describe_modules(root, facts);
	if (fclose(facts) || !known)
		return false;
	digest = XXH3_128bits(text, size);
	memcpy(key->bytes, &digest, sizeof(digest));
	return true;
}

static void store(int cache, const struct cache_key *key, const struct kernel_symbols *symbols)
{
	AUTO_FREE char *bytes = NULL;
	size_t size;
	FILE *out = open_memstream(&bytes, &size);

	if (!out)
		return;
	kernel_symbols_pack(symbols, out);
	if (!fclose(out))
		cache_store(cache, CACHE_TABLE, key, bytes, size);
}

struct error *kernel_symbols_load_running(const char *root, const char *cache_directory,
					  struct kernel_symbols **symbols)
{
	AUTO_FREE char *kallsyms = xasprintf("%s/proc/kallsyms", root);
	AUTO_FREE char *usual = cache_directory_path();
	AUTO_CLOSE int cache = cache_open(cache_directory ?: usual);
	struct cache_key key, key_after;
	AUTO_FREE void *kept = NULL;
	struct error *error;
	size_t size;

	if (cache < 0 || !make_key(root, kallsyms, &key))
		return kernel_symbols_load(kallsyms, symbols);
	kept = cache_load(cache, CACHE_TABLE, &key, &size);
	*symbols = kept ? kernel_symbols_unpack(kallsyms, cursor_over(kept, size)) : NULL;
	if (*symbols)
		return NULL;

	error = kernel_symbols_load(kallsyms, symbols);
	if (error || !make_key(root, kallsyms, &key_after) ||
	    memcmp(&key, &key_after, sizeof(key)) != 0)
		return error;
	store(cache, &key, *symbols);
	return NULL;
}
