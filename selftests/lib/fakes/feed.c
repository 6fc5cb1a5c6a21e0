// SPDX-License-Identifier: GPL-2.0-only
#include "lib/fakes/feed.h"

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

void feed_sample(struct resolver *resolver, const struct ksonde_sample *head,
		 const uint64_t *frames, const void *parts, size_t size)
{
	size_t frames_size = (head->kernel_frames + head->user_frames) * sizeof(*frames);
	AUTO_FREE struct ksonde_sample *sample = xmalloc(sizeof(*head) + frames_size + size);

	*sample = *head;
	sample->header.type = KSONDE_RECORD_SAMPLE;
	sample->header.size = sizeof(*head) + frames_size + size;
	if (frames)
		memcpy(sample->frames, frames, frames_size);
	if (parts)
		memcpy((char *)sample->frames + frames_size, parts, size);
	must(resolver_add_samples(resolver, 0, sample, sample->header.size));
}
