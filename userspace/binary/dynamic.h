/* SPDX-License-Identifier: GPL-2.0-only */
/* What a file's dynamic segment asks of ld.so. */
#ifndef BINARY_DYNAMIC_H
#define BINARY_DYNAMIC_H

#include "binary/binary.h"

struct dynamic {
	VECTOR(char *) needed;
	char *soname; /* these may be NULL */
	char *rpath;
	char *runpath;
};

struct dynamic_tag {
	uint64_t type;
	uint64_t value;
};

struct dynamic_tags {
	VECTOR(struct dynamic_tag) list;
};

struct dynamic_tags dynamic_tags(const struct binary *binary);
void dynamic_tags_free(struct dynamic_tags *tags);
/* The value of the last tag of @type, or 0. */
uint64_t dynamic_tag(const struct dynamic_tags *tags, uint64_t type);

/* What is absent or damaged is left out. */
struct dynamic dynamic_read(const struct binary *binary);
void dynamic_free(struct dynamic *dynamic);

#endif
