// SPDX-License-Identifier: GPL-2.0-only
#include "lib/fakes/perf_file.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "binary/debugfile.h"
#include "lib/seed.h"

#define COMMON_FIELDS                                                                   \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN)
#define TIME_STEP 1000
#define MAPPING_SIZE (16 << 20)
#define PENDING_LIMIT (256 << 10)
/* Small and odd, so that records straddle the compressed ones, and those lose their alignment. */
#define PACKED_PIECE 4001

static void put(const struct perf_file *file, byte_list *out, uint64_t value, size_t size)
{
	if (file->swapped)
		value = bswap_64(value) >> (64 - 8 * size);
	memcpy(vector_extend(out, size), &value, size);
}

static void put_words(const struct perf_file *file, byte_list *out, const uint64_t *words,
		      size_t count)
{
	for (size_t i = 0; i < count; i++)
		put(file, out, words[i], 8);
}

static void put_padded(byte_list *out, const char *text)
{
	memcpy(vector_extend(out, roundup(strlen(text) + 1, 8)), text, strlen(text));
}

static void put_text(const struct perf_file *file, byte_list *out, const char *text)
{
	put(file, out, roundup(strlen(text) + 1, 8), 4);
	put_padded(out, text);
}

static size_t begin(const struct perf_file *file, byte_list *out, uint32_t type, uint16_t misc)
{
	put(file, out, type, 4);
	put(file, out, misc, 2);
	put(file, out, 0, 2);
	return out->count - PERFDATA_RECORD_HEADER_SIZE;
}

static void finish(const struct perf_file *file, byte_list *out, size_t start)
{
	uint16_t size = file->swapped ? bswap_16(out->count - start) : out->count - start;

	memcpy(out->items + start + 6, &size, sizeof(size));
}

static void write_out(struct perf_file *file, byte_list *bytes)
{
	if (bytes->count && fwrite(bytes->items, bytes->count, 1, file->file) != 1)
		abort();
	free(bytes->items);
	*bytes = (byte_list){};
}

static void flush_pending(struct perf_file *file)
{
	ZSTD_inBuffer in = { file->pending.items, file->pending.count };
	byte_list records = {};

	for (size_t left = file->compression && in.size; left;) {
		size_t start = begin(file, &records, file->compression, 0);
		uint8_t piece[PACKED_PIECE];
		ZSTD_outBuffer out = { piece, sizeof(piece) };

		left = ZSTD_compressStream2(file->compressor, &out, &in, ZSTD_e_flush);
		if (file->compression == PERFDATA_COMPRESSED2)
			put(file, &records, out.pos, 8);
		memcpy(vector_extend(&records, out.pos), piece, out.pos);
		if (file->compression == PERFDATA_COMPRESSED2)
			vector_extend(&records, -out.pos % 8);
		finish(file, &records, start);
		file->pending.count = 0;
	}
	write_out(file, &records);
	write_out(file, &file->pending);
}

static size_t event_count(const struct perf_file *file)
{
	size_t count = 0;

	while (count < PERF_FILE_EVENTS && file->events[count].name)
		count++;
	return count;
}

static void put_attribute(const struct perf_file *file, byte_list *out,
			  const struct perf_file_event *event)
{
	size_t start = out->count;

	put(file, out, event->type, 4);
	put(file, out, file->attribute_size, 4);
	put_words(file, out,
		  (uint64_t[]){ event->config, event->period, COMMON_FIELDS | event->sample_type,
				event->read_format },
		  4);
	/* sample_id_all is bit 18, counted from the other end of its byte if big-endian. */
	vector_extend(out, 8)[2] = file->swapped ? 0x20 : 0x04;
	put_words(file, out, (uint64_t[]){ 0, 0, 0, event->branch_type, event->user_registers }, 5);
	vector_extend(out, file->attribute_size);
	out->count = start + file->attribute_size;
}

static void put_capabilities(const struct perf_file *file, byte_list *out)
{
	AUTO_FREE char *size = xasprintf("%u", file->lbr_size);

	put(file, out, 1, 4);
	put_text(file, out, "branches");
	put_text(file, out, size);
}

