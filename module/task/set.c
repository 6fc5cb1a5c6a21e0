// SPDX-License-Identifier: GPL-2.0-only
#include "task/set.h"

#include <linux/binfmts.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "compat/kernel.h"

#define MAX_DEPARTED 65536

static int add(struct ks_task_set *set, struct task_struct *task, bool awaits_exec)
{
	struct ks_task *member;
	unsigned long flags;

	/* Whole lines: other CPUs read this on their way along a chain. */
	member = kzalloc(L1_CACHE_ALIGN(sizeof(*member) + set->config.data_size),
			 GFP_ATOMIC | __GFP_NOWARN);
	if (!member)
		return -ENOMEM;
	member->task = task;
	member->awaits_exec = awaits_exec;
	member->pid = task_tgid_nr_ns(task, set->config.namespace);
	member->tid = task_pid_nr_ns(task, set->config.namespace);

	spin_lock_irqsave(&set->lock, flags);
	if (!ks_task_set_find(set, task)) {
		member->serial = ++set->last_serial;
		set->count++;
		list_add_tail(&member->list, &set->members);
		hash_add_rcu(set->table, &member->node, (unsigned long)task);
		member = NULL;
	}
	spin_unlock_irqrestore(&set->lock, flags);
	kfree(member);
	return 0;
}

int ks_task_set_add(struct ks_task_set *set, struct task_struct *task)
{
	return add(set, task, set->config.on_exec);
}

/* Unlike sched_process_fork, this also sees io_uring's threads. */
static void on_fork(void *data, struct task_struct *child, KS_CLONE_FLAGS clone_flags)
{
	struct ks_task_set *set = data;
	struct ks_task *member;

	rcu_read_lock();
	member = ks_task_set_find(set, current);
	if ((member || set->config.everyone) && add(set, child, member && member->awaits_exec))
		atomic64_inc(&set->dropped);
	rcu_read_unlock();
}

static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *image)
{
	struct ks_task_set *set = data;
	struct ks_task *member;

	rcu_read_lock();
	member = ks_task_set_find(set, task);
	if (member) {
		WRITE_ONCE(member->awaits_exec, false);
		/* By this test the kernel has just dropped the task's own counters. */
		if (READ_ONCE(set->have_counters) && !ks_owner_may_dump(task))
			atomic64_inc(&set->setuid_execs);
	}
	rcu_read_unlock();
}

/* Later than its exit, which probes and counts should still see. */
static void on_free(void *data, struct task_struct *task)
{
	struct ks_task_set *set = data;
	struct ks_task *member;
	unsigned long flags;

	rcu_read_lock();
	member = ks_task_set_find(set, task);
	rcu_read_unlock();
	if (!member)
		return;

	spin_lock_irqsave(&set->lock, flags);
	hash_del_rcu(&member->node);
	set->count--;
	if (set->config.keep_departed && set->departed_count < MAX_DEPARTED) {
		list_move_tail(&member->list, &set->departed);
		set->departed_count++;
	} else {
		if (set->config.keep_departed)
			atomic64_inc(&set->dropped);
		list_del(&member->list);
		kfree_rcu(member, rcu);
	}
	spin_unlock_irqrestore(&set->lock, flags);
}

struct ks_task_set *ks_task_set_create(const struct ks_task_set_config *config)
{
	struct ks_task_set *set = kvzalloc(sizeof(*set), GFP_KERNEL);
	int error;

	if (!set)
		return ERR_PTR(-ENOMEM);
	set->config = *config;
	spin_lock_init(&set->lock);
	INIT_LIST_HEAD(&set->members);
	INIT_LIST_HEAD(&set->departed);

	/* First the way out, so that nothing can join and miss it. */
	error = ks_hook_attach(&set->free, sched_process_free, on_free, set, KS_HOOK_TASKS);
	if (!error)
		error = ks_hook_attach(&set->exec, sched_process_exec, on_exec, set, KS_HOOK_TASKS);
	if (!error && config->inherit)
		error = ks_hook_attach(&set->fork, task_newtask, on_fork, set, KS_HOOK_TASKS);
	if (!error)
		return set;
	ks_task_set_detach(set);
	ks_hooks_wait();
	ks_task_set_destroy(set);
	return ERR_PTR(error);
}

void ks_task_set_detach(struct ks_task_set *set)
{
	ks_hook_detach(&set->fork);
	ks_hook_detach(&set->exec);
	ks_hook_detach(&set->free);
}

void ks_task_set_destroy(struct ks_task_set *set)
{
	struct ks_task *member, *next;

	if (!set)
		return;
	list_splice(&set->departed, &set->members);
	list_for_each_entry_safe(member, next, &set->members, list)
		kfree(member);
	kvfree(set);
}

struct ks_task_snapshot *ks_task_set_snapshot(struct ks_task_set *set, u64 after)
{
	u32 room = READ_ONCE(set->count);
	struct ks_task_snapshot *snapshot;
	struct ks_task *member;

	snapshot = kvzalloc(struct_size(snapshot, members, room), GFP_KERNEL);
	if (!snapshot)
		return NULL;
	snapshot->last_serial = after;
	spin_lock_irq(&set->lock);
	list_for_each_entry(member, &set->members, list) {
		if (member->serial <= after || snapshot->count == room)
			continue;
		snapshot->last_serial = member->serial;
		snapshot->members[snapshot->count].task = get_task_struct(member->task);
		snapshot->members[snapshot->count++].awaits_exec = member->awaits_exec;
	}
	spin_unlock_irq(&set->lock);
	return snapshot;
}

void ks_task_snapshot_free(struct ks_task_snapshot *snapshot)
{
	u32 i;

	for (i = 0; i < snapshot->count; i++)
		put_task_struct(snapshot->members[i].task);
	kvfree(snapshot);
}

void ks_task_set_visit(struct ks_task_set *set,
		       bool (*visit)(struct ks_task *member, bool departed, void *context),
		       void *context)
{
	struct ks_task *member, *next;

	spin_lock_irq(&set->lock);
	list_for_each_entry(member, &set->members, list)
		if (!visit(member, false, context))
			goto unlock;
	list_for_each_entry_safe(member, next, &set->departed, list) {
		if (!visit(member, true, context))
			break;
		set->departed_count--;
		list_del(&member->list);
		kfree_rcu(member, rcu);
	}
unlock:
	spin_unlock_irq(&set->lock);
}
