// SPDX-License-Identifier: GPL-2.0-only
#include "stack/runtime/places.h"

#define MAX_STRING 4096
#define LOW_BITS 0x0101010101010101ULL

_Static_assert(sizeof(struct ksonde_place_record) +
			       3 * (sizeof(struct ksonde_text) + KSONDE_MAX_TEXT) <=
		       KSONDE_MAX_PLACE_RECORD,
	       "three texts fit");

void ks_remember_frames(struct ks_walk *walk, u64 key, const u64 *first)
{
	if (walk->is_provisional || walk->overflowed || walk->budget < 0)
		return;
	for (; first != walk->frame; first++) {
		ks_memo_set(walk, key, *first | (first + 1 != walk->frame ? KS_MORE_FRAMES : 0));
		key = ks_mix(key, 0);
	}
}

void ks_place_begin(struct ks_walk *walk)
{
	walk->place.header = (struct ksonde_record){ sizeof(walk->place), KSONDE_RECORD_PLACE };
	walk->lacks_text = false;
}

/* Where the bytes of the next text go; NULL if there is no room for a long one. */
static u64 *next_bytes(struct ks_walk *walk)
{
	u32 start = walk->place.header.size + sizeof(struct ksonde_text);

	return start + KSONDE_MAX_TEXT <= sizeof(walk->place_words) ?
		       walk->place_words + start / sizeof(u64) :
		       NULL;
}

static void close_text(struct ks_walk *walk, u64 *bytes, struct ksonde_text text)
{
	*(struct ksonde_text *)(bytes - 1) = text;
	walk->place.header.size += sizeof(text) + (text.size + 7) / 8 * 8;
}

static bool copy_text(struct ks_walk *walk, enum ksonde_text_role role,
		      enum ksonde_encoding encoding, u64 address, u64 size)
{
	u32 kept = min_t(u64, size, KSONDE_MAX_TEXT);
	u64 *bytes = next_bytes(walk);

	if (role == KSONDE_TEXT_FILE)
		address += size - kept;
	if (!bytes || !ks_read_bytes(walk, bytes, address, kept))
		return false;
	close_text(walk, bytes, (struct ksonde_text){ kept, role, encoding });
	return true;
}

void ks_place_add(struct ks_walk *walk, enum ksonde_text_role role, enum ksonde_encoding encoding,
		  u64 address, u64 size)
{
	walk->lacks_text |= !copy_text(walk, role, encoding, address, size);
}

/* A fault ends the string, so the caller has to look at the walk's count of them. */
static u32 string_size(struct ks_walk *walk, u64 address)
{
	u64 at = address & ~7ULL;
	u64 word = ks_read(walk, at) | (BIT_ULL(address % 8 * 8) - 1);
	u64 zeros;

	while (!(zeros = (word - LOW_BITS) & ~word & LOW_BITS << 7) &&
	       at + 8 - address < MAX_STRING) {
		at += sizeof(word);
		word = ks_read(walk, at);
	}
	return at + (zeros ? __builtin_ctzll(zeros) / 8 : 0) - address;
}

static bool copy_measured(struct ks_walk *walk, enum ksonde_text_role role,
			  struct ksonde_absent_text where)
{
	u64 address = where.object + where.bytes_offset, size;
	u32 faults = walk->faults;

	if (where.length_size)
		size = ks_read_part(walk, where.object + where.length_offset) &
		       U64_MAX >> (64 - 8 * where.length_size);
	else
		size = string_size(walk, address);
	return walk->faults == faults && copy_text(walk, role, KSONDE_BYTES, address, size);
}

void ks_place_add_string(struct ks_walk *walk, enum ksonde_text_role role, u64 address)
{
	walk->lacks_text |= !copy_measured(walk, role, (struct ksonde_absent_text){ address });
}

void ks_place_add_mapped(struct ks_walk *walk, enum ksonde_text_role role,
			 struct ksonde_absent_text where)
{
	u64 *bytes = next_bytes(walk);

	if (copy_measured(walk, role, where))
		return;
	if (!bytes || where.object < KS_LEAST_PAGE || walk->budget < 0) {
		walk->lacks_text = true;
		return;
	}
	*(struct ksonde_absent_text *)bytes = where;
	close_text(walk, bytes, (struct ksonde_text){ sizeof(where), role, KSONDE_ABSENT });
}

u64 ks_unnamed_frame(struct ks_walk *walk)
{
	walk->is_provisional = true;
	return ksonde_unnamed_frame(walk->runtime->language);
}

u64 ks_place_end(struct ks_walk *walk, u32 line)
{
	const u64 *word = walk->place_words + sizeof(walk->place) / sizeof(u64);
	const u64 *end = walk->place_words + walk->place.header.size / sizeof(u64);
	u64 hash = ks_mix(walk->lasting_seed, line), frame, key;

	if (walk->lacks_text || walk->budget < 0)
		return ks_unnamed_frame(walk);
	while (word != end)
		hash = ks_mix(hash, *word++);
	frame = ksonde_unnamed_frame(walk->runtime->language) |
		(hash >> (64 - KSONDE_FRAME_LANGUAGE_SHIFT) ?: 1);
	key = ks_mix(walk->seed, frame);
	if (ks_memo_get(walk, key))
		return frame;

	walk->place.frame = frame;
	walk->place.space = walk->space;
	walk->place.epoch = walk->epoch;
	walk->place.line = line;
	walk->budget -= 16 + walk->place.header.size / 16;
	if (!ks_walk_send_place(walk))
		return ks_unnamed_frame(walk);
	ks_memo_set(walk, key, true);
	return frame;
}
