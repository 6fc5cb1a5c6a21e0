// SPDX-License-Identifier: GPL-2.0-only
#include "resolve/backlog.h"

#include <stdlib.h>
#include <string.h>

static size_t size_waiting(const struct ksonde_sample *sample)
{
	return offsetof(struct waiting_sample, sample) + sample->header.size;
}

static struct waiting_line *line_for(struct backlog *backlog, struct mapped_file *file)
{
	struct waiting_line *added;

	vector_for_each(line, &backlog->lines)
		if (line->file == file)
			return line;
	added = vector_add(&backlog->lines);
	added->file = file;
	if (file)
		file_get(file);
	return added;
}

void backlog_add(struct backlog *backlog, struct mapped_file *file, uint32_t cpu,
		 const struct ksonde_sample *sample)
{
	struct space *space = spaces_find(backlog->spaces, sample->space);
	struct waiting_sample *waiting = xmalloc(size_waiting(sample));
	struct waiting_line *line = line_for(backlog, file);

	waiting->next = NULL;
	waiting->space = space;
	waiting->cpu = cpu;
	memcpy(&waiting->sample, sample, sample->header.size);
	if (space && !space->waiting_samples++)
		space->waiting_tick = backlog->spaces->tick;

	if (line->last)
		line->last->next = waiting;
	else
		line->first = waiting;
	line->last = waiting;
	line->bytes += size_waiting(sample);
	backlog->bytes += size_waiting(sample);
}

static void drop_first(struct backlog *backlog, struct waiting_line *line)
{
	struct waiting_sample *waiting = line->first;

	line->first = waiting->next;
	if (waiting->space)
		waiting->space->waiting_samples--;
	backlog->bytes -= size_waiting(&waiting->sample);
	free(waiting);
}

void backlog_release(struct backlog *backlog)
{
	vector_for_each(line, &backlog->lines) {
		while (line->first)
			drop_first(backlog, line);
		if (line->file)
			file_put(backlog->spaces->files, line->file);
	}
	free(backlog->lines.items);
}

void backlog_retry(struct backlog *backlog, bool has_answers,
		   void (*retry)(void *context, uint32_t cpu, const struct ksonde_sample *sample),
		   void *context)
{
	for (size_t at = 0; at < backlog->lines.count;) {
		struct waiting_line line = backlog->lines.items[at];

		if (line.file ? line.file->state == FILE_WANTED : !has_answers) {
			at++;
			continue;
		}
		backlog->lines.items[at] = backlog->lines.items[--backlog->lines.count];
		has_answers &= !!line.file;
		for (; line.first; drop_first(backlog, &line))
			retry(context, line.first->cpu, &line.first->sample);
		if (line.file)
			file_put(backlog->spaces->files, line.file);
	}
}

struct mapped_file *backlog_worst(const struct backlog *backlog)
{
	const struct waiting_line *worst = NULL;

	vector_for_each(line, &backlog->lines)
		if (!worst || line->bytes > worst->bytes)
			worst = line;
	return worst ? worst->file : NULL;
}
