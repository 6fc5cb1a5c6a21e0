// SPDX-License-Identifier: GPL-2.0-only
#include "base/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#define SECRET_NAME "secret"
#define PREFIX_LENGTH 6
#define NAME_SIZE (PREFIX_LENGTH + 1 + 2 * sizeof(struct cache_key))
/* Charged for each file, which bounds their number and so the time to list them. */
#define FILE_OVERHEAD (16 << 10)
/* Listing the cache makes room for so much more, which spares most entries a listing. */
#define ROOM_AHEAD (8 << 20)

/* Only files with these names are ever removed. Drafts have the first. */
static const char prefixes[CACHE_KINDS][PREFIX_LENGTH + 1] = {
	[CACHE_TABLE] = "table-",
	[CACHE_INDEX] = "index-",
	[CACHE_ALIAS] = "alias-",
};

struct cached_file {
	char name[NAME_SIZE];
	time_t used;
	uint64_t size;
};

char *cache_directory_path(void)
{
	const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");

	if (!geteuid())
		return xstrdup("/var/cache/ksonde");
	if (base && *base == '/')
		return xasprintf("%s/ksonde", base);
	return home && *home == '/' ? xasprintf("%s/.cache/ksonde", home) : NULL;
}

static bool is_private(int fd, mode_t type, struct stat *status)
{
	return fd >= 0 && !fstat(fd, status) && (status->st_mode & S_IFMT) == type &&
	       status->st_uid == geteuid() && !(status->st_mode & 0077);
}

int cache_open(const char *path)
{
	struct stat status;
	int fd;

	if (!path)
		return -1;
	if (mkdir(path, 0700) && errno == ENOENT) {
		AUTO_FREE char *copy = xstrdup(path);

		mkdir(dirname(copy), 0700);
		mkdir(path, 0700);
	}
	fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (is_private(fd, S_IFDIR, &status))
		return fd;
	cleanup_close(&fd);
	return -1;
}

