/* SPDX-License-Identifier: GPL-2.0-only */
/* Samples that wait for a file to be read, or for an inquiry. Each keeps its file and space alive. */
#ifndef RESOLVE_BACKLOG_H
#define RESOLVE_BACKLOG_H

#include "resolve/spaces.h"

struct waiting_sample {
	struct waiting_sample *next;
	struct space *space; /* or NULL */
	uint32_t cpu;
	struct ksonde_sample sample; /* and the rest of its record */
};

struct waiting_line {
	struct mapped_file *file; /* NULL in the one line for all inquiries */
	struct waiting_sample *first;
	struct waiting_sample *last;
	size_t bytes;
};

struct backlog {
	struct spaces *spaces;
	VECTOR(struct waiting_line) lines;
	size_t bytes;
};

void backlog_release(struct backlog *backlog);

void backlog_add(struct backlog *backlog, struct mapped_file *file, uint32_t cpu,
		 const struct ksonde_sample *sample);
/*
 * Hands over the samples whose file is no longer awaited, and if @has_answers those that wait for
 * inquiries. @retry may add them again.
 */
void backlog_retry(struct backlog *backlog, bool has_answers,
		   void (*retry)(void *context, uint32_t cpu, const struct ksonde_sample *sample),
		   void *context);
/* The file for which the most bytes wait; NULL if that is none, or the inquiries. */
struct mapped_file *backlog_worst(const struct backlog *backlog);

#endif
