/* SPDX-License-Identifier: GPL-2.0-only */
/* What differs between the unwinders of x86. */
#ifndef KS_STACK_FRAMELESS_X86_H
#define KS_STACK_FRAMELESS_X86_H

#include <asm/unwind.h>

/*
 * Frame pointers lead past the caller of a function that has no frame at the moment. Returns that
 * return address, or 0. @regs are that function's, and @state is one step on from them.
 */
unsigned long ks_caller_of_frameless(struct unwind_state *state, const struct pt_regs *regs,
				     bool at_entry);

/* ORC skips none. */
static __always_inline unsigned long ks_skipped_caller(struct unwind_state *state,
						       const struct pt_regs *regs, bool at_entry)
{
	if (!IS_ENABLED(CONFIG_UNWINDER_FRAME_POINTER))
		return 0;
	return ks_caller_of_frameless(state, regs, at_entry);
}

#endif
