/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Shares out per-CPU counters at each context switch. That gives what in-kernel perf
 * events cannot: counts for each thread, for a cgroup, and for some tasks on each CPU.
 */
#ifndef KS_SOURCE_SWITCH_H
#define KS_SOURCE_SWITCH_H

#include "source/counter.h"

/* What ran in the target, on one CPU or in one thread. Only its own CPU or thread writes it. */
struct ks_run_counts {
	char comm[TASK_COMM_LEN];
	u64 enabled_ns;
	struct {
		u64 value;
		u64 paused_ns; /* the counter was not on the PMU */
	} counters[KSONDE_MAX_SWITCH_COUNTERS];
};

struct ks_switch_counts;

/* If @per_thread, the data of the target's tasks begins with a struct ks_run_counts. */
struct ks_switch_counts *ks_switch_counts_create(const struct ks_target *target, bool per_thread);
void ks_switch_counts_destroy(struct ks_switch_counts *switch_counts);

/* Takes a pinned per-CPU counter, before the start. They are numbered from 0. */
int ks_switch_counts_add(struct ks_switch_counts *switch_counts, struct ks_counter *counter,
			 struct netlink_ext_ack *why);
u32 ks_switch_counts_count(const struct ks_switch_counts *switch_counts);
/* After the counters' start, and before their stop. */
int ks_switch_counts_start(struct ks_switch_counts *switch_counts, struct netlink_ext_ack *why);
void ks_switch_counts_stop(struct ks_switch_counts *switch_counts);

/* Accounts for the threads that are running now. */
void ks_switch_counts_settle(struct ks_switch_counts *switch_counts);
/* From any context: what each counter has counted in this thread so far. Skips what it cannot read. */
void ks_switch_counts_read_current(void *switch_counts, u64 *values);
/* Adds counter number count->source. */
void ks_run_counts_read(const struct ks_run_counts *run_counts, struct ksonde_count *count);
const struct ks_run_counts *ks_switch_counts_of_cpu(const struct ks_switch_counts *switch_counts,
						    unsigned int cpu);

#endif
