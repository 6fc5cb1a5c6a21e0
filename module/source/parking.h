/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Makes a counter on each CPU sample only the target's threads. While another task runs, the
 * counter is parked: it has an endless period, and its own is kept for the target's next turn.
 *
 * Counters on the threads themselves would each start a fresh period, and so never sample a thread
 * that lives less than one. The kernel also takes them away at a setuid exec, and before an
 * exiting process frees its memory.
 */
#ifndef KS_SOURCE_PARKING_H
#define KS_SOURCE_PARKING_H

#include "compat/perf_period.h"
#include "source/counter.h"

/* Touched only on its own CPU, with interrupts off, apart from the clearing of @event. */
struct ks_parking_cpu {
	struct perf_event *event;
	bool in_target;
	struct ks_perf_period period; /* the target's, while it is parked */
};

struct ks_parking {
	const struct ks_counter *counter;
	struct ks_parking_cpu __percpu *cpus;
	bool counts_leavers; /* the event is the switch itself, and the leaving thread's */
	struct ks_hook on_switch, on_exec;
};

/* For a prepared @counter. Also after a failure, @parking needs its release. */
int ks_parking_init(struct ks_parking *parking, const struct ks_counter *counter);
void ks_parking_release(struct ks_parking *parking);

/* After the counter's start, and before its stop. */
int ks_parking_start(struct ks_parking *parking, struct netlink_ext_ack *why);
void ks_parking_stop(struct ks_parking *parking);

/* Before and after the counter gets a new event on @cpu. */
void ks_parking_forget(struct ks_parking *parking, unsigned int cpu);
void ks_parking_adopt(struct ks_parking *parking, unsigned int cpu);

/* In an overflow handler: whether the period that has ended was the target's. */
bool ks_parking_overflowed(struct ks_parking *parking, struct perf_event *event);

#endif