static void put_feature(const struct perf_file *file, byte_list *out, unsigned int feature)
{
	if (feature == FEATURE_BUILD_ID && file->build_ids.count) {
		memcpy(vector_extend(out, file->build_ids.count), file->build_ids.items,
		       file->build_ids.count);
	} else if (feature == FEATURE_HOSTNAME) {
		put_text(file, out, "model");
	} else if (feature == FEATURE_ARCH) {
		put_text(file, out, file->arch ?: "x86_64");
	} else if (feature == FEATURE_CMDLINE && file->command_line) {
		size_t count = 0;

		while (file->command_line[count])
			count++;
		put(file, out, count, 4);
		for (size_t i = 0; i < count; i++)
			put_text(file, out, file->command_line[i]);
	} else if (feature == FEATURE_EVENT_DESC) {
		put(file, out, event_count(file), 4);
		put(file, out, file->attribute_size, 4);
		for (size_t i = 0; i < event_count(file); i++) {
			put_attribute(file, out, &file->events[i]);
			put(file, out, 1, 4);
			put_text(file, out, file->events[i].name);
			put(file, out, i + 1, 8);
		}
	} else if (feature == FEATURE_CPU_PMU_CAPS && file->lbr_size && !file->is_hybrid) {
		put_capabilities(file, out);
	} else if (feature == FEATURE_PMU_CAPS && file->is_hybrid) {
		put(file, out, 2, 4);
		put_capabilities(file, out);
		put_text(file, out, "cpu_core");
		put_capabilities(file, out);
		put_text(file, out, "cpu_atom");
	}
}

static void put_magic(const struct perf_file *file, byte_list *out, uint64_t header_size)
{
	put(file, out, word_at((const uint8_t *)PERFDATA_MAGIC, false), 8);
	put(file, out, header_size, 8);
}

static void write_pipe_header(struct perf_file *file)
{
	byte_list out = {};

	put_magic(file, &out, PERFDATA_PIPE_HEADER_SIZE);
	for (size_t i = 0; i < event_count(file); i++) {
		size_t start = begin(file, &out, PERFDATA_ATTR, 0);

		put_attribute(file, &out, &file->events[i]);
		put(file, &out, i + 1, 8);
		finish(file, &out, start);
	}
	for (unsigned int feature = 0; feature <= FEATURE_PMU_CAPS; feature++) {
		size_t start = begin(file, &out, PERFDATA_FEATURE, 0);

		put(file, &out, feature, 8);
		put_feature(file, &out, feature);
		finish(file, &out, start);
		if (out.count == start + 16)
			out.count = start;
	}
	write_out(file, &out);
}

static void write_file_header(struct perf_file *file, uint64_t data_size, uint64_t features)
{
	uint64_t count = event_count(file), entry_size = file->attribute_size + 16;
	uint64_t entries_at = PERFDATA_FILE_HEADER_SIZE + 8 * count;
	byte_list out = {};

	file->data_start = (long)(entries_at + count * entry_size);
	put_magic(file, &out, PERFDATA_FILE_HEADER_SIZE);
	put_words(file, &out,
		  (uint64_t[]){ entry_size, entries_at, count * entry_size, file->data_start,
				data_size, 0, 0, features, 0, 0, 0 },
		  11);
	for (size_t i = 0; i < count; i++)
		put(file, &out, i + 1, 8);
	for (size_t i = 0; i < count; i++) {
		put_attribute(file, &out, &file->events[i]);
		put_words(file, &out, (uint64_t[]){ PERFDATA_FILE_HEADER_SIZE + 8 * i, 8 }, 2);
	}
	write_out(file, &out);
}

void perf_file_open(struct perf_file *file, const char *path)
{
	file->attribute_size = file->attribute_size ?: 128;
	file->time = file->time ?: 1000000000;
	file->compressor = ZSTD_createCCtx();
	file->file = fopen(path, "we");
	if (!file->file)
		abort();
	if (file->is_pipe)
		write_pipe_header(file);
	else
		write_file_header(file, 0, 0);
}

static void write_closing_sections(struct perf_file *file)
{
	byte_list sections[FEATURE_PMU_CAPS + 1] = {}, index = {};
	uint64_t data_end = ftell(file->file), at = data_end, features = 0;

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		put_feature(file, &sections[i], i);
		features |= (uint64_t) !!sections[i].count << i;
		at += sections[i].count ? 16 : 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(sections); at += sections[i++].count)
		put_words(file, &index, (uint64_t[]){ at, sections[i].count },
			  sections[i].count ? 2 : 0);
	write_out(file, &index);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		write_out(file, &sections[i]);
	rewind(file->file);
	write_file_header(file, data_end - file->data_start, features);
}

void perf_file_close(struct perf_file *file)
{
	flush_pending(file);
	if (!file->is_pipe)
		write_closing_sections(file);
	ZSTD_freeCCtx(file->compressor);
	free(file->build_ids.items);
	if (!fflush(file->file))
		seed_keep_file(fileno(file->file), "perfdata");
	if (fclose(file->file))
		abort();
}

static uint64_t next_time(struct perf_file *file)
{
	file->time += TIME_STEP;
	return file->time - TIME_STEP;
}

