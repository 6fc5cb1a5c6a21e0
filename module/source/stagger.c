// SPDX-License-Identifier: GPL-2.0-only
#include "source/stagger.h"

#include <linux/hash.h>
#include <linux/random.h>
#include <trace/events/task.h>

/* Steps of the golden ratio spread any run of threads, or every Nth, more evenly than chance. */
static void begin_period(struct perf_event *event, void *context)
{
	struct ks_stagger *stagger = context;
	struct ks_perf_period period;

	if (event->overflow_handler_context != stagger->counter->handler_context)
		return;
	period = ks_perf_period_begun(
		event, max(ks_perf_period_length(event), READ_ONCE(stagger->busy_period)),
		atomic_add_return(GOLDEN_RATIO_32, &stagger->gone));
	ks_perf_set_period(event, &period);
}

/* The child has its counters, and has not run. */
static void on_fork(void *data, struct task_struct *child, KS_CLONE_FLAGS clone_flags)
{
	ks_perf_visit_resting(child, begin_period, data);
}

int ks_stagger_start(struct ks_stagger *stagger, const struct ks_counter *counter,
		     struct netlink_ext_ack *why)
{
	struct ks_task_snapshot *tasks;
	int error;
	u32 i;

	stagger->counter = counter;
	atomic_set(&stagger->gone, get_random_u32());
	error = ks_hook_attach(&stagger->on_fork, task_newtask, on_fork, stagger, KS_HOOK_COUNTERS);
	if (error)
		return ks_refuse(why, error, "cannot hook the scheduler's tracepoints");
	/* Threads that exist already may run as little. */
	tasks = ks_task_set_snapshot(counter->target->tasks, 0);
	if (!tasks)
		return -ENOMEM;
	for (i = 0; i < tasks->count; i++)
		ks_perf_visit_resting(tasks->members[i].task, begin_period, stagger);
	ks_task_snapshot_free(tasks);
	return 0;
}

void ks_stagger_stop(struct ks_stagger *stagger)
{
	ks_hook_detach(&stagger->on_fork);
}
