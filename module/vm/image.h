/* SPDX-License-Identifier: GPL-2.0-only */
/* A script's image, and the verifier that stands between it and the interpreter. */
#ifndef KS_VM_IMAGE_H
#define KS_VM_IMAGE_H

#include <ksonde/bytecode.h>

#include "compat/portable.h"

#define KS_MAX_IMAGE_SIZE                                                                    \
	(sizeof(struct ksonde_script_header) + KSONDE_MAX_MAPS * sizeof(struct ksonde_map) + \
	 KSONDE_MAX_PROGRAMS * sizeof(struct ksonde_program) +                               \
	 KSONDE_MAX_INSTRUCTIONS * sizeof(struct ksonde_instruction) +                       \
	 KSONDE_MAX_MEMORY_WORDS * sizeof(u64))

/* The defaults of the module's parameters. */
#define KS_DEFAULT_MAX_MAP_ENTRIES 16777216
#define KS_DEFAULT_MAX_STEPS 10000000
#define KS_DEFAULT_MAX_STRING 4096
#define KS_DEFAULT_MAX_SCRIPT_MB 1024

#define KS_PARAMETERS "/sys/module/ksonde/parameters/"
#define KS_OVER_QUOTA "scripts would take more memory than " KS_PARAMETERS "max_script_mb allows"

struct ks_image_limits {
	u32 map_entries;
	u32 steps;
	u32 string_bytes;
	bool filter;
};

#define KS_STEPS_OF_EVICTION 32
#define KS_STEPS_PER_FRAME 8
/* A walk of no stated depth is charged as this many frames, and pays for more as it goes. */
#define KS_USUAL_FRAMES 128

/* It points into the bytes that it was made from. */
struct ks_image {
	const struct ksonde_script_header *header;
	const struct ksonde_map *maps;
	const struct ksonde_program *programs;
	struct ksonde_instruction *code;
	const u64 *constants;
	u32 scratch_words; /* the most that an instruction needs beside its operands */
	u32 longest_pass; /* in steps, of any program */
	u32 entry_arguments; /* how many of the first ones it may read */
	bool takes_stacks;
	bool keeps_fields;
	bool reads_latency;
};

/*
 * Once this has passed, no program can touch a word outside its memory, write a constant,
 * leave its code or call too deep. Each jump and CALL has been given its price in steps.
 */
int ks_image_verify(struct ks_image *image, void *bytes, size_t size,
		    const struct ks_image_limits *limits, const char **why);

static __always_inline u32 ks_instruction_price(const struct ksonde_instruction *instruction)
{
	u32 price;

	__builtin_memcpy(&price, (const char *)instruction + offsetof(typeof(*instruction), n),
			 sizeof(price));
	return price;
}

static inline bool ks_is_histogram(enum ksonde_map_kind kind)
{
	return kind == KSONDE_MAP_HIST || kind == KSONDE_MAP_LINEAR;
}

/* A row's two parts. */
static inline u32 ks_row_key_words(const struct ksonde_map *map)
{
	return map->key_words + ks_is_histogram(map->kind);
}

static inline u32 ks_row_value_words(const struct ksonde_map *map)
{
	if (map->kind == KSONDE_MAP_VALUE)
		return map->value_words;
	return map->kind == KSONDE_MAP_STATS ? 2 : 1;
}

/* Of a linear histogram, without the two at its ends. */
static inline u64 ks_linear_buckets(const struct ksonde_map *map)
{
	return ((u64)map->max - (u64)map->min - 1) / map->step + 1;
}

static inline u32 ks_bucket_count(const struct ksonde_map *map)
{
	if (map->kind == KSONDE_MAP_LINEAR)
		return ks_linear_buckets(map) + 2;
	return map->kind == KSONDE_MAP_HIST ? ((64 - map->bits) << map->bits) + 1 : 1;
}

#endif
