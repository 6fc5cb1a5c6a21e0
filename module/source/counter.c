// SPDX-License-Identifier: GPL-2.0-only
#include "source/counter.h"

#include <linux/delay.h>
#include <linux/security.h>
#include <linux/slab.h>

#include "compat/perf.h"

/* The id of ftrace:function, which would call us from every function. */
#define FUNCTION_TRACEPOINT 1
#define ATTACH_ROUNDS 8

struct task_event {
	struct list_head list;
	struct perf_event *event;
};

static struct perf_event *create_event(struct ks_counter *counter, struct perf_event_attr *attr,
				       int cpu, struct task_struct *task)
{
	return perf_event_create_kernel_counter(attr, cpu, task, counter->handler,
						counter->handler_context);
}

/* The kernel checks little of an in-kernel caller's attributes, so they are built here. */
static void describe_event(struct perf_event_attr *attr, const struct ks_source_config *config)
{
	attr->size = sizeof(*attr);
	attr->type = config->perf_type;
	attr->config = config->perf_config[0];
	attr->config1 = config->perf_config[1];
	attr->config2 = config->perf_config[2];
	attr->exclude_user = !!(config->perf_exclude & KSONDE_EXCLUDE_USER);
	attr->exclude_kernel = !!(config->perf_exclude & KSONDE_EXCLUDE_KERNEL);
	attr->exclude_hv = !!(config->perf_exclude & KSONDE_EXCLUDE_HYPERVISOR);
	attr->exclude_idle = !!(config->perf_exclude & KSONDE_EXCLUDE_IDLE);
	attr->exclude_host = !!(config->perf_exclude & KSONDE_EXCLUDE_HOST);
	attr->exclude_guest = !!(config->perf_exclude & KSONDE_EXCLUDE_GUEST);
}

static int check_pmu(const struct ks_counter *counter, const struct pmu *pmu,
		     struct netlink_ext_ack *why)
{
	const struct perf_event_attr *attr = &counter->attr;

	if (pmu->capabilities & PERF_PMU_CAP_ITRACE)
		return ks_refuse(why, -EOPNOTSUPP, "processor traces are not supported");
	if (attr->sample_period && pmu->capabilities & PERF_PMU_CAP_NO_INTERRUPT)
		return ks_refuse(why, -EOPNOTSUPP, "this event can be counted but not sampled");
	if ((attr->pinned || counter->target->by_task) && pmu->task_ctx_nr == perf_invalid_context)
		return ks_refuse(why, -EOPNOTSUPP, "this event is the machine's, and no task's");
	/* Probes and clocks by a PMU's own number would get round our checks on them. */
	if (attr->type >= PERF_TYPE_MAX && pmu->task_ctx_nr == perf_sw_context &&
	    (attr->sample_period || attr->config1 || attr->config2))
		return ks_refuse(why, -EOPNOTSUPP,
				 "this PMU's events can only be counted, plainly");
	return 0;
}

static int try_event(struct ks_counter *counter, bool bare, struct netlink_ext_ack *why)
{
	unsigned int cpu = cpumask_first_and(counter->cpus, cpu_online_mask);
	struct perf_event_attr *attr;
	struct perf_event *event;
	int error;

	if (cpu >= nr_cpu_ids)
		return ks_refuse(why, -EOPNOTSUPP,
				 "none of the target's online CPUs has this event");
	attr = kmemdup(&counter->attr, sizeof(*attr), GFP_KERNEL);
	if (!attr)
		return -ENOMEM;
	attr->disabled = true;
	if (bare) {
		attr->config1 = 0;
		attr->config2 = 0;
	}
	event = counter->per_task ? create_event(counter, attr, -1, current) :
				    create_event(counter, attr, cpu, NULL);
	kfree(attr);
	if (event == ERR_PTR(-ENOMEM))
		return -ENOMEM;
	if (IS_ERR(event))
		return ks_refuse(why, -EOPNOTSUPP,
				 "this machine lacks the event, or cannot use it in this way");
	error = check_pmu(counter, event->pmu, why);
	perf_event_release_kernel(event);
	return error;
}

int ks_counter_prepare(struct ks_counter *counter, const struct ks_source_config *config,
		       struct netlink_ext_ack *why)
{
	int error;

	INIT_LIST_HEAD(&counter->on_tasks);
	if (security_locked_down(LOCKDOWN_PERF))
		return ks_refuse(why, -EPERM, "the kernel is locked down against perf events");
	if (config->perf_type == PERF_TYPE_BREAKPOINT ||
	    (config->perf_type == PERF_TYPE_TRACEPOINT &&
	     (u32)config->perf_config[0] == FUNCTION_TRACEPOINT))
		return ks_refuse(why, -EINVAL,
				 "breakpoints and ftrace:function are not safe to use");
	describe_event(&counter->attr, config);

	counter->on_cpu = alloc_percpu(struct ks_counter_cpu);
	if (!counter->on_cpu || !zalloc_cpumask_var(&counter->cpus, GFP_KERNEL))
		return -ENOMEM;
	error = ks_cpus_from_ids(counter->cpus, &config->cpus, why);
	if (error)
		return error;
	cpumask_and(counter->cpus, counter->cpus, counter->target->cpus);
	/* With a function or address in these, the mere trial would arm a probe PMU's probe. */
	if (config->perf_type >= PERF_TYPE_MAX && (counter->attr.config1 || counter->attr.config2))
		error = try_event(counter, true, why);
	return error ?: try_event(counter, false, why);
}

void ks_counter_release(struct ks_counter *counter)
{
	free_percpu(counter->on_cpu);
	free_cpumask_var(counter->cpus);
}

