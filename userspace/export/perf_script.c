// SPDX-License-Identifier: GPL-2.0-only
/* The text that "perf script" prints, as the converters that were written for it expect it. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "export/export.h"
#include "export/file_text.h"

static void replace_spaces(char *text)
{
	for (char *at = text; (at = strchr(at, ' '));)
		*at = '_';
}

/* Readers find the pid by the first number after a space, and take "#" for a comment. */
static char *comm_text(const char *comm)
{
	AUTO_FREE char *text = text_safe(*comm ? comm : "[unnamed]");

	for (char *at = text; *at; at++)
		if (*at == ' ' && (at == text || !at[1] || isdigit((unsigned char)at[1])))
			*at = '_';
	if (*text == '#')
		*text = '_';
	/* They also need two characters. */
	return text[1] ? TAKE(text) : xasprintf("%s_", text);
}

static char *path_text(const struct profile_file *file)
{
	char *text = file_text(file->kind == OBJECT_KERNEL ? "[kernel.kallsyms]" : file->path);

	replace_spaces(text);
	return text;
}

/* A line for each place, from the innermost. */
static char *frame_text(const struct profile *profile, const struct profile_frame *frame)
{
	AUTO_FREE char *file = path_text(&profile->files.items[frame->file]);
	uint64_t offset = frame->address - frame->function_start;
	VECTOR(char) text = {};

	/* The start of unnamed kernel code from perf.data is an offset, and no address. */
	if (offset > INT32_MAX)
		offset = 0;
	for (uint32_t i = frame->place_count; i--;) {
		uint32_t function = profile->places.items[frame->first_place + i].function;
		AUTO_FREE char *name = text_safe(profile->functions.items[function].name);
		AUTO_FREE char *line = NULL;

		/* Readers drop a name that starts with a bracket, such as a C++ namespace's. */
		line = xasprintf("\t%16" PRIx64 " %s%s+0x%" PRIx64 " (%s)\n", frame->address,
				 *name == '(' ? "_" : "", name, offset, i ? "inlined" : file);
		memcpy(vector_extend(&text, strlen(line)), line, strlen(line));
	}
	vector_add(&text);
	return text.items;
}

static void put_header(FILE *file, const struct selection *selection,
		       const struct profile_sample *sample, const char *comm, const char *event)
{
	const struct profile *profile = selection->profile;
	const struct profile_thread *thread = &profile->threads.items[sample->thread];
	/* Times are on the first run's own clock, which is what other traces of it have. */
	const struct sink_run *first = &profile->runs.items->facts;
	uint64_t time = sample->time - first->wall_time + first->start_time;

	if (profile->runs.count > 1)
		time = sample->time;
	fprintf(file, "%s %d/%d [%03" PRIu32 "] %llu.%06llu: %10" PRIu64 " %s:\n", comm,
		(int)thread->process.number, (int)thread->task.number, sample->cpu,
		time / NS_PER_SECOND, time % NS_PER_SECOND / 1000, sample->weight, event);
}

static void free_texts(char **texts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(texts[i]);
	free(texts);
}

void export_perf_script(FILE *file, const struct selection *selection)
{
	const struct profile *profile = selection->profile;
	char **frames = xcalloc(profile->frames.count, sizeof(*frames));
	char **comms = xcalloc(profile->threads.count, sizeof(*comms));
	char **events = xcalloc(profile->events.count, sizeof(*events));
	const struct profile_site *sites = profile->sites.items;

	for (size_t i = 0; i < profile->threads.count; i++)
		comms[i] = comm_text(profile->threads.items[i].comm);
	for (size_t i = 0; i < profile->events.count; i++) {
		events[i] = text_safe(profile->events.items[i].setup.name);
		replace_spaces(events[i]);
	}
	vector_for_each(pick, &selection->picks) {
		const struct profile_sample *sample = &profile->samples.items[*pick];

		put_header(file, selection, sample, comms[sample->thread], events[sample->event]);
		for (uint32_t site = sample->site; site; site = sites[site].caller) {
			uint32_t frame = sites[site].frame;

			if (!frames[frame])
				frames[frame] = frame_text(profile, &profile->frames.items[frame]);
			fputs_unlocked(frames[frame], file);
		}
		fputc_unlocked('\n', file);
	}
	free_texts(frames, profile->frames.count);
	free_texts(comms, profile->threads.count);
	free_texts(events, profile->events.count);
}
