/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Steps of the kernel's ORC unwinder as rules that can be replayed. The ORC tables are not
 * exported, so this rests on the fields of struct unwind_state; docs/module.md names the test.
 */
#ifndef KS_COMPAT_ORC_H
#define KS_COMPAT_ORC_H

#include <asm/unwind.h>
#include <linux/sched/task_stack.h>

/* The frame pointer is saved within so many words below the caller's stack pointer. */
#define KS_ORC_SAVED_WORDS 16

enum ks_orc_kind {
	KS_ORC_UNKNOWN,
	KS_ORC_BY_SP, /* the caller's stack pointer is ours plus the offset */
	KS_ORC_BY_BP, /* or the frame pointer plus the offset */
	KS_ORC_ENTRY, /* saved registers lie at the stack pointer plus the offset */
	KS_ORC_ROOT,
	KS_ORC_OTHER, /* only the kernel's unwinder can take this step */
};

/* One word, so that any CPU and any context can share it without a lock. */
union ks_orc_rule {
	struct {
		s32 address; /* all of the kernel's code lies in the last 2 GB */
		s16 offset;
		u8 bp_word; /* how far below the caller's stack pointer it is saved; 0 if it is not */
		u8 kind;
	};
	u64 word;
};

/* Where a step starts. */
struct ks_orc_place {
	unsigned long ip, sp, bp;
	bool is_interrupted; /* else @ip is a return address */
};

static __always_inline struct ks_orc_place ks_orc_place_of(const struct unwind_state *state)
{
	return (struct ks_orc_place){ state->ip, state->sp, state->bp, state->signal };
}

/* The rule by which the kernel's unwinder went from @from to @to, without an error. */
union ks_orc_rule ks_orc_learn(const struct ks_orc_place *from, struct unwind_state *to);

/* Whether code without a frame follows code with one at @ip, as it never does where a call returns. */
bool ks_orc_starts_a_function(unsigned long ip);

/* As unwind_start() before its first step. False unless @place is on the task's own stack. */
static __always_inline bool ks_orc_start(struct unwind_state *state, struct ks_orc_place place,
					 struct pt_regs *regs)
{
	unsigned long *begin = task_stack_page(current);

	if (place.sp - (unsigned long)begin >= THREAD_SIZE)
		return false;
	*state = (struct unwind_state){
		.stack_info = { STACK_TYPE_TASK, begin, begin + THREAD_SIZE / sizeof(*begin) },
		.stack_mask = BIT(STACK_TYPE_TASK),
		.task = current,
		.signal = place.is_interrupted,
		.full_regs = regs,
		.sp = place.sp,
		.bp = place.bp,
		.ip = place.ip,
		.regs = regs,
	};
	return true;
}

/* The caller's stack pointer by a rule BY_SP or BY_BP, or NULL if it leads astray. */
static __always_inline unsigned long *ks_orc_caller_sp(const struct unwind_state *state,
						       union ks_orc_rule rule)
{
	unsigned long *sp = (void *)(rule.kind == KS_ORC_BY_SP ? state->sp : state->bp) +
			    rule.offset;

	if (unlikely((unsigned long)sp <= state->sp ||
		     sp < state->stack_info.begin + KS_ORC_SAVED_WORDS ||
		     sp > state->stack_info.end))
		return NULL;
	return sp;
}

static __always_inline void ks_orc_return(struct unwind_state *state, union ks_orc_rule rule,
					  unsigned long *sp, unsigned long ip)
{
	if (rule.bp_word)
		state->bp = READ_ONCE_NOCHECK(*(sp - rule.bp_word));
	state->sp = (unsigned long)sp;
	state->ip = ip;
	state->signal = false;
	state->regs = NULL;
	state->prev_regs = NULL;
}

/* Takes a step that ends the kernel's stack, at its root or at user code. False for any other. */
static __always_inline bool ks_orc_leave(struct unwind_state *state, union ks_orc_rule rule)
{
	struct pt_regs *regs = (void *)state->sp + rule.offset;

	if (rule.kind == KS_ORC_ROOT) {
		state->stack_info.type = STACK_TYPE_UNKNOWN;
		return true;
	}
	if (rule.kind != KS_ORC_ENTRY || regs != task_pt_regs(state->task) || !user_mode(regs))
		return false;
	state->regs = regs;
	state->full_regs = true;
	return true;
}

#endif
