// SPDX-License-Identifier: GPL-2.0-only
/* Ruby 3.1 to 3.4. */
#include "stack/runtime/places.h"

#define MAX_STACK_WORDS (1 << 24)
#define MAX_ENVIRONMENT_DEPTH 16

/* The flags of a control frame, which are the first word of its environment. */
#define FRAME_MAGIC 0x7fff0001
#define FRAME_DUMMY 0x79990001
#define FRAME_LOCAL 0x2
#define FRAME_CALLED_FROM_C 0x20
#define FRAME_IN_C 0x80

/* The flags of an object. */
#define TYPE_MASK 0x1f
#define TYPE_STRING 0x05
#define TYPE_ARRAY 0x07
#define MEMO_MASK 0xf01f
#define MEMO_SPECIAL_VARIABLES 0x201a
#define MEMO_METHOD 0x601a
#define STRING_NOT_EMBEDDED (1 << 13)
#define ARRAY_EMBEDDED (1 << 13)

/* The index from an instruction to its line is a bit vector with ranks. */
#define DIRECT_RANKS 54
#define BLOCK_BITS 512
#define BLOCK_SIZE_IN_INDEX 80

/* 0 for nil, a small number and the like. */
static u64 flags_of(struct ks_walk *walk, u64 value)
{
	return value % 8 || value < KS_LEAST_PAGE ? 0 : ks_read(walk, value);
}

static bool add_string(struct ks_walk *walk, enum ksonde_text_role role, u64 string)
{
	u64 flags = flags_of(walk, string);

	if ((flags & TYPE_MASK) != TYPE_STRING)
		return false;
	if (flags & STRING_NOT_EMBEDDED)
		ks_place_add(walk, role, KSONDE_BYTES, ks_read(walk, string + 24),
			     ks_read(walk, string + 16));
	else if (walk->runtime->version == 1)
		ks_place_add(walk, role, KSONDE_BYTES, string + 16, flags >> 14 & 31);
	else
		ks_place_add(walk, role, KSONDE_BYTES, string + 24, ks_read(walk, string + 16));
	return true;
}

/* It is a string, or an array of the path as it was given and the real one. */
static bool add_path(struct ks_walk *walk, u64 path)
{
	u64 flags, items;

	if (add_string(walk, KSONDE_TEXT_FILE, path))
		return true;
	flags = flags_of(walk, path);
	if ((flags & TYPE_MASK) != TYPE_ARRAY)
		return false;
	items = flags & ARRAY_EMBEDDED ? path + 16 : ks_read(walk, path + 32);
	return add_string(walk, KSONDE_TEXT_FILE, ks_read(walk, items + sizeof(u64))) ||
	       add_string(walk, KSONDE_TEXT_FILE, ks_read(walk, items));
}

/* A block has the method of the environment in which it was written. */
static u64 find_method(struct ks_walk *walk, u64 environment)
{
	u32 depth;

	for (depth = 0; depth < MAX_ENVIRONMENT_DEPTH; depth++) {
		u64 memo = ks_read(walk, environment - 2 * sizeof(u64));
		u64 flags = flags_of(walk, memo) & MEMO_MASK;

		if (flags == MEMO_SPECIAL_VARIABLES) {
			memo = ks_read(walk, memo + sizeof(u64));
			flags = flags_of(walk, memo) & MEMO_MASK;
		}
		if (flags == MEMO_METHOD)
			return memo;
		if (ks_read(walk, environment) & FRAME_LOCAL)
			break;
		environment = ks_read(walk, environment - sizeof(u64)) & ~3ULL;
	}
	return 0;
}

static void add_class(struct ks_walk *walk, u64 environment)
{
	const struct ksonde_ruby *ruby = &walk->runtime->ruby;
	u64 singleton = BIT_ULL(walk->runtime->version >= 4 ? 13 : 12);
	u64 method = ruby->class_path ? find_method(walk, environment) : 0;
	u64 owner = method ? ks_read(walk, method + ruby->method_owner) : 0;
	enum ksonde_text_role role = KSONDE_TEXT_SCOPE;
	u64 flags = flags_of(walk, owner);

	if (flags & singleton) {
		owner = ks_read(walk, owner + ruby->class_attached);
		flags = flags_of(walk, owner);
		role = KSONDE_TEXT_OBJECT;
	}
	/* Classes and modules are types 2 and 3. */
	if ((flags & TYPE_MASK) >> 1 == 1)
		add_string(walk, role, ks_read(walk, owner + ruby->class_path));
}

