/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes perf.data files that perf reads too. The id of an event is its index plus one. */
#ifndef LIB_FAKES_PERF_FILE_H
#define LIB_FAKES_PERF_FILE_H

#include <stdio.h>
#include <zstd.h>

#include "base/memory.h"
#include "perfdata/format.h"

#define PERF_FILE_EVENTS 4

struct perf_file_event {
	const char *name; /* NULL ends the list */
	uint64_t config; /* of an event of @type, which is hardware if left 0 */
	uint64_t period;
	uint64_t sample_type; /* beyond id, address, thread, time, CPU, period and chain */
	uint64_t read_format;
	uint64_t branch_type;
	uint64_t user_registers;
	uint32_t type;
};

typedef VECTOR(uint8_t) byte_list;

/* Set the first part, and zero the rest. */
struct perf_file {
	struct perf_file_event events[PERF_FILE_EVENTS];
	const char *arch; /* NULL for x86_64 */
	bool is_pipe;
	bool swapped;
	uint32_t compression; /* 0, or the type of the compressed records */
	uint32_t attribute_size; /* 0 for 128 */
	uint32_t lbr_size;
	bool is_hybrid; /* the size is given for two PMUs */
	const char *const *command_line; /* words, ended by NULL; or NULL */
	uint64_t time; /* of the next record; it rises by itself */

	FILE *file;
	ZSTD_CCtx *compressor;
	byte_list pending;
	byte_list build_ids;
	long data_start;
};

struct perf_file_branch {
	uint64_t from;
	uint64_t to;
};

struct perf_file_sample {
	uint32_t event;
	uint32_t pid;
	uint32_t tid; /* 0 for the pid */
	uint64_t ip;
	const uint64_t *chain; /* with its marks; NULL for the user mark and @ip */
	size_t chain_count;
	const uint64_t *raw; /* for PERF_SAMPLE_RAW */
	size_t raw_words;
	const struct perf_file_branch *branches;
	size_t branch_count;
	uint64_t lbr_top;
	const uint64_t *tail; /* what follows the branches, as it is written */
	size_t tail_words;
};

void perf_file_open(struct perf_file *file, const char *path);
void perf_file_close(struct perf_file *file);

/* A kernel record: pairs of 32-bit ids, then words, then @text unless that is NULL. */
struct perf_file_record {
	uint32_t type;
	uint16_t misc;
	uint32_t ids[4];
	size_t id_count;
	uint64_t words[8];
	size_t word_count;
	const char *text;
	uint32_t event;
};

void perf_file_record(struct perf_file *file, const struct perf_file_record *record);
void perf_file_exec(struct perf_file *file, uint32_t pid, const char *comm);
void perf_file_fork(struct perf_file *file, uint32_t parent, uint32_t pid, uint32_t tid);
/* Maps 16 MiB of @path from its start. A pid of -1 is the kernel. */
void perf_file_map(struct perf_file *file, uint32_t pid, uint64_t start, const char *path);
void perf_file_sample(struct perf_file *file, const struct perf_file_sample *sample);
void perf_file_round(struct perf_file *file);
/* Says that @path had the build ID of the ELF file at @built_like. */
void perf_file_build_id(struct perf_file *file, const char *path, const char *built_like);

#endif
