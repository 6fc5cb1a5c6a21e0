// SPDX-License-Identifier: GPL-2.0-only
/*
 * An event for each time that a thread was switched out. It is made when the thread runs
 * again: its stack is still the one that it waited with, and a short wait costs no walk.
 */
#include "source/offcpu.h"

#include <linux/kthread.h>
#include <linux/sched/mm.h>
#include <linux/sched/task_stack.h>
#include <linux/security.h>
#include <trace/events/sched.h>

#include "compat/function_copy.h"
#include "compat/kernel.h"
#include "source/kprobe/probe_site.h"

#define NOT_WAITING U64_MAX

struct off_cpu_source {
	struct ks_source source;
	u64 started; /* 0 before the start */
	bool finishing;
	struct ks_hook switched, waking, born;
	struct kprobe resumed;
	struct work_struct sleepers_work;
};

static struct off_cpu_source *off_cpu_of(struct ks_source *source)
{
	return container_of(source, struct off_cpu_source, source);
}

static struct ks_wait *wait_of(const struct off_cpu_source *off, const struct task_struct *task)
{
	const struct ks_source_context *context = off->source.context;

	return ks_target_task_data(context->target, task, context->wait_offset);
}

static enum ksonde_wait_reason reason_for(unsigned int state)
{
	if (state == TASK_RUNNING)
		return KSONDE_WAIT_PREEMPTED;
	/* Idle kernel threads are uninterruptible only so as not to see signals. */
	return (state & TASK_IDLE) == TASK_UNINTERRUPTIBLE ? KSONDE_WAIT_UNINTERRUPTIBLE :
							     KSONDE_WAIT_SLEEPING;
}

static void begin_wait(const struct off_cpu_source *off, struct task_struct *task,
		       unsigned int state)
{
	struct ks_wait *wait = wait_of(off, task);

	if (!wait)
		return;
	if (state & TASK_DEAD || READ_ONCE(off->finishing)) {
		WRITE_ONCE(wait->since, NOT_WAITING);
		return;
	}
	wait->facts.reason = reason_for(state);
	/* Pairs with end_wait() on another CPU. */
	smp_store_release(&wait->since, ktime_get_mono_fast_ns());
}

static void on_switch(void *data, bool preempted, struct task_struct *from, struct task_struct *to,
		      unsigned int state)
{
	begin_wait(data, from, preempted ? TASK_RUNNING : state);
}

static void on_birth(void *data, struct task_struct *task)
{
	begin_wait(data, task, TASK_RUNNING);
}

/* This can come before the thread is off its CPU, so a wait does not clear it when it begins. */
static void on_waking(void *data, struct task_struct *task)
{
	const struct off_cpu_source *off = data;
	struct pid_namespace *namespace = off->source.context->target->namespace;
	struct ks_wait *wait = wait_of(off, task);

	if (!wait || (task == current && in_task()))
		return;
	wait->woken_at = ktime_get_mono_fast_ns();
	wait->facts.waker = in_task() ? KSONDE_WAKER_THREAD : KSONDE_WAKER_INTERRUPT;
	if (!in_task())
		return;
	wait->facts.waker_pid = task_tgid_nr_ns(current, namespace);
	wait->facts.waker_tid = task_pid_nr_ns(current, namespace);
	__builtin_memcpy(wait->facts.waker_comm, current->comm, sizeof(wait->facts.waker_comm));
}

/* Returns its length, or 0 if there is none: the thread and the stop race for a wait. */
static u64 end_wait(const struct off_cpu_source *off, struct ks_wait *wait, bool woken,
		    struct ksonde_wait *facts)
{
	u64 since = xchg(&wait->since, NOT_WAITING), started = READ_ONCE(off->started), now;

	if (since == NOT_WAITING || !started)
		return 0;
	now = ktime_get_mono_fast_ns();
	*facts = (struct ksonde_wait){ .reason = wait->facts.reason };
	if (since < started) {
		since = started;
		facts->flags = KSONDE_WAIT_SINCE_START;
	}
	if (facts->reason == KSONDE_WAIT_PREEMPTED) {
		facts->runnable_ns = max_t(s64, now - since, 0);
	} else if (woken && wait->facts.waker) {
		facts->runnable_ns = max_t(s64, now - max(wait->woken_at, since), 0);
		facts->waker = wait->facts.waker;
	}
	if (facts->waker == KSONDE_WAKER_THREAD) {
		facts->waker_pid = wait->facts.waker_pid;
		facts->waker_tid = wait->facts.waker_tid;
		__builtin_memcpy(facts->waker_comm, wait->facts.waker_comm,
				 sizeof(facts->waker_comm));
	}
	return max_t(s64, now - since, 1);
}

static int on_resume(struct kprobe *kprobe, struct pt_regs *regs)
{
	const struct off_cpu_source *off = container_of(kprobe, struct off_cpu_source, resumed);
	struct ks_wait *wait = wait_of(off, current);
	struct ksonde_wait facts;
	struct ks_hit hit = { regs, .wait = &facts };

	if (!wait)
		return 0;
	hit.weight = end_wait(off, wait, true, &facts);
	wait->facts.waker = KSONDE_WAKER_NONE;
	if (hit.weight)
		ks_event(&off->source.origin, &hit);
	return 0;
}