void perf_file_record(struct perf_file *file, const struct perf_file_record *record)
{
	byte_list *out = &file->pending;
	size_t start = begin(file, out, record->type, record->misc);

	for (size_t i = 0; i < record->id_count; i++)
		put(file, out, record->ids[i], 4);
	put_words(file, out, record->words, record->word_count);
	if (record->text)
		put_padded(out, record->text);
	put(file, out, record->ids[0], 4);
	put(file, out, record->ids[0], 4);
	put_words(file, out, (uint64_t[]){ next_time(file), 0, record->event + 1 }, 3);
	finish(file, out, start);
}

void perf_file_exec(struct perf_file *file, uint32_t pid, const char *comm)
{
	perf_file_record(file, &(struct perf_file_record){ PERF_RECORD_COMM,
							   PERF_RECORD_MISC_COMM_EXEC,
							   { pid, pid },
							   2,
							   .text = comm });
}

void perf_file_fork(struct perf_file *file, uint32_t parent, uint32_t pid, uint32_t tid)
{
	perf_file_record(
		file,
		&(struct perf_file_record){
			PERF_RECORD_FORK, 0, { pid, parent, tid, parent }, 4, { file->time }, 1 });
}

void perf_file_map(struct perf_file *file, uint32_t pid, uint64_t start, const char *path)
{
	bool in_kernel = pid == UINT32_MAX;
	const struct perf_file_record record = {
		.type = PERF_RECORD_MMAP,
		.misc = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
		.ids = { pid, in_kernel ? 0 : pid },
		.id_count = 2,
		.words = { start, MAPPING_SIZE, in_kernel ? start : 0 },
		.word_count = 3,
		.text = path,
	};

	perf_file_record(file, &record);
}

static void put_branches(struct perf_file *file, const struct perf_file_sample *sample)
{
	put(file, &file->pending, sample->branch_count, 8);
	if (file->events[sample->event].branch_type & PERF_SAMPLE_BRANCH_HW_INDEX)
		put(file, &file->pending, sample->lbr_top, 8);
	for (size_t i = 0; i < sample->branch_count; i++)
		put_words(file, &file->pending,
			  (uint64_t[]){ sample->branches[i].from, sample->branches[i].to, 0 }, 3);
}

void perf_file_sample(struct perf_file *file, const struct perf_file_sample *sample)
{
	const struct perf_file_event *event = &file->events[sample->event];
	const uint64_t only_leaf[] = { PERF_CONTEXT_USER, sample->ip };
	size_t chain_count = sample->chain ? sample->chain_count : ARRAY_SIZE(only_leaf);
	byte_list *out = &file->pending;
	size_t start = begin(file, out, PERF_RECORD_SAMPLE,
			     sample->ip >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);

	put_words(file, out, (uint64_t[]){ sample->event + 1, sample->ip }, 2);
	put(file, out, sample->pid, 4);
	put(file, out, sample->tid ?: sample->pid, 4);
	put_words(file, out, (uint64_t[]){ next_time(file), 0, event->period }, 3);
	put(file, out, chain_count, 8);
	put_words(file, out, sample->chain ?: only_leaf, chain_count);
	if (event->sample_type & PERF_SAMPLE_RAW) {
		put(file, out, 8 * sample->raw_words + 4, 4);
		put_words(file, out, sample->raw, sample->raw_words);
		put(file, out, 0, 4);
	}
	if (event->sample_type & PERF_SAMPLE_BRANCH_STACK)
		put_branches(file, sample);
	put_words(file, out, sample->tail, sample->tail_words);
	finish(file, out, start);
	if (out->count > PENDING_LIMIT)
		flush_pending(file);
}

void perf_file_round(struct perf_file *file)
{
	byte_list out = {};

	flush_pending(file);
	finish(file, &out, begin(file, &out, PERFDATA_FINISHED_ROUND, 0));
	write_out(file, &out);
}

void perf_file_build_id(struct perf_file *file, const char *path, const char *built_like)
{
	struct binary *binary CLEANUP(binary_close_cleanup) = debugfile_open(built_like);
	byte_list *out = file->is_pipe ? &file->pending : &file->build_ids;
	uint16_t mode = strstr(path, "kallsyms") ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	size_t start = begin(file, out, PERFDATA_BUILD_ID, mode | PERFDATA_MISC_BUILD_ID_SIZE);
	struct build_id id = build_id_of(binary);
	uint8_t *bytes;

	put(file, out, UINT32_MAX, 4);
	bytes = vector_extend(out, PERFDATA_BUILD_ID_BYTES + 4);
	bytes[PERFDATA_BUILD_ID_BYTES] = MIN(id.size, PERFDATA_BUILD_ID_BYTES);
	memcpy(bytes, id.bytes, bytes[PERFDATA_BUILD_ID_BYTES]);
	put_padded(out, path);
	finish(file, out, start);
}
