// SPDX-License-Identifier: GPL-2.0-only
#include "resolve/places.h"

#include <ksonde/sample.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "base/cursor.h"

/* Past this, the places that the module has not repeated for two epochs are forgotten. */
#define GENERATION_BYTES (2 << 20)
/* What one process may add to a generation, so that its flood costs no other its names. */
#define MOST_BYTES_OF_A_SPACE (4 << 20)
#define PLACE_OVERHEAD 160

struct texts {
	char *by_role[KSONDE_TEXT_ROLES];
	struct ksonde_absent_text absent[KSONDE_TEXT_ROLES]; /* where there is an object */
};

struct text_inquiry {
	struct inquiry inquiry;
	const struct spaces *spaces;
	struct place *place; /* NULL once that is forgotten */
	enum ksonde_language language;
	uint32_t space;

	/* The inquiry's. */
	pid_t pid;
	struct texts texts;
	bool has_all;
};

static void texts_release(struct texts *texts)
{
	for (size_t role = 0; role < KSONDE_TEXT_ROLES; role++)
		free(TAKE(texts->by_role[role]));
}

static void forget(struct place_generation *generation)
{
	for (const struct idmap_slot *slot = NULL;
	     (slot = idmap_next(&generation->by_frame, slot));) {
		struct place *place = (struct place *)slot->value;

		if (place->inquiry)
			place->inquiry->place = NULL;
		free(place->name.function);
		free(place->name.file);
		free(place);
	}
	idmap_clear(&generation->by_frame);
	idmap_clear(&generation->bytes_by_space);
	generation->bytes = 0;
}

void places_release(struct places *places)
{
	forget(&places->kept.old);
	forget(&places->kept.new);
	forget(&places->surplus.old);
	forget(&places->surplus.new);
}

/* Returns how many bytes it got. A read that crosses into an unmapped page ends there. */
static size_t read_process(pid_t pid, uint64_t address, void *bytes, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct iovec here = { bytes, size }, there = { (void *)address, size };
	ssize_t got = process_vm_readv(pid, &here, 1, &there, 1, 0);

	return MAX(got, 0);
}

static char *read_text(pid_t pid, struct ksonde_absent_text where)
{
	size_t length_size = MIN(where.length_size, sizeof(uint64_t)), size;
	char bytes[KSONDE_MAX_TEXT];
	uint64_t length = 0;

	if (read_process(pid, where.object + where.length_offset, &length, length_size) !=
	    length_size)
		return NULL;
	length = length_size ? MIN(length, sizeof(bytes)) : sizeof(bytes);
	size = read_process(pid, where.object + where.bytes_offset, bytes, length);
	return size == length || memchr(bytes, 0, size) ? xstrndup(bytes, size) : NULL;
}

/* Such a page is a file's or shared, so it holds now what it held at the sample. */
static void ask(struct inquiry *base)
{
	struct text_inquiry *inquiry = container_of(base, struct text_inquiry, inquiry);
	struct texts *texts = &inquiry->texts;

	for (size_t role = 0; role < KSONDE_TEXT_ROLES; role++) {
		if (!texts->absent[role].object || texts->by_role[role])
			continue;
		texts->by_role[role] = read_text(inquiry->pid, texts->absent[role]);
		if (!texts->by_role[role])
			return;
	}
	inquiry->has_all = true;
}

static void take_answer(struct inquiry *base)
{
	struct text_inquiry *inquiry = container_of(base, struct text_inquiry, inquiry);
	const struct space *space = spaces_find(inquiry->spaces, inquiry->space);

	/* After an exec or an exit, the pid may have led to another program. */
	if (inquiry->place && inquiry->has_all && space && !space->ended)
		inquiry->place->name = language_name_of(inquiry->language, inquiry->texts.by_role);
	if (inquiry->place)
		inquiry->place->inquiry = NULL;
	texts_release(&inquiry->texts);
	free(inquiry);
}

