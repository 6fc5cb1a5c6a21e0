// SPDX-License-Identifier: GPL-2.0-only
/*
 * No exported unwinder starts from given registers. So this walks from here, through
 * the frame record that exception entry made, and drops our own frames.
 */
#include <linux/kprobes.h>
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>
#include <linux/uaccess.h>

#include "compat/frame_arm64.h"
#include "stack/kernel.h"

int ks_kernel_stacks_init(void)
{
	return 0;
}

void ks_kernel_stacks_exit(void)
{
}

/* Kernel addresses have all their upper bits set, where a signature would be. */
static unsigned long without_signature(unsigned long address)
{
	return address | ~(TASK_SIZE_64 - 1);
}

/* What x30 held before return probes on this very function replaced it. */
static unsigned long link_register(const struct pt_regs *regs)
{
	unsigned long link = regs->regs[30];
	struct kretprobe_instance *instance;
	struct llist_node *node;

	/* Any caller has since pushed a frame record, so its instances have another fp. */
	for (node = current->kretprobe_instances.first; node; node = node->next) {
		instance = container_of(node, struct kretprobe_instance, llist);
		if (instance->fp != (void *)regs->regs[29])
			break;
		link = (unsigned long)instance->ret_addr;
	}
	return without_signature(link);
}

/* Then x30 tells nothing new, and may be a return probe's trampoline. */
static bool link_is_saved(const struct pt_regs *regs)
{
	struct llist_node *innermost = current->kretprobe_instances.first;
	unsigned long saved;

	/* A probed function without its frame yet: the saved trampoline would be its caller's. */
	if (!innermost ||
	    container_of(innermost, struct kretprobe_instance, llist)->fp == (void *)regs->regs[29])
		return false;
	return !copy_from_kernel_nofault(&saved, (void *)regs->regs[29] + 8, sizeof(saved)) &&
	       saved == regs->regs[30];
}

struct ks_kernel_stack ks_kernel_stack(struct pt_regs *regs, enum ks_site site,
				       unsigned long function, u64 *frames, u32 most)
{
	/* Past the two that can be written before the first of these is read. */
	unsigned long *trace = (unsigned long *)frames + 2;
	u32 room = most + KS_KERNEL_SPARE_FRAMES - 2;
	struct ks_kernel_stack stack = { .end = KSONDE_END_COMPLETE };
	u32 found, at = 0, count = 0;

	if (unlikely(site == KS_SITE_GUEST))
		return ks_guest_stack(frames);
	found = stack_trace_save(trace, room, 0);
	while (at < found && trace[at] != regs->pc)
		at++;
	if (at == found)
		stack.end = KSONDE_END_BAD_FRAME;

	if (site == KS_SITE_ENTRY || site == KS_SITE_CALL) {
		if (site == KS_SITE_ENTRY)
			frames[count++] = function;
		frames[count++] = link_register(regs) - 1;
	} else if (site == KS_SITE_RETURN) {
		frames[count++] = function;
		frames[count++] = regs->pc - 1;
	} else if (!regs->regs[30]) {
		/* Tracepoints and scheduler events make up a few registers, from a call. */
		frames[count++] = regs->pc - 1;
	} else {
		frames[count++] = regs->pc;
		stack.link = link_is_saved(regs) ? 0 : link_register(regs) - 1;
	}
	while (++at < found)
		frames[count++] = trace[at] - 1;

	if (count > most || found == room)
		stack.end = KSONDE_END_DEPTH;
	stack.count = min(count, most);
	return stack;
}

/* What the frame record at @record held before return probes replaced it. */
static unsigned long saved_link(struct task_struct *task, const struct ks_frame_record *record)
{
	struct llist_node *node = READ_ONCE(task->kretprobe_instances.first);
	unsigned long link = record->link;
	struct kretprobe_instance instance;
	unsigned int left;

	/* The task could wake and free them. Of several on one frame, the last has the truth. */
	for (left = THREAD_SIZE / sizeof(*record); node && left; left--) {
		if (copy_from_kernel_nofault(&instance,
					     container_of(node, struct kretprobe_instance, llist),
					     sizeof(instance)))
			break;
		if ((unsigned long)instance.fp == record->next)
			link = (unsigned long)instance.ret_addr;
		node = instance.llist.next;
	}
	return without_signature(link);
}

struct ks_kernel_stack ks_kernel_stack_of(struct task_struct *task, u64 *frames, u32 most)
{
	const struct ks_kernel_stack bad = { .end = KSONDE_END_BAD_FRAME };
	struct ks_kernel_stack stack = { .end = KSONDE_END_COMPLETE };
	u64 sleep = ks_task_sleep_number(task);
	unsigned long last = (unsigned long)&task_pt_regs(task)->stackframe;
	unsigned long at = thread_saved_fp(task);
	struct ks_frame_record record;

	frames[stack.count++] = without_signature(thread_saved_pc(task)) - 1;
	for (; at != last && stack.count < most; at = record.next) {
		if (last - at > THREAD_SIZE || ks_read_frame_record(at, &record) ||
		    record.next <= at)
			return bad;
		frames[stack.count++] = saved_link(task, &record) - 1;
	}
	if (at != last)
		stack.end = KSONDE_END_DEPTH;
	return sleep && ks_task_sleep_number(task) == sleep ? stack : bad;
}