/* With preemption off, which keeps the task's stack from being freed. */
static noinline void report_sleeper(const struct off_cpu_source *off, struct task_struct *task,
				    bool in_its_mm, struct pt_regs *regs)
{
	struct ks_wait *wait = wait_of(off, task);
	struct ksonde_wait facts;
	struct ks_hit hit = { .wait = &facts };
	void *stack = READ_ONCE(task->stack);

	/* One that runs has no wait, or is about to report its own. */
	if (!wait || !stack || !ks_task_sleep_number(task) || READ_ONCE(task->exit_state))
		return;
	hit.weight = end_wait(off, wait, task_is_running(task), &facts);
	if (!hit.weight)
		return;
	facts.flags |= KSONDE_WAIT_UNTIL_STOP;
	if (in_its_mm && !(task->flags & KS_PF_NO_USER_STACK) && !task->in_execve &&
	    !copy_from_kernel_nofault(regs, task_pt_regs(task), sizeof(*regs)) && user_mode(regs))
		hit.regs = regs;
	ks_event_of_sleeper(&off->source.origin, &hit, task);
}

/* In a kernel thread, as only that can take on another's address space. */
static void report_sleepers(struct work_struct *work)
{
	struct off_cpu_source *off = container_of(work, struct off_cpu_source, sleepers_work);
	struct ks_task_snapshot *tasks =
		ks_task_set_snapshot(off->source.context->target->tasks, 0);
	struct pt_regs regs;
	u32 i;

	if (!tasks) {
		this_cpu_inc(off->source.accounts->missed);
		return;
	}
	for (i = 0; i < tasks->count; i++) {
		struct mm_struct *mm = get_task_mm(tasks->members[i].task);

		if (mm)
			kthread_use_mm(mm);
		preempt_disable();
		report_sleeper(off, tasks->members[i].task, mm, &regs);
		preempt_enable();
		if (mm) {
			kthread_unuse_mm(mm);
			mmput(mm);
		}
		cond_resched();
	}
	ks_task_snapshot_free(tasks);
}

static void finish(struct ks_source *source)
{
	struct off_cpu_source *off = off_cpu_of(source);

	WRITE_ONCE(off->finishing, true);
	INIT_WORK(&off->sleepers_work, report_sleepers);
	queue_work(ks_unbound_workqueue(), &off->sleepers_work);
	flush_work(&off->sleepers_work);
}

static int prepare(struct ks_source *source, const struct ks_source_config *config,
		   struct netlink_ext_ack *why)
{
	struct kprobe *kprobe = &off_cpu_of(source)->resumed;
	unsigned long address;
	int error;

	if (!(source->context->uses & KSONDE_USE_OFF_CPU))
		return ks_refuse(why, -EINVAL, "the session has no room for this off-CPU source");
	if (security_locked_down(LOCKDOWN_KPROBES))
		return ks_refuse(why, -EPERM, "the kernel is locked down against kprobes");
	source->origin.site = KS_SITE_CALL;
	/* The first thing that a thread calls when it is back. Both are in the scheduler's core. */
	error = ks_find_function_copy("finish_task_switch", wake_up_process, &address);
	if (!error) {
		*kprobe = (struct kprobe){ .addr = (kprobe_opcode_t *)address,
					   .pre_handler = on_resume,
					   .flags = KPROBE_FLAG_DISABLED };
		error = register_kprobe(kprobe);
	}
	if (!error || error == -ENOMEM)
		return error;
	return ks_refuse(why, -EOPNOTSUPP, "this kernel allows no probe on finish_task_switch");
}

static bool note_state(struct ks_task *member, bool departed, void *context)
{
	const struct ks_source_context *room = context;
	struct ks_wait *wait = (void *)member->data + room->wait_offset;

	if (!departed)
		wait->facts.reason = reason_for(READ_ONCE(member->task->__state));
	return !departed;
}

static int attach(struct ks_source *source, struct netlink_ext_ack *why)
{
	struct off_cpu_source *off = off_cpu_of(source);
	int error;

	ks_task_set_visit(source->context->target->tasks, note_state, (void *)source->context);
	/* Beginnings come first, or a wait could be ended that was never begun. */
	error = ks_hook_attach(&off->waking, sched_waking, on_waking, off, KS_HOOK_TASKS);
	error = error ?: ks_hook_attach(&off->born, sched_wakeup_new, on_birth, off, KS_HOOK_TASKS);
	error = error ?:
			ks_hook_attach(&off->switched, sched_switch, on_switch, off, KS_HOOK_TASKS);
	if (error)
		return ks_refuse(why, error, "cannot hook context switches");
	return ks_probe_arm(&off->resumed, why);
}

static int start(struct ks_source *source, struct netlink_ext_ack *why)
{
	WRITE_ONCE(off_cpu_of(source)->started, ktime_get_mono_fast_ns());
	return 0;
}

/* A session has only one. */
static void stop(struct ks_source **sources, u32 count)
{
	struct off_cpu_source *off = off_cpu_of(sources[0]);

	unregister_kprobe(&off->resumed);
	ks_hook_detach(&off->switched);
	ks_hook_detach(&off->born);
	ks_hook_detach(&off->waking);
}

static void status(struct ks_source *source, struct ksonde_source_status *status)
{
	ks_probe_status(&off_cpu_of(source)->resumed, status);
}

const struct ks_source_type ks_off_cpu_type = {
	.size = sizeof(struct off_cpu_source),
	.prepare = prepare,
	.attach = attach,
	.start = start,
	.finish = finish,
	.stop = stop,
	.status = status,
};
