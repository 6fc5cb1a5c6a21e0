/* SPDX-License-Identifier: GPL-2.0-only */
/* A sink that keeps a stream in plain form, and aborts on a number that was never given. */
#ifndef LIB_FAKES_CAPTURED_H
#define LIB_FAKES_CAPTURED_H

#include "recording/sink.h"

struct captured_thread {
	uint32_t pid;
	uint32_t tid;
	char comm[17];
	char cgroup[128];
};

struct captured_sample {
	struct sink_sample given;
	struct captured_thread thread;
	/* "root;...;leaf". A frame without a name is PATH+0xSTART, and a language's is NAME:LINE. */
	char *stack;
	enum unnamed_cause leaf_cause;
};

struct captured_frame {
	char *name;
	enum unnamed_cause cause;
	bool is_source; /* of an object */
};

struct captured {
	struct sink sink;
	VECTOR(struct captured_sample) samples;
	VECTOR(char *) events;
	VECTOR(struct sink_totals) totals; /* the last of each event */
	VECTOR(char *) notices;
	size_t windows;
	bool ended;
	struct sink_end end;

	/* Of the present window. */
	VECTOR(struct captured_frame) objects;
	VECTOR(struct captured_frame) frames;
	VECTOR(struct sink_node) nodes;
	VECTOR(struct captured_thread) threads;
};

void captured_init(struct captured *captured);
void captured_clear(struct captured *captured);
/* Initialises @captured from a recording. False if that cannot be read at all. */
bool captured_read(struct captured *captured, const char *path);

/* The samples that have @text in their stack. */
size_t captured_count(const struct captured *captured, const char *text);

#endif
