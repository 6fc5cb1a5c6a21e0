/* SPDX-License-Identifier: GPL-2.0-only */
/* One perf event, put on each of a target's threads or CPUs. */
#ifndef KS_SOURCE_COUNTER_H
#define KS_SOURCE_COUNTER_H

#include <linux/perf_event.h>

#include "source/source.h"

struct ks_reading {
	u64 value;
	u64 enabled_ns;
	u64 running_ns;
};

struct ks_counter_cpu {
	struct perf_event __rcu *event;
	struct ks_reading retired; /* by earlier events here */
};

struct ks_counter {
	/* The owner sets these, before ks_counter_prepare(). */
	struct perf_event_attr attr;
	perf_overflow_handler_t handler;
	void *handler_context;
	const struct ks_target *target;
	bool per_task;

	cpumask_var_t cpus;
	struct ks_counter_cpu __percpu *on_cpu;
	struct list_head on_tasks;
	struct ks_reading retired_on_tasks;
};

/*
 * Adds the event that @config names to counter->attr, and sees whether this machine has it.
 * Also after a failure, @counter needs its release.
 */
int ks_counter_prepare(struct ks_counter *counter, const struct ks_source_config *config,
		       struct netlink_ext_ack *why);
void ks_counter_release(struct ks_counter *counter);

int ks_counter_start(struct ks_counter *counter, struct netlink_ext_ack *why);
/* The kernel takes a CPU's counters away when it goes offline, and does not put them back. */
int ks_counter_cpu_online(struct ks_counter *counter, unsigned int cpu);
/* Once nothing reads its events through on_cpu. */
void ks_counter_stop(struct ks_counter *counter);

/* Under the session's lock. NULL if there is none. */
static inline struct perf_event *ks_counter_event_on(const struct ks_counter *counter,
						     unsigned int cpu)
{
	return rcu_dereference_protected(per_cpu_ptr(counter->on_cpu, cpu)->event, true);
}

/* Of one CPU, or everything for KSONDE_COUNT_ALL_CPUS. */
struct ks_reading ks_counter_read(struct ks_counter *counter, u32 cpu);

#endif
