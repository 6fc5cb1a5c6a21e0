/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A retpoline calls itself, writes its target over that return address, and returns. For those few
 * instructions, the word on top of the stack is no caller.
 */
#ifndef KS_STACK_RETPOLINE_X86_H
#define KS_STACK_RETPOLINE_X86_H

#include <linux/ptrace.h>
#include <linux/uaccess.h>

#include "compat/arch.h"
#include "compat/user_code.h"

/* A retpoline's target stays in its register. */
static inline bool ks_is_in_a_register(const struct pt_regs *regs, unsigned long address)
{
	unsigned int number;

	for (number = 0; number < KS_REGISTERS; number++)
		if (ks_user_register(regs, number) == address)
			return true;
	return false;
}

/*
 * True of a return address, and of a function that lies right after a call that never returns.
 * @address must be known to be code, since reading a device's memory has effects.
 */
static inline bool ks_follows_a_call(unsigned long address)
{
	u8 before[KS_LONGEST_CALL];

	return copy_from_kernel_nofault(before, (void *)address - sizeof(before), sizeof(before)) ||
	       ks_ends_in_call(before);
}

/* "mov %reg, (%rsp)", and a return or a jump to one. */
static inline bool ks_is_retpoline_store(const u8 *code)
{
	return (code[0] & ~4) == 0x48 && code[1] == 0x89 && (code[2] & 0xc7) == 4 &&
	       code[3] == 0x24 && (code[4] == RET_INSN_OPCODE || code[4] == JMP32_INSN_OPCODE);
}

/* A retpoline's call skips a trap for speculation, which is a few bytes. */
#define KS_LONGEST_RETPOLINE 32

/* If @code starts a retpoline, how far on its store is. Else 0. */
static inline unsigned int ks_retpoline_store_offset(const u8 code[KS_LONGEST_RETPOLINE])
{
	unsigned int store = CALL_INSN_SIZE + code[1];

	if (code[0] != CALL_INSN_OPCODE || code[2] || code[3] || code[4] ||
	    store > KS_LONGEST_RETPOLINE - 5)
		return 0;
	return ks_is_retpoline_store(code + store) ? store : 0;
}

/* At a retpoline's call or its store: the slot of its caller's return address. Else NULL. */
static inline unsigned long *ks_retpoline_caller(const struct pt_regs *regs)
{
	unsigned long *top = (unsigned long *)regs->sp, call;
	u8 code[KS_LONGEST_RETPOLINE];

	if (copy_from_kernel_nofault(code, (void *)regs->ip, sizeof(code)))
		return NULL;
	if (!ks_is_retpoline_store(code))
		return ks_retpoline_store_offset(code) ? top : NULL;
	/* Compilers too store there and jump on, but only a retpoline gets there by a call. */
	if (copy_from_kernel_nofault(&call, top, sizeof(call)))
		return NULL;
	call -= CALL_INSN_SIZE;
	if (call >= regs->ip || regs->ip - call >= sizeof(code) ||
	    copy_from_kernel_nofault(code, (void *)call, sizeof(code)))
		return NULL;
	return call + ks_retpoline_store_offset(code) == regs->ip ? top + 1 : NULL;
}

#endif
