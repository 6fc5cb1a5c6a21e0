/* SPDX-License-Identifier: GPL-2.0-only */
/* What the perf core knows of a counter but exports no function for. */
#ifndef KS_COMPAT_PERF_H
#define KS_COMPAT_PERF_H

#include <linux/perf_event.h>

/* Reads a pinned counter of this CPU, with interrupts off. False if it is not counting. */
static inline bool ks_perf_read_local(struct perf_event *event, u64 *value)
{
	if (READ_ONCE(event->state) != PERF_EVENT_STATE_ACTIVE ||
	    event->oncpu != smp_processor_id())
		return false;
	event->pmu->read(event);
	*value = local64_read(&event->count);
	return true;
}

/* Whether the core has stopped the counter until the next tick. */
static inline bool ks_perf_throttled(const struct perf_event *event)
{
	return READ_ONCE(event->hw.interrupts) == ~0ULL;
}

/* In an overflow handler: whether it interrupted a KVM guest. The tick's accounts go by this too. */
static inline bool ks_perf_in_guest(struct pt_regs *regs)
{
	return current->flags & PF_VCPU && !user_mode(regs);
}

/* Calls @visit, under a lock, for those of @task's hardware counters that are switched out. */
static inline void ks_perf_visit_resting(struct task_struct *task,
					 void (*visit)(struct perf_event *event, void *context),
					 void *context)
{
	struct perf_event_context *counters;
	struct perf_event *event;
	unsigned long flags;

	local_irq_save(flags);
	rcu_read_lock();
#ifdef KS_HAVE_PERF_CONTEXT_ARRAY
	counters = READ_ONCE(task->perf_event_ctxp[perf_hw_context]);
#else
	counters = READ_ONCE(task->perf_event_ctxp);
#endif
	if (counters) {
		raw_spin_lock(&counters->lock);
		list_for_each_entry(event, &counters->event_list, event_entry)
			if (event->state != PERF_EVENT_STATE_ACTIVE)
				visit(event, context);
		raw_spin_unlock(&counters->lock);
	}
	rcu_read_unlock();
	local_irq_restore(flags);
}

static inline bool ks_perf_counts(const struct perf_event *event, const struct task_struct *task)
{
	return READ_ONCE(READ_ONCE(event->ctx)->task) == task;
}

/* Whether @task has @parent or a copy. Related tasks swap theirs at a context switch. */
static inline bool ks_perf_inherited_by(struct perf_event *parent, const struct task_struct *task)
{
	struct perf_event *child;
	bool found;

	mutex_lock(&parent->child_mutex);
	found = ks_perf_counts(parent, task);
	list_for_each_entry(child, &parent->child_list, child_list)
		found |= ks_perf_counts(child, task);
	mutex_unlock(&parent->child_mutex);
	return found;
}

#endif
