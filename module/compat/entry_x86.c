// SPDX-License-Identifier: GPL-2.0-only
/*
 * On the way back to user space the saved registers are whole, and on the way in they are left
 * from the entry before. The labels in that code are not exported, so this goes by the values:
 * saved registers will do if all that the CPU has of the user's state agrees with them.
 */
#include "compat/arch.h"

/* What the CPU pushes at an interrupt, and what iret takes. */
struct interrupt_frame {
	unsigned long ip, cs, flags, sp, ss;
};

/* Compares the registers that lie in the first @size bytes of struct pt_regs. */
static bool agree(const struct pt_regs *live, const struct pt_regs *saved, size_t size)
{
	const unsigned long *left = (const void *)live, *right = (const void *)saved;
	size_t i;

	for (i = 0; i < size / sizeof(*left); i++)
		if (left[i] != right[i])
			return false;
	return true;
}

/*
 * The entry stack is one page. An interrupt from user space, and the return from one, have a frame
 * at its top. Only the return from a system call has less on it.
 */
static bool entry_stack_agrees(unsigned long sp, const struct pt_regs *user)
{
	unsigned long top = round_up(sp, PAGE_SIZE);
	struct interrupt_frame frame;

	if (top - sp < sizeof(frame))
		return true;
	/* A program can enter a system call with any stack pointer. */
	return !copy_from_kernel_nofault(&frame, (void *)top - sizeof(frame), sizeof(frame)) &&
	       frame.ip == user->ip && frame.sp == user->sp;
}

bool ks_entry_regs_are_current(const struct pt_regs *interrupted, const struct pt_regs *user)
{
	unsigned long sp = interrupted->sp, depth = sp - (unsigned long)user;

	/* Above the stack pointer they are pushed already, or not yet popped. */
	if (depth <= offsetof(struct pt_regs, ip))
		return agree(interrupted, user, min(depth, offsetof(struct pt_regs, orig_ax)));
	/* The exit code uses di until its last instructions. */
	if (!agree(interrupted, user, offsetof(struct pt_regs, di)))
		return false;
	if (ks_is_in_entry_area(sp))
		return entry_stack_agrees(sp, user);
	/* Around sysret and syscall, cx has the user's instruction pointer. */
	return sp == user->sp && interrupted->cx == user->ip;
}
