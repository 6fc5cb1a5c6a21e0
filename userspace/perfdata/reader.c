// SPDX-License-Identifier: GPL-2.0-only
#include "perfdata/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/spool.h"
#include "base/units.h"
#include "perfdata/stream.h"

#define SECTION_SIZE 16
#define OLD_FILE_HEADER_SIZE 72 /* without the bits of features */
#define MAX_SECTION (256 << 20)
#define MAX_IDS (1 << 24)
#define COPY_SIZE (1 << 20)

struct section {
	uint64_t offset;
	uint64_t size;
};

struct reader {
	const char *name;
	int fd;
	int spool; /* a copy of what came through a pipe, or -1 */
	uint64_t size;
	struct perfdata_facts *facts;
	struct stream *stream;
	uint8_t *loaded;
	bool lacks_features;
};

bool perfdata_recognise(const struct recording_input *input)
{
	return input->start_size >= PERFDATA_MAGIC_SIZE &&
	       (!memcmp(input->start, PERFDATA_MAGIC, PERFDATA_MAGIC_SIZE) ||
		!memcmp(input->start, PERFDATA_SWAPPED_MAGIC, PERFDATA_MAGIC_SIZE));
}

static void release(struct reader *reader)
{
	stream_destroy(reader->stream);
	free(reader->loaded);
	cleanup_close(&reader->spool);
}

static struct error *cut_in_header(const struct reader *reader)
{
	return error_new(ENODATA, "%s is cut short in its header, so nothing can be read; %s",
			 reader->name, "copy or record it again");
}

static struct error *damaged_header(const struct reader *reader, const char *part)
{
	return error_new(EBADMSG, "%s is damaged in its %s; copy or record it again", reader->name,
			 part);
}

static struct error *stream_error(const struct reader *reader, const char *name)
{
	const struct stream *stream = reader->stream;

	if (!stream->damage)
		return error_new(stream->failure, "cannot read %s: %m", name);
	return error_new(
		EBADMSG,
		"%s is damaged at byte %s: %s; copy or record it again, or read what comes before through 'head -c %" PRIu64
		"'",
		name, units_count(stream->damage_offset).text, stream->damage,
		stream->damage_offset);
}

static struct section read_section(struct fields *fields)
{
	uint64_t offset = field_u64(fields);

	return (struct section){ offset, field_u64(fields) };
}

static bool is_inside(const struct reader *reader, struct section section)
{
	return section.offset <= reader->size && section.size <= reader->size - section.offset;
}

/* Its bytes last while @memory does. If they cannot be had, the fields have overrun. */
static struct fields load(const struct reader *reader, struct section section, uint8_t **memory)
{
	struct fields none = { .cursor.overrun = true };

	if (!is_inside(reader, section) || section.size > MAX_SECTION)
		return none;
	free(*memory);
	*memory = xmalloc(section.size);
	if (pread(reader->fd, *memory, section.size, (off_t)section.offset) != section.size)
		return none;
	return fields_over(*memory, section.size, reader->facts->swapped);
}

static struct error *read_events(struct reader *reader, struct section section, uint64_t entry_size)
{
	AUTO_FREE uint8_t *memory = NULL;
	struct fields entries = load(reader, section, &memory);
	uint64_t id_bytes = 0;

	if (!is_inside(reader, section))
		return cut_in_header(reader);
	if (entry_size < SECTION_SIZE || !section.size || section.size % entry_size)
		return damaged_header(reader, "list of events");
	do {
		struct fields attribute = field_part(&entries, entry_size - SECTION_SIZE);
		struct section where = read_section(&entries);
		struct fields ids = load(reader, where, &reader->loaded);

		id_bytes += where.size;
		if (ids.cursor.overrun || id_bytes > MIN(reader->size, 8 * MAX_IDS) ||
		    !facts_add_event(reader->facts, attribute, ids))
			return damaged_header(reader, "list of events");
	} while (cursor_left(&entries.cursor));
	return NULL;
}

