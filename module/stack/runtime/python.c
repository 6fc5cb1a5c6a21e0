// SPDX-License-Identifier: GPL-2.0-only
/* CPython 3.9 to 3.14. */
#include "stack/runtime/places.h"

#define FRAME_COST 4
/* On arm64 a pthread_t is a descriptor that lies just below the thread pointer. */
#define MAX_DESCRIPTOR_SIZE 4096
#define OWNED_BY_C_STACK 3
#define STRING_COMPACT 8
#define STRING_ASCII 16
#define MAX_LINE_TABLE 16384
#define LINE_TABLE_HASHED 24
#define CHUNK 128
#define UNSET_FRAME 1

struct string {
	u64 address;
	u64 size;
	u32 width;
};

struct python_frame {
	u64 code;
	u64 previous;
	u64 code_key;
	s32 position; /* in code units; below 0 before the first */
	bool is_boundary;
};

/* What one frame found out, and the next mostly shares. */
struct recent {
	u64 code_type;
	u64 file;
	u64 file_hash;
};

static bool is_this_thread(struct ks_walk *walk, u64 state)
{
	u64 below = walk->thread_pointer - ks_read(walk, state + walk->runtime->python.thread_id);

	return KS_IS_X86 ? !below : below <= MAX_DESCRIPTOR_SIZE;
}

static bool has_cframe(const struct ks_walk *walk)
{
	return walk->runtime->version == 11 || walk->runtime->version == 12;
}

/* The outermost _PyCFrame lies in the thread's state. Another without a frame may hide the rest. */
static u64 frame_of_cframe(struct ks_walk *walk, u64 state, u64 cframe)
{
	u64 frame = ks_read(walk, cframe + walk->runtime->python.cframe_frame);

	return frame || cframe - state < KS_LEAST_PAGE ? frame : UNSET_FRAME;
}

static u64 top_frame(struct ks_walk *walk, u64 state)
{
	const struct ksonde_python *python = &walk->runtime->python;
	u64 frame = is_this_thread(walk, state) ? ks_read(walk, state + python->thread_frame) : 0;

	return frame && has_cframe(walk) ? frame_of_cframe(walk, state, frame) : frame;
}

/* Searching the threads needs no knowledge of the C library. The newest interpreter comes first. */
static u64 find_thread_state(struct ks_walk *walk, u64 interpreter, u64 *frame)
{
	const struct ksonde_python *python = &walk->runtime->python;
	u64 key = ks_mix(ks_mix(walk->lasting_seed, walk->thread_pointer), interpreter);
	u64 state = ks_memo_get(walk, key);
	bool is_newest = true;

	*frame = state ? top_frame(walk, state) : 0;
	/* A state that is remembered may have been freed since. */
	if (*frame && *frame != UNSET_FRAME)
		return state;
	for (; interpreter; interpreter = ks_read(walk, interpreter + python->interpreter_next)) {
		state = ks_read(walk, interpreter + python->interpreter_threads);
		while (state && !(*frame = top_frame(walk, state)))
			state = ks_read(walk, state + python->thread_next);
		if (state && is_newest)
			ks_memo_set(walk, key, state);
		if (state)
			return state;
		is_newest = false;
	}
	return 0;
}

static __always_inline struct string peek_string(struct ks_walk *walk, u64 object)
{
	const struct ksonde_python *python = &walk->runtime->python;
	u64 state = ks_peek(walk, object + python->string_state) >> python->string_kind_shift % 32;
	struct string string = { object + python->string_ascii,
				 ks_peek(walk, object + python->string_length), 1 };

	if (likely(!(~state & (STRING_COMPACT | STRING_ASCII))))
		return string;
	string.address = object + python->string_wide;
	if (!(state & STRING_COMPACT))
		string.address = ks_peek(walk, string.address);
	string.width = state & 7;
	string.size *= string.width;
	return string;
}

