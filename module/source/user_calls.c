// SPDX-License-Identifier: GPL-2.0-only
#include "source/user_calls.h"

#include <linux/hash.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <trace/events/sched.h>

#include "compat/uprobe.h"

/* The most that a return takes off the stack. */
#define RETURN_POPS sizeof(long)

struct user_call {
	struct user_call *outer;
	unsigned long sp; /* on entry */
	unsigned long function;
	struct ks_call call;
};

struct ks_user_calls {
	const struct ks_target *target;
	u32 offset;
	u32 count;
	u32 size;
	unsigned long *taken;
	void *pool;
	struct ks_hook exec, exit;
};

static struct user_call **innermost_of_current(const struct ks_user_calls *calls)
{
	return ks_target_task_data(calls->target, current, calls->offset);
}

/* Threads start at different places, so that they seldom share a cache line. */
static struct user_call *take(struct ks_user_calls *calls)
{
	u32 words = BITS_TO_LONGS(calls->count), word = hash_ptr(current, 32) % words, left;

	for (left = words; left; left--, word = (word + 1) % words) {
		unsigned long free = ~READ_ONCE(calls->taken[word]);

		for (; free; free &= free - 1) {
			unsigned long number = word * BITS_PER_LONG + __ffs(free);

			if (number < calls->count && !test_and_set_bit_lock(number, calls->taken))
				return calls->pool + number * calls->size;
		}
	}
	return NULL;
}

static void pop(struct ks_user_calls *calls, struct user_call **innermost)
{
	struct user_call *call = *innermost;

	WRITE_ONCE(*innermost, call->outer);
	clear_bit_unlock(((void *)call - calls->pool) / calls->size, calls->taken);
}

static void abandon_innermost(struct ks_user_calls *calls, struct user_call **innermost)
{
	ks_event_abandon(&(*innermost)->call);
	pop(calls, innermost);
}

/* A longjmp or an exception has left those. */
static void abandon_below(struct ks_user_calls *calls, struct user_call **innermost,
			  unsigned long sp)
{
	while (*innermost && (*innermost)->sp < sp)
		abandon_innermost(calls, innermost);
}

/* Then the return address is already the trampoline, which is the first byte of a page. */
static bool is_tail_call(struct pt_regs *regs)
{
	return PAGE_ALIGNED(ks_user_return_address(regs));
}

/* Whether what is at this stack pointer is this very call, as other sources follow it. */
static bool is_followed_by_others(const struct user_call *call, const struct ks_source *source,
				  struct pt_regs *regs)
{
	for (; call && call->sp == user_stack_pointer(regs); call = call->outer)
		if (call->function != instruction_pointer(regs) ||
		    call->call.origin == &source->origin)
			return false;
	return true;
}

/* A loop that starts at the function's first instruction hits the probe on every turn. */
static bool is_looping(const struct user_call *call, const struct ks_source *source,
		       struct pt_regs *regs)
{
	for (; call && call->sp == user_stack_pointer(regs) &&
	       call->function == instruction_pointer(regs);
	     call = call->outer)
		if (call->call.origin == &source->origin)
			return is_tail_call(regs);
	return false;
}

/* Not another source's record of the same call, which may be let go before this one. */
static struct ks_call *caller_of(const struct user_call *call, const struct ks_source *source)
{
	struct user_call *outer = call->outer;

	while (outer && outer->sp == call->sp && outer->function == call->function &&
	       outer->call.origin != &source->origin)
		outer = outer->outer;
	return outer ? &outer->call : NULL;
}

void ks_user_call_enter(struct ks_user_calls *calls, struct ks_source *source, struct pt_regs *regs)
{
	unsigned long sp = user_stack_pointer(regs);
	struct user_call **innermost, *call = NULL;

	if (!ks_event_wanted(&source->origin))
		return;
	innermost = innermost_of_current(calls);
	if (innermost) {
		abandon_below(calls, innermost, sp);
		if (is_looping(*innermost, source, regs))
			return;
	}
	if (innermost && !ks_uretprobe_too_deep()) {
		if (!is_followed_by_others(*innermost, source, regs) && !is_tail_call(regs))
			abandon_below(calls, innermost, sp + 1);
		call = take(calls);
	}
	if (!call) {
		this_cpu_inc(source->counts->missed_returns);
		return;
	}
	call->outer = *innermost;
	call->sp = sp;
	call->function = instruction_pointer(regs);
	ks_event_enter(&source->origin, regs, &call->call, caller_of(call, source));
	barrier();
	WRITE_ONCE(*innermost, call);
}

