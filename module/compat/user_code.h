/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How user code calls and returns on each architecture, for the handlers of uprobes:
 *
 * ks_return_pops()		the bytes that a return takes off the stack
 * ks_return_address()		at an entry or an exit; 0 if it cannot be read
 * ks_return_is_overwritten()	whether the call that was entered at this stack pointer is gone
 * ks_just_returned()		whether a return led here, and the stack pointer before it
 * ks_kept_registers()		a digest of the registers that a callee must preserve
 * ks_goroutine()		the register in which Go code keeps its goroutine
 * ks_has_breakpoint()		whether a uprobe is in place at this address
 * ks_ends_in_call()		whether these bytes can be those before a return address
 * ks_can_probe_instruction()	whether the kernel would run this instruction rightly under a uprobe
 * ks_is_code_for_current()	whether an ELF file is for the mode that the process runs in
 * ks_may_emulate_return()	whether a handler can spare the kernel a step over a return
 */
#ifndef KS_COMPAT_USER_CODE_H
#define KS_COMPAT_USER_CODE_H

#include <ksonde/x86_uprobes.h>
#include <linux/elf.h>
#include <linux/mm.h>

#include "compat/arch.h"
#include "compat/uprobe.h"

#define KS_LONGEST_CALL 8
#define KS_INSTRUCTION_PEEK KSONDE_X86_PEEK

/* Another tracer's uretprobe swaps an address for its trampoline, which starts a page. */
static inline bool ks_may_be_same_return(unsigned long one, unsigned long other)
{
	return one == other || PAGE_ALIGNED(one) || PAGE_ALIGNED(other);
}

/* 0 if it cannot be read. Both architectures are little-endian. */
static inline unsigned long ks_peek_user(unsigned long address, size_t size)
{
	unsigned long value = 0;

	return copy_from_user_nofault(&value, (const void __user *)address, size) ? 0 : value;
}

#ifdef CONFIG_X86_64
#include <asm/text-patching.h>

#define KS_BREAKPOINT_SIZE 1

static inline unsigned long ks_return_pops(struct pt_regs *regs)
{
	return ks_user_is_32_bit(regs) ? 4 : 8;
}

static inline unsigned long ks_return_address(struct pt_regs *regs)
{
	return ks_peek_user(regs->sp, ks_return_pops(regs));
}

static inline bool ks_return_is_overwritten(struct pt_regs *regs, unsigned long sp,
					    unsigned long address)
{
	return !ks_may_be_same_return(ks_peek_user(sp, ks_return_pops(regs)), address);
}

static inline bool ks_just_returned(struct pt_regs *regs, unsigned long *sp)
{
	*sp = regs->sp - ks_return_pops(regs);
	if (!ks_return_is_overwritten(regs, *sp, regs->ip))
		return true;
	/* A 32-bit function that returns a struct also pops the pointer to it. */
	if (!ks_user_is_32_bit(regs) || ks_peek_user(*sp - 4, 4) != regs->ip)
		return false;
	*sp -= 4;
	return true;
}

static inline u64 ks_kept_registers(const struct pt_regs *regs)
{
	return regs->bx ^ rol64(regs->bp, 11) ^ rol64(regs->r12, 22) ^ rol64(regs->r13, 33) ^
	       rol64(regs->r14, 44) ^ rol64(regs->r15, 55);
}

static inline unsigned long ks_goroutine(const struct pt_regs *regs)
{
	return regs->r14;
}

static inline bool ks_has_breakpoint(unsigned long address)
{
	return ks_peek_user(address, KS_BREAKPOINT_SIZE) == INT3_INSN_OPCODE;
}

/* Of a call through a register or memory, from its opcode on. */
static inline unsigned int ks_indirect_call_length(u8 modrm, u8 sib)
{
	unsigned int mode = modrm >> 6, base = modrm & 7;
	bool has_sib = mode != 3 && base == 4;

	if (mode == 2 || (!mode && (has_sib ? sib & 7 : base) == 5))
		return 6 + has_sib;
	return 2 + has_sib + (mode == 1);
}

