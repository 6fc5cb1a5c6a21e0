// SPDX-License-Identifier: GPL-2.0-only
#include "lib/fakes/feed.h"

#include <ksonde/sample.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void must(const struct error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n", error->message);
	abort();
}

static void journal(struct resolver *resolver, struct ksonde_record *record, uint16_t type,
		    size_t size)
{
	record->type = type;
	record->size = size;
	must(resolver_add_journal(resolver, record, size));
}

void feed_space(struct resolver *resolver, uint32_t space, uint32_t parent)
{
	struct ksonde_space_record record = {
		.space = space,
		.parent = parent,
		.pid = space,
		.own_pid = space,
	};

	journal(resolver, &record.header, KSONDE_RECORD_SPACE, sizeof(record));
}

void feed_file(struct resolver *resolver, uint32_t file, const char *path)
{
	size_t size = sizeof(struct ksonde_file_record) + (strlen(path) / 8 + 1) * 8;
	AUTO_FREE struct ksonde_file_record *record = xcalloc(1, size);

	record->file = file;
	memcpy(record->path, path, strlen(path) + 1);
	journal(resolver, &record->header, KSONDE_RECORD_FILE, size);
}

void feed_mapping(struct resolver *resolver, struct ksonde_mapping_record mapping)
{
	journal(resolver, &mapping.header, KSONDE_RECORD_MAPPING, sizeof(mapping));
}

void feed_end(struct resolver *resolver, enum ksonde_record_type type, uint32_t id)
{
	struct ksonde_end_record record = { .id = id };

	journal(resolver, &record.header, type, sizeof(record));
}

void feed_module(struct resolver *resolver)
{
	struct ksonde_module_record record = { .header.flags = KSONDE_MODULE_LOADED };

	journal(resolver, &record.header, KSONDE_RECORD_MODULE, sizeof(record));
}

static void add_text(struct ksonde_record *record, enum ksonde_text_role role, const char *bytes)
{
	struct ksonde_text *text = (void *)record + record->size;

	*text = (struct ksonde_text){ strlen(bytes), role, KSONDE_LATIN_1 };
	memcpy(text + 1, bytes, text->size);
	record->size += sizeof(*text) + (text->size + 7) / 8 * 8;
}

uint64_t feed_place(struct resolver *resolver, uint32_t space, const char *function,
		    const char *file, uint32_t line)
{
	static uint64_t places;
	AUTO_FREE struct ksonde_place_record *record = xcalloc(1, KSONDE_MAX_PLACE_RECORD);

	*record = (struct ksonde_place_record){ { sizeof(*record), KSONDE_RECORD_PLACE },
						ksonde_unnamed_frame(KSONDE_PYTHON) | ++places,
						space,
						.line = line };
	add_text(&record->header, KSONDE_TEXT_NAME, function);
	add_text(&record->header, KSONDE_TEXT_FILE, file);
	must(resolver_add_samples(resolver, 0, record, record->header.size));
	return record->frame;
}

void feed_sample(struct resolver *resolver, const struct ksonde_sample *head,
		 const uint64_t *frames, enum ksonde_sample_part_type type, const void *part,
		 size_t size)
{
	size_t frames_end = ksonde_frames_end(head);
	AUTO_FREE struct ksonde_sample *sample =
		xmalloc(frames_end + sizeof(struct ksonde_sample_part) + size);

	*sample = *head;
	sample->header.type = KSONDE_RECORD_SAMPLE;
	sample->header.size = frames_end;
	if (frames)
		memcpy(sample->frames, frames, frames_end - sizeof(*head));
	if (size)
		memcpy(ksonde_add_part(sample, type, size), part, size);
	must(resolver_add_samples(resolver, 0, sample, sample->header.size));
}
