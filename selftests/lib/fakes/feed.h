/* SPDX-License-Identifier: GPL-2.0-only */
/* Feeds a resolver the records that the module would write. Aborts if it refuses one. */
#ifndef LIB_FAKES_FEED_H
#define LIB_FAKES_FEED_H

#include "resolve/resolver.h"

/* A space's pid is its id. */
void feed_space(struct resolver *resolver, uint32_t space, uint32_t parent);
void feed_file(struct resolver *resolver, uint32_t file, const char *path);
/* The header is filled in. */
void feed_mapping(struct resolver *resolver, struct ksonde_mapping_record mapping);
/* @type is KSONDE_RECORD_SPACE_END or KSONDE_RECORD_FILE_END. */
void feed_end(struct resolver *resolver, enum ksonde_record_type type, uint32_t id);
void feed_module(struct resolver *resolver);

/* A Python function at @line of @file. Returns its frame. */
uint64_t feed_place(struct resolver *resolver, uint32_t space, const char *function,
		    const char *file, uint32_t line);

/* @head has the counts of @frames, and the flags for the @size bytes of @parts. */
void feed_sample(struct resolver *resolver, const struct ksonde_sample *head,
		 const uint64_t *frames, enum ksonde_sample_part_type type, const void *part,
		 size_t size);

#endif
