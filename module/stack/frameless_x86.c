// SPDX-License-Identifier: GPL-2.0-only
/*
 * Without a frame, a function has its return address on top of the stack. With one, an old return
 * address may lie there too, so the code has to show which it is.
 */
#include "stack/frameless_x86.h"

#include <asm/text-patching.h>
#include <linux/uaccess.h>

#include "stack/retpoline_x86.h"

/* Code without a frame is a small leaf, or the start of a function. */
#define LONGEST_FRAMELESS 512
/* Nearly all functions are shorter. */
#define LONGEST_FUNCTION 8192
#define LONGEST_PROLOGUE 40

#define PUSH_BP 0x55
#define POP_BP 0x5d
#define ENDBR_SIZE 4

/* As if @slot held a frame's return address. The walk ends at once if that is on no stack. */
static noinline void start_at(struct unwind_state *state, struct task_struct *task,
			      unsigned long *slot)
{
	struct pt_regs regs = { .cs = __KERNEL_CS, .ip = _THIS_IP_ };

	regs.bp = (unsigned long)(slot - 1);
	regs.sp = regs.bp;
	unwind_start(state, task, &regs, NULL);
}

/* Asks the unwinder, as only that knows what a return probe or the graph tracer has replaced. */
static noinline unsigned long return_address_at(struct task_struct *task, unsigned long *slot)
{
	struct unwind_state state;

	start_at(&state, task, slot);
	return unwind_get_return_address(&state);
}

/* A trap on a system call's first instructions saves the user's sp, which may point at a device. */
static noinline bool is_on_a_stack(struct unwind_state *walk, unsigned long *slot)
{
	struct unwind_state state;

	if (on_stack(&walk->stack_info, slot, sizeof(*slot)))
		return true;
	start_at(&state, walk->task, slot);
	return !unwind_done(&state);
}

/* How far @ip is past the target of the call that returns to @address. Huge if that is unknown. */
static unsigned long distance_from_callee(unsigned long address, unsigned long ip)
{
	struct {
		u8 opcode;
		s32 offset;
	} __packed call;

	if (!address ||
	    copy_from_kernel_nofault(&call, (void *)address - sizeof(call), sizeof(call)) ||
	    call.opcode != CALL_INSN_OPCODE)
		return ULONG_MAX;
	return ip - (address + call.offset);
}

/* ftrace's place in a function holds a nop or a call. */
static bool is_before_prologue(const u8 *code)
{
	static const u8 landing_pad[ENDBR_SIZE] = { 0xf3, 0x0f, 0x1e, 0xfa };
	static const u8 nop[] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 };

	return code[0] == PUSH_BP || !__builtin_memcmp(code, landing_pad, sizeof(landing_pad)) ||
	       ((code[0] == CALL_INSN_OPCODE || !__builtin_memcmp(code, nop, sizeof(nop))) &&
		code[CALL_INSN_SIZE] == PUSH_BP);
}

static bool is_outside_frame(unsigned long ip)
{
	u8 bytes[8], *code = bytes + 1;

	if (copy_from_kernel_nofault(bytes, (void *)ip - 1, sizeof(bytes)))
		return false;
	/* A return may be a jump to a thunk. */
	return is_before_prologue(code) || code[0] == RET_INSN_OPCODE ||
	       (code[-1] == POP_BP && code[0] == JMP32_INSN_OPCODE);
}

static bool may_return(unsigned long ip)
{
	u8 opcode;

	return !copy_from_kernel_nofault(&opcode, (void *)ip, sizeof(opcode)) &&
	       (opcode == RET_INSN_OPCODE || opcode == JMP32_INSN_OPCODE);
}

/* Whether the code at @regs, which would return to the code at @address, is only jumping there. */
static bool is_retpoline_target(const struct pt_regs *regs, unsigned long address)
{
	u8 code[CALL_INSN_SIZE + 1];

	if (!may_return(regs->ip) || !ks_is_in_a_register(regs, address))
		return false;
	return !ks_follows_a_call(address) ||
	       (!copy_from_kernel_nofault(code, (void *)address, sizeof(code)) &&
		is_before_prologue(code));
}

/* The compiler may put other instructions between saving the frame pointer and setting it. */
static bool is_about_to_set_frame(unsigned long ip)
{
	static const u8 sp_to_bp[] = { 0x48, 0x89, 0xe5 };
	u8 code[LONGEST_PROLOGUE];
	unsigned int at;

	if (copy_from_kernel_nofault(code, (void *)ip, sizeof(code)))
		return false;
	/* Another push of it belongs to the next function. */
	for (at = 0; at + sizeof(sp_to_bp) <= sizeof(code) && code[at] != PUSH_BP; at++)
		if (!__builtin_memcmp(code + at, sp_to_bp, sizeof(sp_to_bp)))
			return true;
	return false;
}

unsigned long ks_caller_of_frameless(struct unwind_state *state, const struct pt_regs *regs,
				     bool at_entry)
{
	unsigned long *top = (unsigned long *)regs->sp, *slot, word, address, outer, distance;

	if (at_entry)
		return return_address_at(state->task, top);
	if (regs->sp == regs->bp || !IS_ALIGNED(regs->sp, sizeof(word)) ||
	    !is_on_a_stack(state, top) || copy_from_kernel_nofault(&word, top, sizeof(word)))
		return 0;
	slot = ks_retpoline_caller(regs);
	if (slot)
		return return_address_at(state->task, slot);
	/* The prologue has just saved it, unless this is left from an earlier call at this depth. */
	if (word == regs->bp)
		return is_about_to_set_frame(regs->ip) ? return_address_at(state->task, top + 1) :
							 0;
	address = return_address_at(state->task, top);
	if (address && address == word && is_retpoline_target(regs, word))
		return return_address_at(state->task, top + 1);
	/* A return probe knows which slot it took the address from. */
	if (!address || address != word || is_outside_frame(regs->ip))
		return address;
	/* Of the two calls, the one that led here has the nearer target. */
	outer = unwind_get_return_address(state);
	distance = distance_from_callee(outer, regs->ip);
	if (distance_from_callee(address, regs->ip) < min_t(u64, distance, LONGEST_FRAMELESS))
		return address;
	/* A call through a pointer shows no target, but the frame may show itself to be the caller's. */
	if (distance >= LONGEST_FUNCTION && distance_from_callee(outer, address) < LONGEST_FUNCTION)
		return address;
	return 0;
}
