// SPDX-License-Identifier: GPL-2.0-only
/* PHP 8, without thread safety. */
#include "stack/runtime/places.h"

#define INTERNAL_FUNCTION 1
#define CALLED_FROM_C (1 << 17)
#define GENERATOR (1 << 24)
/* The VM keeps the current opline in r15 or x28, and saves it only before a call. */
#define OPLINE_REGISTER (KS_IS_X86 ? 15 : 28)

/* Under opcache the strings lie in shared memory, whose pages a worker maps only as it needs them. */
static void add_string(struct ks_walk *walk, enum ksonde_text_role role, u64 string)
{
	const struct ksonde_php *php = &walk->runtime->php;

	if (string)
		ks_place_add_mapped(walk, role,
				    (struct ksonde_absent_text){ string, php->string_length,
								 sizeof(u64), php->string_data });
}

static u32 find_line(struct ks_walk *walk, u64 frame, u64 function, bool is_top)
{
	const struct ksonde_php *php = &walk->runtime->php;
	u64 count = (u32)ks_read_part(walk, function + php->function_op_count);
	u64 first = ks_read(walk, function + php->function_ops), size = count * php->op_size;
	u64 opline = is_top ? ks_walk_register(walk, OPLINE_REGISTER) : 0;

	if (opline - first >= size || (opline - first) % php->op_size)
		opline = ks_read(walk, frame + php->frame_opline);
	/* A new frame has whatever its memory held. */
	return opline - first < size ? (u32)ks_read_part(walk, opline + php->op_line) : 0;
}

/* Returns whether it is a function in PHP. */
static bool add_frame(struct ks_walk *walk, u64 frame, u64 function, bool is_top)
{
	const struct ksonde_php *php = &walk->runtime->php;
	u32 faults = walk->faults;
	bool is_internal = (u8)ks_read(walk, function) == INTERNAL_FUNCTION;
	u64 name = ks_read(walk, function + php->function_name);
	u64 scope = name ? ks_read(walk, function + php->function_scope) : 0;
	u64 file = is_internal ? 0 : ks_read(walk, function + php->function_file);
	u64 class_name = scope ? ks_read(walk, scope + php->class_name) : 0;

	/* Such a frame is the bottom of a fiber. */
	if (is_internal && !name)
		return false;
	ks_place_begin(walk);
	walk->lacks_text = walk->faults != faults;
	add_string(walk, KSONDE_TEXT_SCOPE, class_name);
	add_string(walk, KSONDE_TEXT_NAME, name);
	add_string(walk, KSONDE_TEXT_FILE, file);
	ks_add_frame(walk,
		     ks_place_end(walk,
				  is_internal ? 0 : find_line(walk, frame, function, is_top)));
	return !is_internal;
}

static enum ksonde_stack_end list(struct ks_walk *walk)
{
	const struct ksonde_php *php = &walk->runtime->php;
	u64 frame = ks_read(walk, ks_find_root(walk));
	bool is_top = true;

	while (frame && !ks_walk_is_spent(walk, 0)) {
		u32 faults = walk->faults;
		u64 function = ks_read(walk, frame + php->frame_function);
		u64 flags = ks_read_part(walk, frame + php->frame_flags);
		u64 previous = ks_read(walk, frame + php->frame_previous);

		if (walk->faults != faults)
			break;
		/* A frame without a function stands for the generators that delegate to this one. */
		if (function && add_frame(walk, frame, function, is_top) && flags & CALLED_FROM_C)
			ks_end_run(walk, 0);
		/* A generator becomes the current frame before it is linked to its caller. */
		if (is_top && !previous && flags & GENERATOR)
			break;
		is_top = false;
		frame = previous;
	}
	return frame ? KSONDE_END_RUNTIME : KSONDE_END_COMPLETE;
}

const struct ks_runtime_type ks_php = { list };
