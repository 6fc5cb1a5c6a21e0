// SPDX-License-Identifier: GPL-2.0-only
#include "profile/source_files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"

#define MAX_FILE_SIZE (64 << 20)
#define MAX_LINE_SIZE 1000
#define TAB_COLUMNS 8
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

void source_files_release(struct source_files *sources)
{
	for (const struct idmap_slot *slot = NULL; (slot = idmap_next(&sources->files, slot));) {
		struct source_file *file = (struct source_file *)(uintptr_t)slot->value;

		free(file->text);
		free(file->starts.items);
		free(file);
	}
	idmap_clear(&sources->files);
}

/* Compilers end a line at LF, CR LF or a lone CR. */
static void index_lines(struct source_file *file, size_t size)
{
	const char *text = file->text;
	size_t at = strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) ?
			    0 :
			    strlen(BYTE_ORDER_MARK);

	while (at < size) {
		*vector_add(&file->starts) = at;
		while (at < size && text[at] != '\n' && text[at] != '\r')
			at++;
		at += at < size && text[at] == '\r' && text[at + 1] == '\n' ? 2 : 1;
	}
}

/* A program's debug information can name any file, such as a key, or a link to one. */
static bool is_code(const char *path)
{
	static const char *const endings[] = {
		" c h i cc cp cpp cxx c++ cppm ixx hh hp hpp hxx h++ tcc tpp txx ipp inl inc def s sx asm ",
		" cu cuh hip cl ispc m mm swift rs go zig d di nim odin v cr hs ml pyx pxd vala y yy l ll ",
		" rl re f for ftn fpp f77 f90 f95 f03 f08 adb ads pas pp cob cbl jl java kt scala cs ",
		" py pyw js mjs cjs jsx ts mts cts tsx rb rake php pl pm groovy clj ",
	};
	AUTO_FREE char *real = realpath(path, NULL);
	const char *dot = real ? strrchr(basename(real), '.') : NULL;
	AUTO_FREE char *ending = dot ? xasprintf(" %s ", dot + 1) : NULL;

	for (size_t i = 0; ending && i < ARRAY_SIZE(endings); i++)
		if (strcasestr(endings[i], ending))
			return true;
	/* The headers of C++ have no ending. */
	return !ending && real && strstr(real, "/include/");
}

/* The path comes from a recording, so it may name a device or a FIFO. */
static bool try_file(const struct source_files *sources, struct source_file *file,
		     const char *directory, const char *tail)
{
	AUTO_FREE char *path = xasprintf("%s%s%s", directory, *directory ? "/" : "", tail);
	AUTO_CLOSE int fd = -1;
	struct stat status;
	ssize_t size;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || status.st_size > MAX_FILE_SIZE)
		return false;
	if (sources->only_code && !is_code(path))
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return false;
	file->text = xcalloc(status.st_size + 1, 1);
	size = read(fd, file->text, status.st_size);
	index_lines(file, MAX(size, 0));
	file->modified = MAX(status.st_mtim.tv_sec, 0) * NS_PER_SECOND + status.st_mtim.tv_nsec;
	return true;
}

static void find_file(const struct source_files *sources, const char *path,
		      struct source_file *file)
{
	for (const char *tail = path; tail; tail = strchr(tail + 1, '/'))
		for (size_t i = 0; i < sources->directory_count; i++)
			if (try_file(sources, file, sources->directories[i], tail))
				return;
	if (!sources->symfs || !try_file(sources, file, sources->symfs, path))
		try_file(sources, file, "", path);
}

const struct source_file *source_files_find(struct source_files *sources, const char *path)
{
	uint64_t known = idmap_get(&sources->files, 0, (uintptr_t)path);
	struct source_file *file;

	if (known)
		return (struct source_file *)(uintptr_t)known;
	file = xcalloc(1, sizeof(*file));
	if (*path)
		find_file(sources, path, file);
	idmap_set(&sources->files, 0, (uintptr_t)path, (uintptr_t)file);
	return file;
}

char *source_text(const struct source_file *file, uint32_t line)
{
	size_t size, column = 0;
	const char *start;
	char *text, *end;

	if (!line || line > file->starts.count)
		return NULL;
	start = file->text + file->starts.items[line - 1];
	for (size = 0; size < MAX_LINE_SIZE && !strchr("\r\n", start[size]);)
		size++;
	text = xcalloc(size + 1, TAB_COLUMNS);
	end = text;
	for (size_t i = 0; i < size; i++) {
		do {
			*end++ = (char)(start[i] == '\t' ? ' ' : start[i]);
			column += (start[i] & 0xc0) != 0x80;
		} while (start[i] == '\t' && column % TAB_COLUMNS);
	}
	return text;
}