static __always_inline u64 peek_string_hash(struct ks_walk *walk, u64 hash, u64 object)
{
	struct string string = peek_string(walk, object);

	return ks_peek_hash(walk, hash + string.size, string.address,
			    min_t(u64, string.size, KS_LEAST_PAGE));
}

static __always_inline s32 peek_position(struct ks_walk *walk, u64 frame, u64 code)
{
	const struct ksonde_python *python = &walk->runtime->python;
	u64 instruction = ks_peek(walk, frame + python->frame_instruction);
	u64 bytecode = code + python->code_bytecode;

	if (walk->runtime->version <= 10)
		return (s32)instruction >> (walk->runtime->version == 9);
	if (unlikely(python->frame_copy)) {
		u64 copy = (u32)ks_peek(walk, frame + python->frame_copy);

		if (copy)
			bytecode = ks_peek(walk, ks_peek(walk, code + python->code_copies) +
							 (copy + 1) * sizeof(u64));
	}
	return (s32)(instruction - bytecode) >> 1;
}

/* A code object's address is soon used again, so the key covers the bytes of its names too. */
static __always_inline u64 peek_key(struct ks_walk *walk, const struct python_frame *frame,
				    struct recent *recent)
{
	const struct ksonde_python *python = &walk->runtime->python;
	u64 file = ks_peek(walk, frame->code + python->code_file);
	u64 lines = ks_peek(walk, frame->code + python->code_lines);
	u64 first_line = ks_peek_part(walk, frame->code + python->code_first_line);
	u64 size = ks_peek(walk, lines + python->bytes_size);
	u64 key = ks_mix(walk->seed + frame->code, first_line << 32 ^ size);

	if (file != recent->file) {
		recent->file = file;
		recent->file_hash = peek_string_hash(walk, walk->seed, file);
	}
	key = peek_string_hash(walk, key ^ recent->file_hash,
			       ks_peek(walk, frame->code + python->code_name));
	return ks_peek_hash(walk, key, lines + python->bytes_data,
			    min_t(u64, size, LINE_TABLE_HASHED));
}

static __always_inline bool peek_is_code(struct ks_walk *walk, u64 code, struct recent *recent)
{
	const struct ksonde_python *python = &walk->runtime->python;
	u64 type = ks_peek(walk, code + python->object_type);

	if (likely(type == recent->code_type))
		return true;
	if (ks_peek(walk, type + python->type_size) != python->code_size)
		return false;
	recent->code_type = type;
	return true;
}

/* False if @address holds no frame. One that only marks a call from C has no code. */
static __always_inline bool peek_frame(struct ks_walk *walk, u64 address,
				       struct python_frame *frame, struct recent *recent)
{
	const struct ksonde_python *python = &walk->runtime->python;
	u32 version = walk->runtime->version;
	u8 entry = version <= 10 ? true : ks_peek_part(walk, address + python->frame_entry);

	frame->previous = ks_peek(walk, address + python->frame_previous);
	frame->is_boundary = version >= 12 ? entry >= OWNED_BY_C_STACK : entry;
	frame->code = 0;
	if (frame->is_boundary && version >= 12)
		return true;
	/* From 3.14 the low bits of a reference are tags. */
	frame->code = ks_peek(walk, address + python->frame_code) & ~7ULL;
	if (!peek_is_code(walk, frame->code, recent))
		return false;
	frame->position = peek_position(walk, address, frame->code);
	frame->code_key = peek_key(walk, frame, recent);
	return true;
}

