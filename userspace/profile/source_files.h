/* SPDX-License-Identifier: GPL-2.0-only */
/* The text of the source files that a profile names. Each is read when first asked for. */
#ifndef PROFILE_SOURCE_FILES_H
#define PROFILE_SOURCE_FILES_H

#include "base/idmap.h"
#include "base/memory.h"

struct source_file {
	char *text; /* NULL if the file was not found */
	VECTOR(uint32_t) starts; /* of its lines */
	uint64_t modified; /* ns since the epoch */
};

/* Set the first four, which are borrowed and may be 0, and zero the rest. */
struct source_files {
	const char *symfs;
	const char *const *directories; /* each is tried with every tail of a path */
	size_t directory_count;
	bool only_code; /* reads no file that is not named like source code */
	struct idmap files;
};

void source_files_release(struct source_files *sources);
/* @path must be one of the profile's strings. Never NULL. */
const struct source_file *source_files_find(struct source_files *sources, const char *path);
/* The text of a line, from 1, with spaces for tabs; NULL if there is none. Untrusted. Free it. */
char *source_text(const struct source_file *file, uint32_t line);

#endif
