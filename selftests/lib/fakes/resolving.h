/* SPDX-License-Identifier: GPL-2.0-only */
/* A resolver between a mock source of files and a captured stream. */
#ifndef LIB_FAKES_RESOLVING_H
#define LIB_FAKES_RESOLVING_H

#include "lib/fakes/captured.h"
#include "lib/fakes/feed.h"

/* "a" and "b" cannot be had, so their frames read a+0xOFFSET. "self" is the running test. */
enum {
	FILE_A = KSONDE_FILE_FIRST,
	FILE_B,
	FILE_SELF
};

struct resolving {
	struct resolver *resolver;
	struct captured out;
	struct file_source source;
	bool slow; /* want() is left for the test to answer */
	unsigned int wants;
	unsigned int discards;
	VECTOR(uint32_t) unused;
};

/* Fills in what @options lacks, and journals the three files. */
void resolving_start(struct resolving *resolving, struct resolver_options options);
void resolving_stop(struct resolving *resolving);

struct file_reader *resolving_read_self(void);
/* Maps @file from @offset. */
void resolving_map(struct resolving *resolving, uint32_t space, uint32_t generation, uint32_t file,
		   uint64_t start, uint64_t size, uint64_t offset);
/* Maps the test's code where it really is. */
void resolving_map_self(struct resolving *resolving, uint32_t space, uint32_t generation);

/* The stack of the latest sample out, or "none". */
const char *resolving_last(const struct resolving *resolving);
/* Adds a sample with these user frames, the leaf first, and gives resolving_last(). */
#define resolving_sample(resolving, space, generation, ...)                            \
	resolving_sample_of(resolving, space, generation, (uint64_t[]){ __VA_ARGS__ }, \
			    sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))
const char *resolving_sample_of(struct resolving *resolving, uint32_t space, uint32_t generation,
				const uint64_t *frames, size_t count);

#endif
