// SPDX-License-Identifier: GPL-2.0-only
#include "stack/runtime/memory.h"

/* Decoding a word's bytes takes longer than reading it. */
#define STREAM_WORD_COST 3

/* glibc on x86-64 keeps the first keys in the thread's descriptor, each after a sequence number. */
#define FIRST_KEYS 32
#define FIRST_KEY_OFFSET 0x318

u64 ks_read(struct ks_walk *walk, u64 address)
{
	u64 value;

	/* A null pointer is common, and a real fault is slow. */
	if (unlikely(--walk->budget < 0 || address < KS_LEAST_PAGE || !ks_open_user_memory())) {
		walk->faults++;
		return 0;
	}
	value = ks_peek(walk, address);
	ks_close_user_memory();
	return value;
}

bool ks_read_bytes(struct ks_walk *walk, u64 *to, u64 address, u32 size)
{
	u32 faults = walk->faults;

	walk->budget -= 1 + size / 16;
	if (walk->budget < 0 || !ks_open_user_memory())
		return false;
	for (; size >= sizeof(*to) && walk->faults == faults; size -= sizeof(*to)) {
		*to++ = ks_peek(walk, address);
		address += sizeof(*to);
	}
	if (size && walk->faults == faults)
		*to = ks_peek_tail(walk, address, size);
	ks_close_user_memory();
	return walk->faults == faults;
}

static u64 module_block(struct ks_walk *walk, u64 number, u32 entry_size)
{
	u64 vector = ks_read(walk, walk->thread_pointer + (KS_IS_X86 ? sizeof(u64) : 0));
	u64 block = ks_read(walk, vector + number * entry_size);

	/* glibc marks a block that the thread has not used yet by -1. */
	return block + 1 ? block : 0;
}

u64 ks_find_root(struct ks_walk *walk)
{
	const struct ksonde_root *root = &walk->runtime->root;
	u64 base = walk->bias + root->address;
	u32 key;

	switch (root->route) {
	case KSONDE_ROUTE_IMPORTED:
		base = ks_read(walk, base);
		break;
	case KSONDE_ROUTE_FIXED:
		base = walk->thread_pointer;
		break;
	case KSONDE_ROUTE_SLOT:
		base = walk->thread_pointer + ks_read(walk, base);
		break;
	case KSONDE_ROUTE_MODULE:
		base = module_block(walk, ks_read(walk, base), 2 * sizeof(u64));
		break;
	case KSONDE_ROUTE_MUSL_MODULE:
		base = module_block(walk, ks_read(walk, base), sizeof(u64));
		break;
	case KSONDE_ROUTE_KEY:
	case KSONDE_ROUTE_IMPORTED_KEY:
		key = ks_read_part(walk,
				   root->route == KSONDE_ROUTE_KEY ? base : ks_read(walk, base));
		base = key < FIRST_KEYS ?
			       walk->thread_pointer + FIRST_KEY_OFFSET + 2 * sizeof(u64) * key :
			       0;
		break;
	default:
		break;
	}
	return base ? base + root->offset : 0;
}

void ks_stream_fill(struct ks_walk *walk, struct ks_stream *stream)
{
	u32 faults = walk->faults;

	stream->word = 0;
	stream->buffered = 1;
	if (!ks_stream_has_more(stream)) {
		stream->has_failed = true;
		return;
	}
	walk->budget -= STREAM_WORD_COST;
	stream->word = ks_read_part(walk, stream->at);
	stream->buffered = min_t(u64, 8 - stream->at % 8, stream->end - stream->at);
	stream->has_failed = walk->faults != faults;
}

int ks_return_through(struct ks_walk *walk, struct ks_bare_frame *frame, u64 slot)
{
	if (slot < frame->sp)
		return KSONDE_END_BAD_FRAME;
	frame->pc = ks_read(walk, slot);
	frame->sp = slot + sizeof(u64);
	frame->is_interrupted = false;
	frame->has_registers = false;
	return frame->pc ? KSONDE_END_NONE : KSONDE_END_RUNTIME;
}

void ks_restore_fp(struct ks_walk *walk, struct ks_bare_frame *frame, u64 place)
{
	frame->fp = ks_read(walk, place);
	frame->fp_place = place;
}

int ks_leave_frame(struct ks_walk *walk, struct ks_bare_frame *frame)
{
	u64 fp = frame->fp;

	if (fp < frame->sp || fp % sizeof(u64))
		return KSONDE_END_RUNTIME;
	ks_restore_fp(walk, frame, fp);
	return ks_return_through(walk, frame, fp + sizeof(u64));
}