void ks_user_call_leave(struct ks_user_calls *calls, const struct ks_source *source,
			unsigned long function, struct pt_regs *regs)
{
	struct user_call **innermost = innermost_of_current(calls), *call;
	unsigned long sp = user_stack_pointer(regs);

	if (!innermost)
		return;
	abandon_below(calls, innermost, sp - RETURN_POPS);
	for (call = *innermost; call && call->sp <= sp; call = call->outer)
		if (call->call.origin == &source->origin)
			break;
	if (!call || call->sp > sp)
		return;
	/* Above it lie other sources' turns at this return, and tail calls whose probe is muted. */
	while (*innermost != call) {
		if ((*innermost)->function == call->function)
			innermost = &(*innermost)->outer;
		else
			abandon_innermost(calls, innermost);
	}
	ks_event_leave(&call->call, regs, function);
	pop(calls, innermost);
}

struct ks_call *ks_user_call_in_progress(const struct ks_user_calls *calls)
{
	struct user_call **innermost = innermost_of_current(calls);
	struct user_call *call = innermost ? READ_ONCE(*innermost) : NULL;

	while (call && call->sp < user_stack_pointer(task_pt_regs(current)))
		call = call->outer;
	return call ? &call->call : NULL;
}

static void forget_current(struct ks_user_calls *calls)
{
	struct user_call **innermost;

	preempt_disable_notrace();
	innermost = innermost_of_current(calls);
	while (innermost && *innermost)
		pop(calls, innermost);
	preempt_enable_notrace();
}

static void on_exit(void *data, struct task_struct *task KS_EXIT_GROUP_DEAD)
{
	forget_current(data);
}

static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *image)
{
	forget_current(data);
}

static int set_up(struct ks_user_calls *calls, struct netlink_ext_ack *why)
{
	int error = ks_check_memory_for_returns((u64)calls->count * calls->size, why);

	if (error)
		return error;
	calls->taken = kvcalloc(BITS_TO_LONGS(calls->count), sizeof(long), GFP_KERNEL);
	calls->pool = kvcalloc(calls->count, calls->size, GFP_KERNEL);
	if (!calls->taken || !calls->pool)
		return -ENOMEM;
	return ks_hook_attach(&calls->exit, sched_process_exit, on_exit, calls, KS_HOOK_TASKS) ?:
		       ks_hook_attach(&calls->exec, sched_process_exec, on_exec, calls,
				      KS_HOOK_TASKS);
}

struct ks_user_calls *ks_user_calls_create(const struct ks_pipeline *pipeline, u32 offset,
					   u32 active_returns, struct netlink_ext_ack *why)
{
	struct ks_user_calls *calls = kzalloc(sizeof(*calls), GFP_KERNEL);
	int error;

	if (!calls)
		return ERR_PTR(-ENOMEM);
	calls->target = pipeline->target;
	calls->offset = offset;
	calls->count = active_returns;
	calls->size = offsetof(struct user_call, call) + pipeline->call_size;
	error = set_up(calls, why);
	if (!error)
		return calls;
	ks_user_calls_stop(calls);
	ks_hooks_wait();
	ks_user_calls_destroy(calls);
	return ERR_PTR(error);
}

void ks_user_calls_stop(struct ks_user_calls *calls)
{
	if (!calls)
		return;
	ks_hook_detach(&calls->exec);
	ks_hook_detach(&calls->exit);
}

void ks_user_calls_destroy(struct ks_user_calls *calls)
{
	if (!calls)
		return;
	kvfree(calls->pool);
	kvfree(calls->taken);
	kfree(calls);
}
