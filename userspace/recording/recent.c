// SPDX-License-Identifier: GPL-2.0-only
#include "recording/recent.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "recording/reader.h"
#include "recording/writer.h"

static void drop_oldest(struct recent *recent)
{
	struct held_stream *streams = recent->streams.items;

	close(streams->fd);
	totals_snapshot_release(&streams->before);
	memmove(streams, streams + 1, --recent->streams.count * sizeof(*streams));
}

static void forget_before(struct recent *recent, uint64_t from)
{
	while (recent->streams.count > 1 && recent->streams.items[1].before.end.time < from)
		drop_oldest(recent);
}

void recent_release(struct recent *recent)
{
	recording_writer_destroy(recent->writer);
	while (recent->streams.count)
		drop_oldest(recent);
	free(recent->streams.items);
}

struct error *recent_add(struct recent *recent, const struct totals_snapshot *before, uint64_t from,
			 struct sink **sink)
{
	int fd = memfd_create("ksonde-last", MFD_CLOEXEC);

	if (fd < 0)
		return error_new(errno, "cannot keep samples in memory: %m");
	*vector_add(&recent->streams) = (struct held_stream){ fd, totals_snapshot_copy(before) };
	forget_before(recent, from);
	recording_writer_destroy(recent->writer);
	recent->writer = recording_writer_create(fd, "the samples that --last keeps in memory");
	*sink = recording_writer_sink(recent->writer);
	return NULL;
}

struct error *recent_excerpt(struct recent *recent, int fd, const char *name, uint64_t from,
			     struct excerpt **excerpt)
{
	forget_before(recent, from);
	*excerpt = excerpt_create(fd, name, &recent->streams.items[0].before, from);
	vector_for_each(stream, &recent->streams) {
		AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", stream->fd);
		struct recording_outcome outcome;
		struct error *error = recording_read(path, excerpt_sink(*excerpt), &outcome);

		if (error)
			return error;
		/* Only a run that failed leaves a stream without its end, and so is the excerpt. */
		error_free(outcome.flaw);
	}
	return NULL;
}