static u32 signed_varint(struct ks_walk *walk, struct ks_stream *table)
{
	u32 value = 0, shift = 0;
	u8 byte;

	do {
		byte = ks_stream_byte(walk, table);
		value |= (byte & 63U) << shift;
		shift += 6;
	} while (byte & 64 && shift < 32);
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* The entries so far: the bytes of code that they cover, and the sum of their changes of line. */
struct line_mark {
	s32 end;
	s32 lines;
};

/* Each pair is a number of bytes of code, and a change of line. In 3.9 that comes after them. */
static __always_inline void read_pair(struct ks_walk *walk, struct ks_stream *table,
				      struct line_mark *mark, s32 offset)
{
	s8 change;

	mark->end += ks_stream_byte(walk, table);
	change = ks_stream_byte(walk, table);
	if (walk->runtime->version == 9 ? mark->end <= offset : change != S8_MIN)
		mark->lines += change;
}

/* Only an entry's first byte has its top bit set. It holds a form, and the units that it covers. */
static __always_inline void read_entry(struct ks_walk *walk, struct ks_stream *table,
				       struct line_mark *mark)
{
	u8 byte, form;

	do {
		byte = ks_stream_byte(walk, table);
	} while (!(byte & 0x80) && ks_stream_has_more(table));
	if (!(byte & 0x80))
		return;
	form = byte >> 3 & 15;
	if (form == 13 || form == 14)
		mark->lines += signed_varint(walk, table);
	else if (form == 11 || form == 12)
		mark->lines += form - 10;
	mark->end += 2 * ((byte & 7) + 1);
}

/* A long function has many places, so where each chunk of it starts in the table is remembered. */
static u32 find_line(struct ks_walk *walk, const struct python_frame *frame, bool has_key)
{
	const struct ksonde_python *python = &walk->runtime->python;
	u32 faults = walk->faults;
	u64 object = ks_read(walk, frame->code + python->code_lines);
	u64 size = ks_read(walk, object + python->bytes_size), start = object + python->bytes_data;
	s32 offset = 2 * frame->position, chunk = offset & -CHUNK;
	u64 key = ks_mix(frame->code_key, ~(u64)chunk);
	u64 known = has_key ? ks_memo_get(walk, key) : 0;
	struct ks_stream table = { start + (u16)known, start + min_t(u64, size, MAX_LINE_TABLE) };
	struct line_mark mark = { known ? chunk - (u16)(known >> 16) : 0, known >> 32 };

	while (ks_stream_has_more(&table) && mark.end <= offset) {
		if (mark.end <= chunk)
			known = (u64)mark.lines << 32 | (u32)(chunk - mark.end) << 16 |
				(table.at - start);
		if (walk->runtime->version <= 10)
			read_pair(walk, &table, &mark, offset);
		else
			read_entry(walk, &table, &mark);
	}
	if (walk->faults != faults || (mark.end <= offset && size > MAX_LINE_TABLE))
		return 0;
	if (has_key && chunk > 0 && mark.end > offset)
		ks_memo_set(walk, key, known);
	return mark.lines + (u32)ks_read_part(walk, frame->code + python->code_first_line);
}

static void add_string(struct ks_walk *walk, enum ksonde_text_role role, u64 object)
{
	u32 faults = walk->faults;
	struct string string = {};

	if (ks_open_user_memory()) {
		string = peek_string(walk, object);
		ks_close_user_memory();
	}
	walk->lacks_text |= walk->faults != faults || !string.width;
	ks_place_add(walk, role,
		     string.width == 1 ? KSONDE_LATIN_1 :
		     string.width == 2 ? KSONDE_UTF_16 :
					 KSONDE_UTF_32,
		     string.address, string.size);
}

static noinline void name_frame(struct ks_walk *walk, const struct python_frame *frame,
				bool has_key)
{
	const struct ksonde_python *python = &walk->runtime->python;
	u64 name = ks_read(walk, frame->code + python->code_name);
	u64 file = ks_read(walk, frame->code + python->code_file);

	/* From 3.13, a frame of this kind waits under each inlined __init__. No traceback shows it. */
	if (name == file && name && walk->runtime->version >= 13)
		return;
	ks_place_begin(walk);
	add_string(walk, KSONDE_TEXT_NAME, name);
	add_string(walk, KSONDE_TEXT_FILE, file);
	ks_add_frame(walk, ks_place_end(walk, find_line(walk, frame, has_key)));
}

static __always_inline void add_frame(struct ks_walk *walk, const struct python_frame *frame,
				      bool has_key)
{
	u64 key = ks_mix(frame->code_key, (u32)frame->position), *first = walk->frame;

	if (likely(has_key) && ks_recall_frames(walk, key))
		return;
	name_frame(walk, frame, has_key);
	if (has_key)
		ks_remember_frames(walk, key, first);
}

/* In 3.11 the loop links its _PyCFrame before it gives that a frame. */
static bool is_cframe_ready(struct ks_walk *walk, u64 cframe, u64 outer_frame)
{
	const struct ksonde_python *python = &walk->runtime->python;
	u64 outer = ks_read(walk, cframe + python->cframe_previous);

	return !outer || ks_read(walk, outer + python->cframe_frame) == outer_frame;
}

static enum ksonde_stack_end list(struct ks_walk *walk)
{
	const struct ksonde_python *python = &walk->runtime->python;
	struct recent recent = { U64_MAX };
	u64 *const first = walk->frame;
	u64 interpreter = ks_read(walk, ks_find_root(walk));
	u32 first_faults = walk->faults;
	u64 address, state = find_thread_state(walk, interpreter, &address);
	u64 cframe = state && has_cframe(walk) ? ks_read(walk, state + python->thread_frame) : 0;
	bool may_be_stale = cframe;

	if (!state && walk->faults != first_faults)
		return KSONDE_END_RUNTIME;
	while (address && !ks_walk_is_spent(walk, FRAME_COST) && ks_open_user_memory()) {
		struct python_frame frame;
		u32 faults = walk->faults;
		bool is_frame = address != UNSET_FRAME &&
				peek_frame(walk, address, &frame, &recent);

		ks_close_user_memory();
		if (likely(is_frame) && frame.code)
			add_frame(walk, &frame, walk->faults == faults);
		if (unlikely(walk->faults != faults))
			recent.file = 0;
		if (unlikely(may_be_stale) &&
		    (!is_frame ||
		     (frame.is_boundary ? !is_cframe_ready(walk, cframe, frame.previous) :
					  !frame.previous))) {
			walk->frame = first;
			cframe = ks_read(walk, cframe + python->cframe_previous);
			address = frame_of_cframe(walk, state, cframe);
			may_be_stale = false;
			continue;
		}
		if (!is_frame)
			break;
		if (frame.is_boundary && walk->runtime->version == 11) {
			ks_end_run(walk, cframe);
			cframe = ks_read(walk, cframe + python->cframe_previous);
		} else if (frame.is_boundary) {
			ks_end_run(walk, walk->runtime->version >= 12 ? address : 0);
		}
		may_be_stale &= !frame.is_boundary;
		address = frame.previous;
	}
	return address ? KSONDE_END_RUNTIME : KSONDE_END_COMPLETE;
}

/* Under -X perf, each call of the loop goes through a copy of one tiny function with no unwind rule. */
static int step_through_trampoline(struct ks_walk *walk, struct ks_bare_frame *frame)
{
	/* The call and what follows it: "call *%rcx; add $8,%rsp; ret", or with "pop %rbp". */
	const u64 x86_plain = 0xc308c48348d1ff, x86_framed = 0xc35dd1ff;
	/* "blr x3; ldp x29, x30, [sp], #16" */
	const u64 arm64_framed = 0xa8c17bfdd63f0060;
	u64 code;

	if (frame->is_interrupted || walk->runtime->version < 12 ||
	    ks_walk_code_at(walk, frame->pc) != KS_GENERATED_CODE)
		return KS_FOREIGN;
	code = ks_read(walk, frame->pc - (KS_IS_X86 ? 2 : 4));
	if (KS_IS_X86 ? (u32)code == x86_framed : code == arm64_framed)
		ks_restore_fp(walk, frame, frame->sp);
	else if (!KS_IS_X86 || code << 8 >> 8 != x86_plain)
		return KS_FOREIGN;
	return ks_return_through(walk, frame, frame->sp + sizeof(u64));
}

const struct ks_runtime_type ks_python = { list, step_through_trampoline };