/* How many entries of the line table start at or before @position. */
static u32 rank_of(struct ks_walk *walk, u64 index, u32 position)
{
	u32 bit = (position - DIRECT_RANKS) % BLOCK_BITS, word = bit / 64, rank;
	u64 block;

	if (position < DIRECT_RANKS)
		return ks_read(walk, index + position / 9 * sizeof(u64)) >> position % 9 * 7 & 0x7f;
	block = index + DIRECT_RANKS / 9 * sizeof(u64) +
		(u64)(position - DIRECT_RANKS) / BLOCK_BITS * BLOCK_SIZE_IN_INDEX;
	rank = ks_read(walk, block);
	if (word)
		rank += ks_read(walk, block + sizeof(u64)) >> (word - 1) * 9 & 0x1ff;
	return rank + hweight64(ks_read(walk, block + (2 + word) * sizeof(u64)) << (63 - bit % 64));
}

static u32 find_line(struct ks_walk *walk, u64 body, u64 pc)
{
	const struct ksonde_ruby *ruby = &walk->runtime->ruby;
	u64 next = (pc - ks_read(walk, body + ruby->body_code)) / sizeof(u64);
	u32 count = ks_read_part(walk, body + ruby->body_line_count), rank = 1;

	if (next > (u32)ks_read_part(walk, body + ruby->body_size))
		return 0;
	if (count > 1)
		rank = rank_of(walk, ks_read(walk, body + ruby->body_line_index), next - !!next);
	if (rank - 1 >= count)
		return 0;
	return max_t(s32, 0,
		     ks_read_part(walk, ks_read(walk, body + ruby->body_lines) +
						(u64)(rank - 1) * ruby->line_size));
}

static void add_frame(struct ks_walk *walk, u64 frame, u64 environment)
{
	const struct ksonde_ruby *ruby = &walk->runtime->ruby;
	u64 body = ks_read(walk, ks_read(walk, frame + ruby->frame_iseq) + ruby->iseq_body);

	ks_place_begin(walk);
	add_class(walk, environment);
	if (!add_string(walk, KSONDE_TEXT_NAME, ks_read(walk, body + ruby->body_label)) ||
	    !add_path(walk, ks_read(walk, body + ruby->body_path)))
		walk->lacks_text = true;
	ks_add_frame(walk, ks_place_end(walk, find_line(walk, body,
							ks_read(walk, frame + ruby->frame_pc))));
}

static bool is_context(struct ks_walk *walk, u64 context)
{
	const struct ksonde_ruby *ruby = &walk->runtime->ruby;
	u64 thread = !context || context % 8 ? 0 : ks_read(walk, context + ruby->context_thread);

	if (!thread || thread % 8 || ks_read(walk, thread + ruby->thread_context) != context)
		return false;
	/* A thread passes that test too, where both links are at the same offset. */
	return ks_read(walk, context + ruby->context_stack_size) - 1 < MAX_STACK_WORDS;
}

/* A stripped file does not say which word of its TLS block it is. Its thread points back at it. */
static u64 find_context(struct ks_walk *walk)
{
	u64 block = ks_find_root(walk), key = ks_mix(walk->lasting_seed, walk->bias);
	u64 word = ks_memo_get(walk, key);
	u64 context = block && word ? ks_read(walk, block + (word - 1) * sizeof(u64)) : 0;

	if (is_context(walk, context))
		return context;
	for (word = 0; block && word < walk->runtime->ruby.block_words && walk->budget > 0;
	     word++) {
		context = ks_read(walk, block + word * sizeof(u64));
		if (is_context(walk, context)) {
			ks_memo_set(walk, key, word + 1);
			return context;
		}
	}
	return 0;
}

static enum ksonde_stack_end list(struct ks_walk *walk)
{
	const struct ksonde_ruby *ruby = &walk->runtime->ruby;
	u64 context = find_context(walk);
	u64 stack = ks_read(walk, context + ruby->context_stack);
	u64 words = ks_read(walk, context + ruby->context_stack_size);
	u64 frame = ks_read(walk, context + ruby->context_frame), end = stack + words * sizeof(u64);

	if (!context)
		return KSONDE_END_COMPLETE;
	if (frame < stack)
		return KSONDE_END_RUNTIME;
	for (; frame < end && !ks_walk_is_spent(walk, 0); frame += ruby->frame_size) {
		u64 environment = ks_read(walk, frame + ruby->frame_environment);
		u64 flags = ks_read(walk, environment);

		if (!(flags & 1))
			return KSONDE_END_RUNTIME;
		if (flags & FRAME_IN_C || (flags & FRAME_MAGIC) == FRAME_DUMMY)
			continue;
		add_frame(walk, frame, environment);
		if (flags & FRAME_CALLED_FROM_C)
			ks_end_run(walk, 0);
	}
	return KSONDE_END_COMPLETE;
}

const struct ks_runtime_type ks_ruby = { list };
