/* SPDX-License-Identifier: GPL-2.0-only */
/* A set of threads that follows fork, exec and their end, with room for a session's data. */
#ifndef KS_TASK_SET_H
#define KS_TASK_SET_H

#include <linux/hashtable.h>
#include <linux/pid_namespace.h>
#include <linux/sched.h>

#include "compat/hook.h"

/* It is removed before its task is freed, so the address is a safe key and needs no reference. */
struct ks_task {
	struct hlist_node node;
	struct task_struct *task;
	bool awaits_exec;
	u32 pid;
	u32 tid;
	u64 serial; /* rises in the order of joining, from 1 */
	struct list_head list;
	struct rcu_head rcu;
	u64 data[];
};

struct ks_task_set_config {
	struct pid_namespace *namespace; /* borrowed */
	bool inherit; /* what a member starts is a member */
	bool everyone;
	bool on_exec;
	bool keep_departed; /* for ks_task_set_visit() */
	u32 data_size;
};

struct ks_task_set {
	struct ks_task_set_config config;
	spinlock_t lock; /* taken in softirq too; event handlers only read, under RCU */
	struct list_head members;
	struct list_head departed;
	u32 count;
	u32 departed_count;
	u64 last_serial;
	bool have_counters; /* of their own; those on CPUs outlast a setuid exec */
	atomic64_t dropped;
	atomic64_t setuid_execs;
	struct ks_hook fork, exec, free;
	DECLARE_HASHTABLE(table, 12);
};

/* Follows from now on; members are added afterwards, so that no child slips through. */
struct ks_task_set *ks_task_set_create(const struct ks_task_set_config *config);
/* Stops following. Look-ups must have ended, since keys can now go stale. */
void ks_task_set_detach(struct ks_task_set *set);
/* After detaching and ks_hooks_wait(). */
void ks_task_set_destroy(struct ks_task_set *set);

/* Under RCU, in which @task was found. */
int ks_task_set_add(struct ks_task_set *set, struct task_struct *task);

/* From any context, with preemption off or under RCU. */
static __always_inline struct ks_task *ks_task_set_find(struct ks_task_set *set,
							const struct task_struct *task)
{
	struct ks_task *member;

	hash_for_each_possible_rcu_notrace(set->table, member, node, (unsigned long)task)
		if (member->task == task)
			return member;
	return NULL;
}

struct ks_task_snapshot {
	u64 last_serial;
	u32 count;
	struct {
		struct task_struct *task;
		bool awaits_exec;
	} members[];
};

/* The members that joined after serial @after, each with a reference. */
struct ks_task_snapshot *ks_task_set_snapshot(struct ks_task_set *set, u64 after);
void ks_task_snapshot_free(struct ks_task_snapshot *snapshot);

/*
 * Calls @visit, under the lock, for each member and then each departed one, until it
 * returns false. The departed that it has taken are forgotten.
 */
void ks_task_set_visit(struct ks_task_set *set,
		       bool (*visit)(struct ks_task *member, bool departed, void *context),
		       void *context);

#endif