static inline bool ks_ends_in_call(const u8 code[KS_LONGEST_CALL])
{
	unsigned int length;

	for (length = 2; length < KS_LONGEST_CALL; length++) {
		const u8 *start = code + KS_LONGEST_CALL - length;

		if (start[0] == 0xff && (start[1] & 0x38) == 0x10 &&
		    ks_indirect_call_length(start[1], length > 2 ? start[2] : 0) == length)
			return true;
	}
	return code[KS_LONGEST_CALL - 5] == 0xe8;
}

static inline bool ks_can_probe_instruction(const u8 code[KS_INSTRUCTION_PEEK])
{
	return !ksonde_x86_uprobe_is_refused(code) && !ksonde_x86_uprobe_is_misread(code);
}

/* The kernel decodes an instruction once, in the mode of the first process that gets its probe. */
static inline bool ks_is_code_for_current(const Elf32_Ehdr *header)
{
	if (ks_mm_is_32_bit(current->mm))
		return header->e_machine == EM_386;
	return header->e_machine == EM_X86_64 && header->e_ident[EI_CLASS] == ELFCLASS64;
}

/* A debugger's single step and a shadow stack both need the processor to do it. */
static inline bool ks_may_emulate_return(struct pt_regs *regs, unsigned long address)
{
#ifdef CONFIG_X86_USER_SHADOW_STACK
	if (current->thread.features)
		return false;
#endif
	return ks_uprobe_can_redirect() && !(regs->flags & X86_EFLAGS_TF) && address &&
	       address < TASK_SIZE_MAX && address != regs->ip;
}

#else

#define KS_BREAKPOINT_SIZE 4

static inline unsigned long ks_return_pops(struct pt_regs *regs)
{
	return 0;
}

static inline unsigned long ks_return_address(struct pt_regs *regs)
{
	return regs->regs[30] & ks_user_code_mask();
}

/* Only the function knows where it has saved the address. */
static inline bool ks_return_is_overwritten(struct pt_regs *regs, unsigned long sp,
					    unsigned long address)
{
	return false;
}

static inline bool ks_just_returned(struct pt_regs *regs, unsigned long *sp)
{
	*sp = regs->sp;
	return ks_may_be_same_return(ks_return_address(regs), regs->pc);
}

static inline u64 ks_kept_registers(const struct pt_regs *regs)
{
	u64 digest = 0;
	int number;

	for (number = 19; number <= 29; number++)
		digest = rol64(digest, 5) ^ regs->regs[number];
	return digest;
}

static inline unsigned long ks_goroutine(const struct pt_regs *regs)
{
	return regs->regs[28];
}

static inline bool ks_has_breakpoint(unsigned long address)
{
	return ks_peek_user(address, KS_BREAKPOINT_SIZE) == BRK64_OPCODE_UPROBES;
}

static inline bool ks_ends_in_call(const u8 code[KS_LONGEST_CALL])
{
	u32 word;

	memcpy(&word, code + KS_LONGEST_CALL - sizeof(word), sizeof(word));
	return (word & 0xfc000000) == 0x94000000 || (word & 0xfeff0000) == 0xd63f0000;
}

static inline bool ks_can_probe_instruction(const u8 code[KS_INSTRUCTION_PEEK])
{
	u32 word;

	memcpy(&word, code, sizeof(word));
	return word != BRK64_OPCODE_UPROBES;
}

static inline bool ks_is_code_for_current(const Elf32_Ehdr *header)
{
	return header->e_machine == EM_AARCH64 && !ks_mm_is_32_bit(current->mm);
}

/* The kernel emulates it by itself. */
static inline bool ks_may_emulate_return(struct pt_regs *regs, unsigned long address)
{
	return false;
}

#endif
#endif
