/* SPDX-License-Identifier: GPL-2.0-only */
/* Hands a frame from the native walk to a runtime's step, and takes its caller back. */
#ifndef KS_STACK_RUNTIME_CURSOR_H
#define KS_STACK_RUNTIME_CURSOR_H

#include <ksonde/unwind_step.h>

#include "stack/runtime/state.h"

/* The caller reads the frame pointer. */
static __always_inline struct ks_bare_frame ks_bare_frame_at(const struct ksonde_cursor *cursor)
{
	bool is_interrupted = !(cursor->registers_place & 1);

	return (struct ks_bare_frame){
		.pc = cursor->pc + !is_interrupted,
		.sp = cursor->sp,
		.fp_place = cursor->fp_place,
		.is_interrupted = is_interrupted,
		.has_registers = cursor->registers_place == KSONDE_PLACE_TOP,
	};
}

static __always_inline void ks_cursor_take(struct ksonde_cursor *cursor,
					   const struct ks_bare_frame *caller)
{
	cursor->pc = (caller->pc & cursor->code_mask) - 1;
	cursor->sp = caller->sp;
	cursor->fp_place = caller->fp_place;
	cursor->aux_place = KSONDE_PLACE_NOWHERE;
	cursor->registers_place = KSONDE_PLACE_NOWHERE;
}

#endif
