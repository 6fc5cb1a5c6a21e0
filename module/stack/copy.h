/* SPDX-License-Identifier: GPL-2.0-only */
/* The fallback: the current task's registers and used stack, as the tail of a sample. */
#ifndef KS_STACK_COPY_H
#define KS_STACK_COPY_H

#include <linux/ptrace.h>

#include "space/space.h"
#include "transport/channel.h"

struct ks_stack_copy {
	struct ks_tail tail;
	struct pt_regs *regs;
	unsigned long start;
	u64 trampoline;
};

/* From any context, after a walk has found the memory to be current's. */
void ks_stack_copy_prepare(struct ks_stack_copy *copy, struct ks_spaces *spaces,
			   struct pt_regs *regs, const struct task_struct *sleeper, u32 most);

#endif
