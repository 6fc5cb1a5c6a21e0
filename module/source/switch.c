// SPDX-License-Identifier: GPL-2.0-only
#include "source/switch.h"

#include <linux/sched/clock.h>
#include <linux/slab.h>
#include <trace/events/sched.h>

#include "compat/perf.h"

/* Touched only on its own CPU, with interrupts off. */
struct switch_cpu {
	u64 since; /* 0 before the first reading */
	struct {
		u64 event_id; /* a CPU that has been offline has a new event */
		u64 value;
	} last[KSONDE_MAX_SWITCH_COUNTERS];
	struct ks_run_counts run_counts;
};

struct ks_switch_counts {
	const struct ks_target *target;
	bool per_thread;
	struct switch_cpu __percpu *cpus;
	struct ks_counter *counters[KSONDE_MAX_SWITCH_COUNTERS];
	u32 count;
	bool running;
	struct ks_hook on_switch, on_exec;
};

struct ks_switch_counts *ks_switch_counts_create(const struct ks_target *target, bool per_thread)
{
	struct ks_switch_counts *switch_counts = kzalloc(sizeof(*switch_counts), GFP_KERNEL);

	if (!switch_counts)
		return NULL;
	switch_counts->target = target;
	switch_counts->per_thread = per_thread;
	switch_counts->cpus = alloc_percpu(struct switch_cpu);
	if (switch_counts->cpus)
		return switch_counts;
	kfree(switch_counts);
	return NULL;
}

void ks_switch_counts_destroy(struct ks_switch_counts *switch_counts)
{
	if (!switch_counts)
		return;
	free_percpu(switch_counts->cpus);
	kfree(switch_counts);
}

int ks_switch_counts_add(struct ks_switch_counts *switch_counts, struct ks_counter *counter,
			 struct netlink_ext_ack *why)
{
	if (switch_counts->count == KSONDE_MAX_SWITCH_COUNTERS)
		return ks_refuse(why, -ERANGE,
				 KS_LIMIT("the most that is counted at context switches",
					  KSONDE_MAX_SWITCH_COUNTERS, "events"));
	switch_counts->counters[switch_counts->count++] = counter;
	return 0;
}

u32 ks_switch_counts_count(const struct ks_switch_counts *switch_counts)
{
	return switch_counts->count;
}

static struct ks_run_counts *counts_of_current(const struct ks_switch_counts *switch_counts)
{
	return switch_counts->per_thread ? ks_target_task_data(switch_counts->target, current, 0) :
					   NULL;
}

static struct perf_event *event_here(const struct ks_switch_counts *switch_counts, u32 number)
{
	return rcu_dereference_sched(this_cpu_ptr(switch_counts->counters[number]->on_cpu)->event);
}

static void credit(struct ks_run_counts *run_counts, u32 number, u64 events, u64 paused_ns)
{
	if (!run_counts)
		return;
	run_counts->counters[number].value += events;
	run_counts->counters[number].paused_ns += paused_ns;
}

/* Gives what was counted on this CPU since the last time to current. Interrupts are off. */
static void settle_this_cpu(void *data)
{
	struct ks_switch_counts *switch_counts = data;
	struct switch_cpu *cpu = this_cpu_ptr(switch_counts->cpus);
	struct ks_run_counts *of_cpu = NULL, *of_thread = NULL;
	u64 now = local_clock(), time = now - cpu->since;
	u32 i;

	if (cpu->since && ks_target_has_current(switch_counts->target)) {
		of_cpu = &cpu->run_counts;
		of_cpu->enabled_ns += time;
		of_thread = counts_of_current(switch_counts);
	}
	if (of_thread) {
		of_thread->enabled_ns += time;
		memcpy(of_thread->comm, current->comm, sizeof(of_thread->comm));
	}
	cpu->since = now;

	for (i = 0; i < switch_counts->count; i++) {
		struct perf_event *event = event_here(switch_counts, i);
		u64 value, events = 0, paused_ns = time;

		if (event && ks_perf_read_local(event, &value)) {
			if (cpu->last[i].event_id == event->id) {
				events = value - cpu->last[i].value;
				paused_ns = 0;
			}
			cpu->last[i].event_id = event->id;
			cpu->last[i].value = value;
		}
		credit(of_cpu, i, events, paused_ns);
		credit(of_thread, i, events, paused_ns);
	}
}

void ks_switch_counts_read_current(void *data, u64 *values)
{
	const struct ks_switch_counts *switch_counts = data;
	const struct switch_cpu *cpu = this_cpu_ptr(switch_counts->cpus);
	const struct ks_run_counts *run_counts;
	unsigned long flags;
	u32 i;

	if (is_idle_task(current) && !rcu_is_watching())
		return;
	/* An idle task has no account, but stays on its CPU. */
	run_counts = is_idle_task(current) ? &cpu->run_counts : counts_of_current(switch_counts);
	local_irq_save(flags);
	for (i = 0; run_counts && i < switch_counts->count; i++) {
		struct perf_event *event = event_here(switch_counts, i);
		u64 value;

		values[i] = run_counts->counters[i].value;
		if (event && event->id == cpu->last[i].event_id &&
		    ks_perf_read_local(event, &value))
			values[i] += value - cpu->last[i].value;
	}
	local_irq_restore(flags);
}

static void on_switch(void *data, bool preempted, struct task_struct *from, struct task_struct *to,
		      unsigned int state)
{
	settle_this_cpu(data);
}

/* Runs before the task set admits the task, so what it did up to its exec is left out. */
static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *image)
{
	unsigned long flags;

	local_irq_save(flags);
	settle_this_cpu(data);
	local_irq_restore(flags);
}

int ks_switch_counts_start(struct ks_switch_counts *switch_counts, struct netlink_ext_ack *why)
{
	int error;

	error = ks_hook_attach(&switch_counts->on_exec, sched_process_exec, on_exec, switch_counts,
			       KS_HOOK_SWITCH_COUNTS);
	if (!error)
		error = ks_hook_attach(&switch_counts->on_switch, sched_switch, on_switch,
				       switch_counts, KS_HOOK_SWITCH_COUNTS);
	if (error)
		return ks_refuse(why, error, "cannot hook context switches");
	switch_counts->running = true;
	ks_switch_counts_settle(switch_counts);
	return 0;
}

void ks_switch_counts_stop(struct ks_switch_counts *switch_counts)
{
	ks_switch_counts_settle(switch_counts);
	switch_counts->running = false;
	ks_hook_detach(&switch_counts->on_switch);
	ks_hook_detach(&switch_counts->on_exec);
	ks_hooks_wait();
}

void ks_switch_counts_settle(struct ks_switch_counts *switch_counts)
{
	if (switch_counts->running)
		on_each_cpu_mask(switch_counts->target->cpus, settle_this_cpu, switch_counts, true);
}

void ks_run_counts_read(const struct ks_run_counts *run_counts, struct ksonde_count *count)
{
	u64 enabled_ns = READ_ONCE(run_counts->enabled_ns);
	u64 paused_ns = READ_ONCE(run_counts->counters[count->source].paused_ns);

	count->value += READ_ONCE(run_counts->counters[count->source].value);
	count->enabled_ns += enabled_ns;
	count->running_ns += enabled_ns - min(paused_ns, enabled_ns);
}

const struct ks_run_counts *ks_switch_counts_of_cpu(const struct ks_switch_counts *switch_counts,
						    unsigned int cpu)
{
	return &per_cpu_ptr(switch_counts->cpus, cpu)->run_counts;
}
