// SPDX-License-Identifier: GPL-2.0-only
#include "binary/search_paths.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cursor.h"

#define CACHE_MAGIC "glibc-ld.so.cache1.1"
#define CACHE_HEADER_SIZE 48
#define MAX_CACHE_SIZE (16 << 20)

string_list search_paths_in(const char *directories, const char *name)
{
	AUTO_FREE char *copy = xstrdup(directories);
	string_list paths = {};

	for (char *rest = copy; rest;) {
		const char *directory = strsep(&rest, ":");

		*vector_add(&paths) = xasprintf("%s/%s", *directory ? directory : ".", name);
	}
	return paths;
}

string_list search_paths_cached(int handle)
{
	struct stat status;
	AUTO_CLOSE int fd = system_open_regular(handle, &status);
	size_t room = MAX_CACHE_SIZE;
	AUTO_FREE char *bytes = NULL;
	string_list paths = {};
	struct cursor entries;
	const char *cache;
	ssize_t size;

	if (fd < 0 || status.st_size > MAX_CACHE_SIZE)
		return paths;
	bytes = xcalloc(status.st_size + 1, 1);
	size = read(fd, bytes, status.st_size);
	/* Before glibc 2.32, a table in an older format comes first. */
	cache = size > 0 ? memmem(bytes, size, CACHE_MAGIC, strlen(CACHE_MAGIC)) : NULL;
	if (!cache)
		return paths;
	size -= cache - bytes;
	entries = cursor_over(cache, size);
	cursor_bytes(&entries, strlen(CACHE_MAGIC));
	for (uint64_t left = cursor_uint(&entries, 4), skip = CACHE_HEADER_SIZE - 24;
	     left && !entries.overrun; left--, skip = 12) {
		uint64_t path;

		/* An entry has flags, a name, the path, and 12 bytes on versions and hardware. */
		cursor_bytes(&entries, skip + 8);
		path = cursor_uint(&entries, 4);
		/* Entries can share one long path, so the file's size does not bound their sum. */
		if (path >= size || strnlen(cache + path, room) == room)
			break;
		room -= strlen(cache + path);
		*vector_add(&paths) = xstrdup(cache + path);
	}
	return paths;
}
