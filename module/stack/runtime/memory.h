/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reads a runtime's structures, which may hold anything. What cannot be read is 0, and counts in
 * the walk's faults. All work is charged to the walk's budget.
 */
#ifndef KS_STACK_RUNTIME_MEMORY_H
#define KS_STACK_RUNTIME_MEMORY_H

#include "stack/runtime/state.h"

#define KS_FAULT_COST 64
#define KS_LEAST_PAGE 4096

/* The functions that peek are for use while user memory is open. They charge only for faults. */
static __always_inline u64 ks_peek(struct ks_walk *walk, u64 address)
{
	u64 value;

	if (likely(ks_user_word(address, walk->address_limit, &value)))
		return value;
	walk->faults++;
	walk->budget -= KS_FAULT_COST;
	return 0;
}

/* For a member that is shorter than a word, and so may end its page. The caller cuts it to size. */
static __always_inline u64 ks_peek_part(struct ks_walk *walk, u64 address)
{
	return ks_peek(walk, address & ~7ULL) >> address % 8 * 8;
}

/* From 1 to 7 bytes, with no look at a page that holds none of them. */
static __always_inline u64 ks_peek_tail(struct ks_walk *walk, u64 address, u32 size)
{
	u32 spare = 64 - size * 8;

	if (address % KS_LEAST_PAGE > KS_LEAST_PAGE - sizeof(u64))
		return ks_peek(walk, address + size - sizeof(u64)) >> spare;
	return ks_peek(walk, address) << spare >> spare;
}

/* Folding the product lets each bit of @word reach all of the result. */
static __always_inline u64 ks_mix(u64 hash, u64 word)
{
	unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15ULL;

	return (u64)product ^ (u64)(product >> 64);
}

/* Mixes in @size bytes, up to the first fault. */
static __always_inline u64 ks_peek_hash(struct ks_walk *walk, u64 hash, u64 address, u32 size)
{
	u64 word, end = address + (size & ~7U);

	walk->budget -= size / 32;
	for (; address != end && ks_user_word(address, walk->address_limit, &word); address += 8)
		hash = ks_mix(hash, word);
	if (unlikely(address != end))
		return ks_peek(walk, address);
	return size % 8 ? ks_mix(hash, ks_peek_tail(walk, address, size % 8)) : hash;
}

u64 ks_read(struct ks_walk *walk, u64 address);

static inline u64 ks_read_part(struct ks_walk *walk, u64 address)
{
	return ks_read(walk, address & ~7ULL) >> address % 8 * 8;
}

/* Pads @to with zeros to a whole word. False after a fault. */
bool ks_read_bytes(struct ks_walk *walk, u64 *to, u64 address, u32 size);

/* The address of the variable that the runtime's root describes; 0 if this thread has none. */
u64 ks_find_root(struct ks_walk *walk);

/* Set @at and @end. Past the end or after a fault, it has failed and gives zeros. */
struct ks_stream {
	u64 at;
	u64 end;
	u64 word;
	u32 buffered;
	bool has_failed;
};

static inline bool ks_stream_has_more(const struct ks_stream *stream)
{
	return stream->at < stream->end && !stream->has_failed;
}

void ks_stream_fill(struct ks_walk *walk, struct ks_stream *stream);

static __always_inline u8 ks_stream_byte(struct ks_walk *walk, struct ks_stream *stream)
{
	u8 byte;

	if (!stream->buffered)
		ks_stream_fill(walk, stream);
	byte = stream->word;
	stream->word >>= 8;
	stream->buffered--;
	stream->at++;
	return byte;
}

/* Moves @frame to the caller whose return address is at @slot, and whose stack pointer is above it. */
int ks_return_through(struct ks_walk *walk, struct ks_bare_frame *frame, u64 slot);
/* Takes the caller's frame pointer from @place. */
void ks_restore_fp(struct ks_walk *walk, struct ks_bare_frame *frame, u64 place);
/* Leaves a frame that begins with the caller's frame pointer and the return address. */
int ks_leave_frame(struct ks_walk *walk, struct ks_bare_frame *frame);

#endif
