// SPDX-License-Identifier: GPL-2.0-only
/* Names V8's functions, and turns a position in a script into a line. */
#include "stack/runtime/v8.h"

#define FIRST_NON_STRING_TYPE 128
#define STRING_FORM 7
#define STRING_ONE_BYTE 8
#define STRING_UNCACHED 16
#define STRING_LENGTH 12
#define MAX_STRING_HOPS 4

enum string_form {
	SEQUENTIAL,
	JOINED,
	EXTERNAL,
	SLICED,
	THIN = 5
};

#define SCRIPT_LINE_OFFSET 24
#define SCRIPT_ID 64
#define MAX_INLINE_LOCALS 74
#define MAX_ARRAY_BYTES 65536

/* Lines are counted in chunks, and the count before each is remembered. */
#define CHUNK 1024
#define CHUNKS_IN_A_LEAP 32
#define MAX_POSITION (1 << 26)

struct string {
	u64 address; /* 0 if it is no string in one piece */
	u32 length;
	u32 width;
};

u32 ks_v8_type(struct ks_walk *walk, u64 value)
{
	u64 map = ks_v8_field(walk, value, 0);

	return map & 1 ? (u16)ks_read_part(walk, map - 1 + walk->runtime->v8.map_type) : U32_MAX;
}

struct ks_stream ks_v8_bytes(struct ks_walk *walk, u64 array)
{
	const struct ksonde_v8 *v8 = &walk->runtime->v8;
	u64 start = array - 1 + V8_ARRAY_DATA;
	u32 size = 0;

	if (ks_v8_type(walk, array) == v8->bytes_type)
		size = ks_v8_number(ks_v8_field(walk, array, V8_ARRAY_LENGTH));
	return (struct ks_stream){ start, start + (size <= MAX_ARRAY_BYTES ? size : 0) };
}

static struct string find_string(struct ks_walk *walk, u64 value)
{
	u32 hops, length = 0, skipped = 0;

	for (hops = 0; hops < MAX_STRING_HOPS; hops++) {
		u32 type = ks_v8_type(walk, value), width = type & STRING_ONE_BYTE ? 1 : 2;
		u32 own_length;

		if (type >= FIRST_NON_STRING_TYPE)
			break;
		own_length = ks_read_part(walk, value - 1 + STRING_LENGTH);
		length = hops ? length : own_length;
		/* Of a joined string, the first part is all once it has been flattened. */
		if (own_length < (u64)skipped + length)
			break;
		if ((type & STRING_FORM) == SEQUENTIAL)
			return (struct string){ value - 1 + 16 + (u64)skipped * width, length,
						width };
		if ((type & STRING_FORM) == EXTERNAL) {
			u64 data = type & STRING_UNCACHED ? 0 : ks_v8_field(walk, value, 24);

			return (struct string){ data ? data + (u64)skipped * width : 0, length,
						width };
		}
		if ((type & STRING_FORM) == SLICED)
			skipped += ks_v8_number(ks_v8_field(walk, value, 24));
		value = ks_v8_field(walk, value, 16);
	}
	return (struct string){};
}

static bool add_string(struct ks_walk *walk, enum ksonde_text_role role, u64 value)
{
	struct string string = find_string(walk, value);

	if (!string.address || !string.length)
		return false;
	ks_place_add(walk, role, string.width == 1 ? KSONDE_LATIN_1 : KSONDE_UTF_16, string.address,
		     (u64)string.length * string.width);
	return true;
}

/* After a scope's locals come the function's name, a number, and the name that V8 inferred. */
static void add_name(struct ks_walk *walk, u64 name)
{
	const struct ksonde_v8 *v8 = &walk->runtime->v8;
	u32 locals, offset;

	if (ks_v8_type(walk, name) != v8->scope_type) {
		add_string(walk, KSONDE_TEXT_NAME, name);
		return;
	}
	locals = ks_v8_number(ks_v8_field(walk, name, v8->scope_locals));
	offset = v8->scope_names +
		 (locals + (locals > MAX_INLINE_LOCALS ? 1 : locals)) * sizeof(u64);
	if (!add_string(walk, KSONDE_TEXT_NAME, ks_v8_field(walk, name, offset)))
		add_string(walk, KSONDE_TEXT_NAME,
			   ks_v8_field(walk, name, offset + 2 * sizeof(u64)));
}