static void *load_file(int cache, const char *name, size_t *size)
{
	AUTO_CLOSE int fd = openat(cache, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	AUTO_FREE void *bytes = NULL;
	struct stat status;

	if (!is_private(fd, S_IFREG, &status) || status.st_size > CACHE_MAX_SIZE)
		return NULL;
	*size = status.st_size;
	bytes = xmalloc(*size);
	if (read(fd, bytes, *size) != status.st_size)
		return NULL;
	/* Its time of last use, for eviction: access times are often not kept. */
	futimens(fd, NULL);
	return TAKE(bytes);
}

static void store_file(int cache, const char *name, const struct iovec parts[2], bool replace)
{
	AUTO_FREE char *draft = xasprintf("%sdraft-%d-%ld", *prefixes, gettid(), (long)time(NULL));
	int fd = openat(cache, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	bool written;

	if (fd < 0)
		return;
	written = writev(fd, parts, 2) == (ssize_t)(parts[0].iov_len + parts[1].iov_len);
	if (close(fd) || !written ||
	    renameat2(cache, draft, cache, name, replace ? 0 : RENAME_NOREPLACE))
		unlinkat(cache, draft, 0);
}

static uint8_t process_secret[CACHE_SECRET_SIZE];

static void draw_process_secret(void)
{
	/* So few bytes come whole, and only the wait for entropy at boot can be interrupted. */
	while (getrandom(process_secret, sizeof(process_secret), 0) < 0 && errno == EINTR)
		;
}

static bool load_secret(int cache, uint8_t *secret)
{
	size_t size;
	AUTO_FREE void *bytes = load_file(cache, SECRET_NAME, &size);

	if (!bytes || size != CACHE_SECRET_SIZE)
		return false;
	memcpy(secret, bytes, size);
	return true;
}

void cache_secret(int cache, uint8_t secret[CACHE_SECRET_SIZE])
{
	static pthread_once_t drawn = PTHREAD_ONCE_INIT;
	const struct iovec parts[2] = { { secret, CACHE_SECRET_SIZE } };

	if (cache >= 0 && load_secret(cache, secret))
		return;
	pthread_once(&drawn, draw_process_secret);
	memcpy(secret, process_secret, CACHE_SECRET_SIZE);
	if (cache < 0)
		return;
	/* Another process may be first, and then its secret counts. A damaged one is replaced. */
	store_file(cache, SECRET_NAME, parts, false);
	if (!load_secret(cache, secret))
		store_file(cache, SECRET_NAME, parts, true);
}

struct cache_key cache_key_of(int cache, const void *facts, size_t size)
{
	uint8_t secret[CACHE_SECRET_SIZE];
	struct cache_key key;
	XXH128_hash_t digest;

	cache_secret(cache, secret);
	digest = XXH3_128bits_withSecret(facts, size, secret, sizeof(secret));
	memcpy(key.bytes, &digest, sizeof(digest));
	return key;
}

static void name_entry(enum cache_kind kind, const struct cache_key *key, char name[NAME_SIZE])
{
	name = stpcpy(name, prefixes[kind]);
	for (size_t i = 0; i < sizeof(key->bytes); i++)
		snprintf(name + 2 * i, 3, "%02x", key->bytes[i]);
}

/* An entry ends in a hash of its bytes, which tells of a crash during its writing. */
void *cache_load(int cache, enum cache_kind kind, const struct cache_key *key, size_t *size)
{
	AUTO_FREE char *bytes = NULL;
	char name[NAME_SIZE];
	uint64_t check;

	name_entry(kind, key, name);
	bytes = cache < 0 ? NULL : load_file(cache, name, size);
	if (!bytes || *size < sizeof(check))
		return NULL;
	*size -= sizeof(check);
	memcpy(&check, bytes + *size, sizeof(check));
	return check == XXH3_64bits(bytes, *size) ? TAKE(bytes) : NULL;
}

static bool is_entry(const char *name)
{
	for (enum cache_kind kind = 0; kind < CACHE_KINDS; kind++)
		if (!strncmp(name, prefixes[kind], PREFIX_LENGTH))
			return strlen(name) < NAME_SIZE;
	return false;
}

static int compare_use(const void *left, const void *right)
{
	const struct cached_file *a = left, *b = right;

	return (a->used < b->used) - (a->used > b->used);
}

/* Keeps the entries that were used last, as far as they leave room for @size more bytes. */
static void make_room(int cache, uint64_t size)
{
	int fd = openat(cache, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	VECTOR(struct cached_file) files = {};
	const struct dirent *item;
	struct stat status;

	if (!directory) {
		cleanup_close(&fd);
		return;
	}
	while ((item = readdir(directory))) {
		struct cached_file file = {};
		size_t length = strlen(item->d_name);

		if (!is_entry(item->d_name) ||
		    fstatat(cache, item->d_name, &status, AT_SYMLINK_NOFOLLOW))
			continue;
		memcpy(file.name, item->d_name, length);
		file.used = status.st_mtime;
		file.size = status.st_size + FILE_OVERHEAD;
		*vector_add(&files) = file;
	}
	closedir(directory);
	if (files.count)
		qsort(files.items, files.count, sizeof(*files.items), compare_use);
	vector_for_each(file, &files) {
		size += file->size;
		if (size > CACHE_MAX_SIZE)
			unlinkat(cache, file->name, 0);
	}
	free(files.items);
}

void cache_store(int cache, enum cache_kind kind, const struct cache_key *key, const void *bytes,
		 size_t size)
{
	static atomic_llong room;
	long long charge = (long long)size + FILE_OVERHEAD;
	char name[NAME_SIZE];
	uint64_t check;

	if (cache < 0 || size > CACHE_MAX_SIZE - sizeof(check))
		return;
	if (atomic_fetch_sub(&room, charge) < charge) {
		make_room(cache, charge + ROOM_AHEAD);
		room = ROOM_AHEAD;
	}
	check = XXH3_64bits(bytes, size);
	name_entry(kind, key, name);
	store_file(cache, name,
		   (struct iovec[]){ { (void *)bytes, size }, { &check, sizeof(check) } }, true);
}