static void inquire(struct places *places, struct place *place,
		    const struct ksonde_place_record *record, struct texts *texts)
{
	const struct space *space = spaces_find(places->spaces, record->space);

	if (!space || space->ended || !space->process.pid)
		return;
	place->inquiry = xmalloc(sizeof(*place->inquiry));
	*place->inquiry = (struct text_inquiry){
		{ ask, take_answer },
		places->spaces,
		place,
		ksonde_language_of_frame(record->frame),
		record->space,
		space->process.pid,
		*texts,
	};
	*texts = (struct texts){};
	inquiries_add(places->inquiries, &place->inquiry->inquiry);
}

static bool read_texts(const struct ksonde_place_record *record, struct texts *texts)
{
	struct cursor rest = cursor_over(record + 1, record->header.size - sizeof(*record));

	while (cursor_left(&rest)) {
		const struct ksonde_text *text = cursor_bytes(&rest, sizeof(*text));
		const void *bytes = text ? cursor_bytes(&rest, roundup((uint64_t)text->size, 8)) :
					   NULL;

		if (!bytes || text->size > KSONDE_MAX_TEXT || text->role >= KSONDE_TEXT_ROLES ||
		    texts->by_role[text->role])
			return false;
		if (text->encoding != KSONDE_ABSENT)
			texts->by_role[text->role] =
				language_text(text->encoding, bytes, text->size);
		else if (text->size == sizeof(*texts->absent))
			memcpy(&texts->absent[text->role], bytes, text->size);
	}
	return true;
}

static bool name_place(struct places *places, struct place *place,
		       const struct ksonde_place_record *record)
{
	struct texts texts CLEANUP(texts_release) = {};
	bool is_whole = true;

	if (!read_texts(record, &texts))
		return false;
	for (size_t role = 0; role < KSONDE_TEXT_ROLES; role++)
		is_whole &= !texts.absent[role].object;
	place->line = record->line;
	place->is_stub = texts.by_role[KSONDE_TEXT_STUB] || texts.absent[KSONDE_TEXT_STUB].object;
	if (is_whole)
		place->name =
			language_name_of(ksonde_language_of_frame(record->frame), texts.by_role);
	else
		inquire(places, place, record, &texts);
	return true;
}

static void begin_generation(struct place_table *table)
{
	forget(&table->old);
	table->old = table->new;
	table->new = (struct place_generation){};
}

static struct place_generation *generation_for(struct places *places,
					       const struct ksonde_place_record *record)
{
	if (places->kept.new.bytes > GENERATION_BYTES &&
	    (int32_t)(record->epoch - places->new_since) >= 2)
		begin_generation(&places->kept);
	if (!places->kept.new.bytes)
		places->new_since = record->epoch;
	if (idmap_get(&places->kept.new.bytes_by_space, 0, record->space) < MOST_BYTES_OF_A_SPACE)
		return &places->kept.new;
	if (places->surplus.new.bytes > GENERATION_BYTES)
		begin_generation(&places->surplus);
	return &places->surplus.new;
}

bool places_add(struct places *places, const struct ksonde_place_record *record)
{
	size_t size = record->header.size + PLACE_OVERHEAD;
	struct place_generation *generation;
	struct place *place;

	if (record->header.size < sizeof(*record) ||
	    ksonde_language_of_frame(record->frame) >= KSONDE_LANGUAGES)
		return false;
	generation = generation_for(places, record);
	if (idmap_get(&generation->by_frame, 0, record->frame))
		return true;
	generation->bytes += size;
	idmap_set(&generation->bytes_by_space, 0, record->space,
		  idmap_get(&generation->bytes_by_space, 0, record->space) + size);
	place = xcalloc(1, sizeof(*place));
	idmap_set(&generation->by_frame, 0, record->frame, (uintptr_t)place);
	return name_place(places, place, record);
}

static uint64_t find_in(const struct place_table *table, uint64_t frame)
{
	return idmap_get(&table->new.by_frame, 0, frame) ?:
							   idmap_get(&table->old.by_frame, 0, frame);
}

const struct place *places_find(const struct places *places, uint64_t frame)
{
	return (const struct place *)(find_in(&places->kept, frame) ?:
					      find_in(&places->surplus, frame));
}

bool place_is_awaited(const struct place *place)
{
	return place->inquiry && inquiry_is_awaited(&place->inquiry->inquiry);
}
