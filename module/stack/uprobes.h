/* SPDX-License-Identifier: GPL-2.0-only */
/* What uprobes do to the current task's registers and return addresses. From any context. */
#ifndef KS_STACK_UPROBES_H
#define KS_STACK_UPROBES_H

#include <linux/sched/task_stack.h>
#include <linux/unistd.h>

#include "space/space.h"

/* The one that belongs in the frame below @sp, or 0. */
u64 ks_uretprobe_return_address(u64 sp);
/*
 * For a top frame in the page where uprobes step an instruction and catch a return: moves it to
 * the program's own code, if it can tell where.
 */
void ks_uprobe_true_place(u64 *pc, u64 *sp);
/* Does the work of ks_uprobe_rewind(), for a thread that has met a uprobe. */
bool ks_uprobe_rewind_slowly(struct ks_spaces *spaces);

/*
 * An event in the kernel may find the user's instruction pointer past a breakpoint whose
 * instruction has yet to run. This sets it back, and then returns true, until ks_uprobe_restore().
 */
static __always_inline bool ks_uprobe_rewind(struct ks_spaces *spaces, struct pt_regs *event)
{
#if defined(CONFIG_X86_64) && defined(CONFIG_UPROBES)
	return unlikely(current->utask) && spaces && !user_mode(event) &&
	       ks_uprobe_rewind_slowly(spaces);
#else
	return false;
#endif
}

static __always_inline void ks_uprobe_restore(void)
{
	struct pt_regs *regs = task_pt_regs(current);

	instruction_pointer_set(regs, instruction_pointer(regs) + 1);
}

bool ks_uretprobe_is_half_undone_slowly(const struct ks_mappings *mappings,
					const struct pt_regs *regs);

/* Whether @event has found the caller's instruction pointer with a trampoline's stack pointer. */
static __always_inline bool ks_uretprobe_is_half_undone(const struct ks_mappings *mappings,
							const struct pt_regs *regs,
							struct pt_regs *event)
{
#if defined(CONFIG_X86_64) && defined(CONFIG_UPROBES) && defined(__NR_uretprobe)
	return unlikely(current->utask) && !user_mode(event) && regs->orig_ax == -1UL &&
	       ks_uretprobe_is_half_undone_slowly(mappings, regs);
#else
	return false;
#endif
}

/* The start of the uprobes' page, which stands in for replaced addresses. 0 if the task has met no uprobe. */
u64 ks_uretprobe_trampoline(struct ks_spaces *spaces);

#endif