static __always_inline u32 count_zero_lanes(u64 word, u64 ones, u32 bits)
{
	u64 low = (ones << (bits - 1)) - ones;
	u64 zeros = ~(((word & low) + low) | word | low) >> (bits - 1);

	return zeros * ones >> (64 - bits);
}

static noinline u32 count_newlines(struct ks_walk *walk, struct string text, u32 from, u32 to)
{
	u64 ones = text.width == 1 ? 0x0101010101010101 : 0x0001000100010001;
	u64 at = text.address + (u64)from * text.width;
	u32 left = (to - from) * text.width, count = 0, faults = walk->faults;

	walk->budget -= left / 16;
	if (!ks_open_user_memory())
		return 0;
	while (left && walk->faults == faults) {
		u32 size = min_t(u32, left, sizeof(u64));
		u64 word = size < sizeof(u64) ? ks_peek_tail(walk, at, size) : ks_peek(walk, at);

		count += count_zero_lanes(word ^ ones * '\n', ones, text.width * 8);
		at += size;
		left -= size;
	}
	ks_close_user_memory();
	return count;
}

/* V8 lists a script's lines only when it needs them. A long script takes several samples to count. */
static u32 find_line(struct ks_walk *walk, u64 script, u32 position)
{
	struct string text =
		find_string(walk, ks_v8_field(walk, script, walk->runtime->v8.script_source));
	u64 key = ks_mix(ks_mix(walk->lasting_seed + script, ks_v8_field(walk, script, SCRIPT_ID)),
			 text.length);
	u32 chunk = position / CHUNK, faults = walk->faults, line = 0;

	if (!text.address || position > text.length || position > MAX_POSITION)
		return 0;
	for (; chunk && !(line = ks_memo_get(walk, ks_mix(key, chunk))); walk->budget--)
		chunk -= chunk % CHUNKS_IN_A_LEAP ? 1 : CHUNKS_IN_A_LEAP;
	for (line += !chunk; chunk < position / CHUNK; chunk++) {
		if (walk->budget < KS_BUDGET / 2) {
			walk->is_provisional = true;
			return 0;
		}
		line += count_newlines(walk, text, chunk * CHUNK, (chunk + 1) * CHUNK);
		if (walk->faults != faults)
			return 0;
		ks_memo_set(walk, ks_mix(key, chunk + 1), line);
	}
	line += count_newlines(walk, text, chunk * CHUNK, position);
	line += ks_v8_number(ks_v8_field(walk, script, SCRIPT_LINE_OFFSET));
	return walk->faults == faults ? max_t(s32, line, 0) : 0;
}

/* A script's id is never used again, and a function has a number in it after its flags. */
u64 ks_v8_function_key(struct ks_walk *walk, u64 shared)
{
	const struct ksonde_v8 *v8 = &walk->runtime->v8;
	u64 script = ks_v8_field(walk, shared, v8->shared_script);
	u64 key = ks_mix(walk->seed + shared, ks_v8_field(walk, shared, v8->shared_flags) >> 32);

	return ks_mix(key + script, ks_v8_field(walk, script, SCRIPT_ID));
}

void ks_v8_add_function(struct ks_walk *walk, u64 shared, s32 position)
{
	const struct ksonde_v8 *v8 = &walk->runtime->v8;
	u64 script = ks_v8_field(walk, shared, v8->shared_script);
	bool has_script = ks_v8_type(walk, script) == v8->script_type;
	u32 line = has_script && position >= 0 ? find_line(walk, script, position) : 0;

	ks_place_begin(walk);
	walk->lacks_text = ks_v8_type(walk, shared) != v8->shared_type;
	add_name(walk, ks_v8_field(walk, shared, v8->shared_name));
	if (has_script)
		add_string(walk, KSONDE_TEXT_FILE, ks_v8_field(walk, script, v8->script_name));
	ks_add_frame(walk, ks_place_end(walk, line));
}