/* The bits are an array of longs, whose size only matters if they are big-endian. */
static void read_feature_bits(struct fields *header, uint64_t bits[FEATURE_BITS / 64])
{
	struct fields start = *header;
	bool is_narrow = header->swapped && !(field_u64(&start) & 1 << FEATURE_HOSTNAME);

	for (size_t i = 0; i < FEATURE_BITS / 64; i++) {
		bits[i] = field_u64(header);
		if (is_narrow)
			bits[i] = bits[i] << 32 | bits[i] >> 32;
	}
}

/* They follow the records, so a file that was cut has lost them first. */
static struct error *read_features(struct reader *reader, struct fields *header, uint64_t offset)
{
	uint64_t bits[FEATURE_BITS / 64];

	read_feature_bits(header, bits);
	for (unsigned int feature = 0; feature < FEATURE_BITS; feature++) {
		struct section section;
		struct fields fields;

		if (!(bits[feature / 64] >> feature % 64 & 1))
			continue;
		fields = load(reader, (struct section){ offset, SECTION_SIZE }, &reader->loaded);
		section = read_section(&fields);
		offset += SECTION_SIZE;
		if (fields.cursor.overrun || !is_inside(reader, section)) {
			reader->lacks_features = true;
			continue;
		}
		if (feature <= FEATURE_PMU_CAPS &&
		    !facts_add_feature(reader->facts, feature,
				       load(reader, section, &reader->loaded)))
			return damaged_header(reader, "closing sections");
	}
	return NULL;
}

/* With --threads, perf writes data.0, data.1 and so on beside the file that has the header. */
static struct error *read_siblings(struct reader *reader)
{
	AUTO_FREE char *copy = xstrdup(reader->name);
	const char *directory = dirname(copy);

	for (unsigned int number = 0;; number++) {
		AUTO_FREE char *path = xasprintf("%s/data.%u", directory, number);
		AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		struct stat status;

		if (fd < 0 && errno == ENOENT && number)
			return NULL;
		if (fd < 0 || fstat(fd, &status))
			return error_new(
				errno, "cannot read %s: %m; %s", path,
				"name the whole directory that perf record --threads wrote");
		reader->size += status.st_size;
		if (!stream_read_file(reader->stream, fd, 0, status.st_size))
			return stream_error(reader, path);
	}
}

static struct error *read_file_form(struct reader *reader, uint64_t header_size)
{
	AUTO_FREE uint8_t *memory = NULL;
	struct section events, data;
	struct fields header;
	struct error *error;
	uint64_t entry_size;

	if (header_size != PERFDATA_FILE_HEADER_SIZE && header_size != OLD_FILE_HEADER_SIZE)
		return damaged_header(reader, "header");
	header = load(reader, (struct section){ 0, header_size }, &memory);
	if (header.cursor.overrun)
		return cut_in_header(reader);
	field_skip(&header, PERFDATA_PIPE_HEADER_SIZE);
	entry_size = field_u64(&header);
	events = read_section(&header);
	data = read_section(&header);
	field_skip(&header, SECTION_SIZE);
	if (data.offset < header_size || events.offset < header_size)
		return damaged_header(reader, "header");
	if (data.offset > reader->size)
		return cut_in_header(reader);
	error = read_events(reader, events, entry_size);
	if (error)
		return error;

	/* perf writes the size last, so one that was killed leaves 0. */
	if (!data.size || !is_inside(reader, data)) {
		reader->stream->is_cut = true;
		reader->stream->is_open_ended = true;
		data.size = reader->size - data.offset;
	} else {
		error = read_features(reader, &header, data.offset + data.size);
		if (error)
			return error;
	}
	reader->stream->ignores_rounds = reader->facts->is_directory;
	if (!stream_read_file(reader->stream, reader->fd, data.offset, data.offset + data.size))
		return stream_error(reader, reader->name);
	return reader->facts->is_directory ? read_siblings(reader) : NULL;
}

