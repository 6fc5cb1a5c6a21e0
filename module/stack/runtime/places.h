/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Turns a function's names and a line into a frame. The frame is a hash of those very bytes, so
 * an object that is freed and made anew cannot lend its name to another. The bytes are copied to
 * the tool the first time, so that the names outlive the process.
 */
#ifndef KS_STACK_RUNTIME_PLACES_H
#define KS_STACK_RUNTIME_PLACES_H

#include "stack/runtime/memory.h"

/* 0 if @key is not known. */
static __always_inline u64 ks_memo_get(const struct ks_walk *walk, u64 key)
{
	const struct ks_memo_entry *entry = &walk->memo[key >> (64 - KS_MEMO_BITS)];
	u64 value = READ_ONCE(entry->value);

	return (READ_ONCE(entry->check) ^ value) == key ? value : 0;
}

static __always_inline void ks_memo_set(struct ks_walk *walk, u64 key, u64 value)
{
	struct ks_memo_entry *entry = &walk->memo[key >> (64 - KS_MEMO_BITS)];

	WRITE_ONCE(entry->value, value);
	WRITE_ONCE(entry->check, key ^ value);
}

/* Marks a remembered frame that another follows. */
#define KS_MORE_FRAMES BIT_ULL(63)

/* Adds the frames that were remembered under @key. If it cannot, it begins to gather them. */
static __always_inline bool ks_recall_frames(struct ks_walk *walk, u64 key)
{
	u64 *first = walk->frame;
	u64 frame;

	while ((frame = ks_memo_get(walk, key))) {
		ks_add_frame(walk, frame & ~KS_MORE_FRAMES);
		if (likely(!(frame & KS_MORE_FRAMES)) || walk->overflowed)
			return true;
		key = ks_mix(key, 0);
	}
	walk->frame = first;
	walk->is_provisional = false;
	return false;
}

/* Remembers the frames from @first on, unless they are provisional. @key starts from the seed. */
void ks_remember_frames(struct ks_walk *walk, u64 key, const u64 *first);

void ks_place_begin(struct ks_walk *walk);
/* Of a long text, a file keeps its end and a name its start. */
void ks_place_add(struct ks_walk *walk, enum ksonde_text_role role, enum ksonde_encoding encoding,
		  u64 address, u64 size);
void ks_place_add_string(struct ks_walk *walk, enum ksonde_text_role role, u64 address);
/* For a text in a mapped file or shared memory. If its page is absent, the tool will read it. */
void ks_place_add_mapped(struct ks_walk *walk, enum ksonde_text_role role,
			 struct ksonde_absent_text where);
/* The frame, which has no name if a text could not be read or sent. */
u64 ks_place_end(struct ks_walk *walk, u32 line);
u64 ks_unnamed_frame(struct ks_walk *walk);

#endif