static void add_reading(struct ks_reading *sum, struct perf_event *event)
{
	u64 enabled, running;

	sum->value += perf_event_read_value(event, &enabled, &running);
	sum->enabled_ns += enabled;
	sum->running_ns += running;
}

static void retire(struct perf_event *event, struct ks_reading *sum)
{
	if (!event->attr.sample_period)
		add_reading(sum, event);
	perf_event_release_kernel(event);
}

static void leave_cpu(struct ks_counter *counter, unsigned int cpu, bool has_readers)
{
	struct ks_counter_cpu *here = per_cpu_ptr(counter->on_cpu, cpu);
	struct perf_event *event = ks_counter_event_on(counter, cpu);

	if (!event)
		return;
	RCU_INIT_POINTER(here->event, NULL);
	if (has_readers)
		synchronize_rcu();
	retire(event, &here->retired);
}

int ks_counter_cpu_online(struct ks_counter *counter, unsigned int cpu)
{
	struct perf_event *event;

	if (counter->per_task || !cpumask_test_cpu(cpu, counter->cpus))
		return 0;
	/* Only the counts at context switches read an event from outside, and they pin it. */
	leave_cpu(counter, cpu, counter->attr.pinned);
	event = create_event(counter, &counter->attr, cpu, NULL);
	if (IS_ERR(event))
		return PTR_ERR(event) == -ENODEV ? 0 : PTR_ERR(event); /* offline again */
	rcu_assign_pointer(per_cpu_ptr(counter->on_cpu, cpu)->event, event);
	return READ_ONCE(event->state) == PERF_EVENT_STATE_ERROR ? -ENOSPC : 0;
}

static bool has_inherited(struct ks_counter *counter, const struct task_struct *task)
{
	struct task_event *placed;
	int looks;

	/* More than once, since a swap can move the event behind a look in progress. */
	for (looks = 0; looks < 3; looks++)
		list_for_each_entry(placed, &counter->on_tasks, list)
			if (ks_perf_inherited_by(placed->event, task))
				return true;
	return false;
}

static int put_on_task(struct ks_counter *counter, struct task_struct *task, bool awaits_exec)
{
	struct task_event *placed = kzalloc(sizeof(*placed), GFP_KERNEL);
	int error;

	if (!placed)
		return -ENOMEM;
	counter->attr.inherit = counter->target->tasks->config.inherit;
	counter->attr.disabled = awaits_exec;
	counter->attr.enable_on_exec = awaits_exec;
	placed->event = create_event(counter, &counter->attr, -1, task);
	error = PTR_ERR_OR_ZERO(placed->event);
	if (error)
		kfree(placed);
	else
		list_add_tail(&placed->list, &counter->on_tasks);
	return error == -ESRCH ? 0 : error;
}

/* A thread born meanwhile has the event already if its parent had it, and must not get two. */
static int put_on_tasks(struct ks_counter *counter)
{
	bool running = false;
	int error = 0, round;
	u64 done = 0;

	WRITE_ONCE(counter->target->tasks->have_counters, true);
	for (round = 0; round < ATTACH_ROUNDS && !error; round++) {
		struct ks_task_snapshot *tasks = ks_task_set_snapshot(counter->target->tasks, done);
		u32 i;

		if (!tasks)
			return -ENOMEM;
		for (i = 0; i < tasks->count && !error; i++) {
			running |= !tasks->members[i].awaits_exec;
			if (fatal_signal_pending(current))
				error = -EINTR;
			else if (!round || !has_inherited(counter, tasks->members[i].task))
				error = put_on_task(counter, tasks->members[i].task,
						    tasks->members[i].awaits_exec);
		}
		done = tasks->last_serial;
		ks_task_snapshot_free(tasks);
		if (!i)
			break;
		/* Lets a fork that has passed the point of inheriting come to its end. */
		if (running && !round)
			msleep(20);
	}
	return error;
}

int ks_counter_start(struct ks_counter *counter, struct netlink_ext_ack *why)
{
	unsigned int cpu;
	int error = 0;

	if (counter->per_task)
		error = put_on_tasks(counter);
	else
		for_each_online_cpu(cpu)
			error = error ?: ks_counter_cpu_online(counter, cpu);
	if (error == -ENOSPC)
		return ks_refuse(why, error, "there are more events than free hardware counters");
	return error ? ks_refuse(why, error, "the kernel would not put the event on the target") :
		       0;
}

void ks_counter_stop(struct ks_counter *counter)
{
	struct task_event *placed, *next;
	unsigned int cpu;

	list_for_each_entry_safe(placed, next, &counter->on_tasks, list) {
		retire(placed->event, &counter->retired_on_tasks);
		list_del(&placed->list);
		kfree(placed);
	}
	for_each_possible_cpu(cpu)
		leave_cpu(counter, cpu, false);
}

struct ks_reading ks_counter_read(struct ks_counter *counter, u32 wanted)
{
	struct ks_reading sum = counter->retired_on_tasks;
	struct task_event *placed;
	unsigned int cpu;

	list_for_each_entry(placed, &counter->on_tasks, list)
		add_reading(&sum, placed->event);
	for_each_possible_cpu(cpu) {
		const struct ks_reading *retired = &per_cpu_ptr(counter->on_cpu, cpu)->retired;

		if (wanted != KSONDE_COUNT_ALL_CPUS && cpu != wanted)
			continue;
		sum.value += retired->value;
		sum.enabled_ns += retired->enabled_ns;
		sum.running_ns += retired->running_ns;
		if (ks_counter_event_on(counter, cpu))
			add_reading(&sum, ks_counter_event_on(counter, cpu));
	}
	return sum;
}