/* The file form has its names and build IDs at its end, and they are needed first. */
static struct error *spool_pipe(struct reader *reader, const struct recording_input *input)
{
	AUTO_FREE uint8_t *bytes = xmalloc(COPY_SIZE);
	ssize_t size = (ssize_t)input->start_size;

	memcpy(bytes, input->start, size);
	for (reader->size = 0; size; size = TEMP_FAILURE_RETRY(read(input->fd, bytes, COPY_SIZE))) {
		struct error *error;

		if (size < 0)
			return error_new(errno, "cannot read %s: %m", reader->name);
		error = spool_append(&reader->spool, bytes, size);
		if (error)
			return error_context(error, "%s", reader->name);
		reader->size += size;
	}
	reader->fd = reader->spool;
	return NULL;
}

static struct error *read_any_form(struct reader *reader, const struct recording_input *input)
{
	uint64_t header_size = word_at(input->start + PERFDATA_MAGIC_SIZE, reader->facts->swapped);
	struct stat status = {};
	bool is_file = !fstat(input->fd, &status) && S_ISREG(status.st_mode) &&
		       lseek(input->fd, 0, SEEK_CUR) == input->start_size;
	bool went_well;

	if (input->start_size < PERFDATA_PIPE_HEADER_SIZE)
		return cut_in_header(reader);
	reader->size = is_file ? status.st_size : input->start_size;
	if (header_size != PERFDATA_PIPE_HEADER_SIZE)
		return (is_file ? NULL : spool_pipe(reader, input)) ?:
			       read_file_form(reader, header_size);
	reader->stream->is_open_ended = true;
	if (is_file)
		went_well = stream_read_file(reader->stream, input->fd, header_size, reader->size);
	else
		went_well = stream_read_pipe(reader->stream, input->fd, &reader->size);
	if (!went_well)
		return stream_error(reader, reader->name);
	return reader->facts->events.count ? NULL : cut_in_header(reader);
}

static struct error *find_flaw(const struct reader *reader)
{
	uint64_t samples = 0;

	vector_for_each(event, &reader->facts->events)
		samples += event->period ? event->samples : 0;
	if (reader->stream->ends_in_junk)
		return error_new(
			EBADMSG,
			"%s ends in %s bytes that are no records; using the %s samples before them; %s",
			reader->name,
			units_count(reader->size - reader->stream->damage_offset).text,
			units_count(samples).text,
			"let perf finish, and let nothing else write to its output");
	if (reader->stream->is_cut)
		return error_new(ENODATA, "%s is cut short; using its first %s samples; %s",
				 reader->name, units_count(samples).text,
				 "for the rest, let perf finish or copy the file again");
	if (reader->lacks_features)
		return error_new(ENODATA, "%s is cut short after its samples; %s", reader->name,
				 "copy it again for its build IDs and the names of its events");
	return NULL;
}

struct error *perfdata_read(const struct recording_input *input, struct perfdata_facts *facts,
			    struct perfdata_consumer *consumer, struct recording_outcome *outcome)
{
	struct reader reader CLEANUP(release) = {
		.name = input->name,
		.fd = input->fd,
		.spool = -1,
		.facts = facts,
		.stream = stream_create(facts, consumer),
	};
	struct error *error;

	*outcome = (struct recording_outcome){};
	facts->swapped = input->start[0] != PERFDATA_MAGIC[0];
	blocks_guard();
	error = read_any_form(&reader, input);
	if (!error && !stream_finish(reader.stream))
		error = stream_error(&reader, reader.name);
	if (blocks_unguard()) {
		error_free(error);
		return error_new(EIO, "%s shrank or failed while it was read; read it again",
				 reader.name);
	}
	if (error)
		return error;
	outcome->size = reader.size;
	outcome->flaw = find_flaw(&reader);
	return NULL;
}
