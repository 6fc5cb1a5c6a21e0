// SPDX-License-Identifier: GPL-2.0-only
#include "source/parking.h"

#include <linux/random.h>
#include <trace/events/sched.h>

int ks_parking_init(struct ks_parking *parking, const struct ks_counter *counter)
{
	const struct perf_event_attr *attr = &counter->attr;

	parking->counter = counter;
	parking->counts_leavers = attr->type == PERF_TYPE_SOFTWARE &&
				  (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
				   attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
	parking->cpus = alloc_percpu(struct ks_parking_cpu);
	return parking->cpus ? 0 : -ENOMEM;
}

void ks_parking_release(struct ks_parking *parking)
{
	free_percpu(parking->cpus);
}

/* @event is paused. */
static void park(struct perf_event *event)
{
	struct ks_perf_period endless = ks_perf_period_begun(event, KS_ENDLESS_PERIOD, 0);

	ks_perf_set_period(event, &endless);
}

static noinline void change_turn(struct ks_parking_cpu *here, struct perf_event *event)
{
	bool was_running;

	/* An event whose PMU has been removed points to none. */
	if (unlikely(READ_ONCE(event->state) < PERF_EVENT_STATE_INACTIVE))
		return;
	was_running = ks_perf_pause(event);
	if (here->in_target) {
		here->period = ks_perf_get_period(event);
		park(event);
	} else {
		ks_perf_set_period(event, &here->period);
	}
	WRITE_ONCE(here->in_target, !here->in_target);
	if (was_running)
		ks_perf_resume(event);
}

/* The events to come on this CPU are @task's. Interrupts are off. */
static __always_inline void follow(struct ks_parking *parking, struct task_struct *task)
{
	struct ks_parking_cpu *here = this_cpu_ptr(parking->cpus);
	struct perf_event *event = READ_ONCE(here->event);

	if (event && ks_target_has_task(parking->counter->target, task) != here->in_target)
		change_turn(here, event);
}

static void on_switch(void *data, bool preempted, struct task_struct *from, struct task_struct *to,
		      unsigned int state)
{
	struct ks_parking *parking = data;

	follow(parking, parking->counts_leavers ? from : to);
}

/* Runs after the task set has admitted the task. */
static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *image)
{
	unsigned long flags;

	local_irq_save(flags);
	follow(data, task);
	local_irq_restore(flags);
}

bool ks_parking_overflowed(struct ks_parking *parking, struct perf_event *event)
{
	struct ks_parking_cpu *here = this_cpu_ptr(parking->cpus);

	if (READ_ONCE(here->event) != event)
		return false;
	if (unlikely(!READ_ONCE(here->in_target))) {
		/* With a frequency, the kernel has been shortening the endless period at each tick. */
		ks_perf_set_period_length(event, KS_ENDLESS_PERIOD);
		return false;
	}
	return true;
}

struct adoption {
	struct ks_parking *parking;
	struct perf_event *event;
	u32 gone;
};

static void adopt_here(void *data)
{
	const struct adoption *adoption = data;
	struct ks_parking_cpu *here = this_cpu_ptr(adoption->parking->cpus);
	struct perf_event *event = adoption->event;
	bool was_running = ks_perf_pause(event);

	here->period = ks_perf_period_begun(event, ks_perf_period_length(event), adoption->gone);
	park(event);
	WRITE_ONCE(here->in_target, false);
	WRITE_ONCE(here->event, event);
	if (was_running)
		ks_perf_resume(event);
	follow(adoption->parking, current);
}

/* The first period is a random part of one, or a short stay on a CPU would never be sampled. */
void ks_parking_adopt(struct ks_parking *parking, unsigned int cpu)
{
	struct adoption adoption = { parking, ks_counter_event_on(parking->counter, cpu),
				     get_random_u32() };

	if (adoption.event)
		smp_call_function_single(cpu, adopt_here, &adoption, true);
}

/* Its readers have interrupts off, so they are done once each CPU has taken one. */
void ks_parking_forget(struct ks_parking *parking, unsigned int cpu)
{
	WRITE_ONCE(per_cpu_ptr(parking->cpus, cpu)->event, NULL);
	kick_all_cpus_sync();
}

int ks_parking_start(struct ks_parking *parking, struct netlink_ext_ack *why)
{
	unsigned int cpu;
	int error;

	error = ks_hook_attach(&parking->on_exec, sched_process_exec, on_exec, parking,
			       KS_HOOK_COUNTERS);
	error = error ?:
			ks_hook_attach(&parking->on_switch, sched_switch, on_switch, parking,
				       KS_HOOK_COUNTERS);
	if (error)
		return ks_refuse(why, error, "cannot hook context switches");
	for_each_possible_cpu(cpu)
		ks_parking_adopt(parking, cpu);
	return 0;
}

void ks_parking_stop(struct ks_parking *parking)
{
	unsigned int cpu;

	ks_hook_detach(&parking->on_switch);
	ks_hook_detach(&parking->on_exec);
	for_each_possible_cpu(cpu)
		WRITE_ONCE(per_cpu_ptr(parking->cpus, cpu)->event, NULL);
	kick_all_cpus_sync();
}
