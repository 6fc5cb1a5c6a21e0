/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The file behind -o. A new file belongs to whoever typed sudo, and no link,
 * file or FIFO that another user planted is written through. A file is locked while it
 * is open, and one that another output has locked is left alone, with the error EBUSY.
 */
#ifndef BASE_OUTPUT_H
#define BASE_OUTPUT_H

#include <stdio.h>

#include "base/error.h"

#define OUTPUT_PRIVATE (1 << 0) /* mode 0600 */
#define OUTPUT_KEEP_OLD (1 << 1) /* an earlier file becomes FILE.old */
#define OUTPUT_ONLY_NEW (1 << 2) /* anything under the name is the error EEXIST */

struct output {
	FILE *file; /* write to this, or to fileno() of it */
	const char *name; /* for messages */

	/* The rest is private. */
	int directory;
	char *entry;
	char *spare; /* where the earlier FILE.old waits, or NULL */
	bool created;
	bool kept_old;
};

/* @path is borrowed. NULL and "-" are standard output. */
struct error *output_open(struct output *output, const char *path, unsigned int flags) MUST_CHECK;
/* The output will not be abandoned, so the earlier FILE.old can go. Closing implies this. */
void output_commit(struct output *output);
/* Tells of any write that failed. */
struct error *output_close(struct output *output) MUST_CHECK;
/* Closes an output that came to nothing: a new file is removed, and the earlier ones move back. */
void output_abandon(struct output *output);

/* For openat(): the directory that an open file is in. */
int output_directory(const struct output *output);

/* The error for a @name that another run is writing. */
struct error *output_busy_error(const char *name) MUST_CHECK;
/* The error for a write to @name that failed with @code. */
struct error *output_write_error(const char *name, int code) MUST_CHECK;

#endif
