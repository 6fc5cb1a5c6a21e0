/* SPDX-License-Identifier: GPL-2.0-only */
/* What a session watches: some tasks, a cgroup or the machine, on some CPUs or all. */
#ifndef KS_TASK_TARGET_H
#define KS_TASK_TARGET_H

#include <linux/cgroup.h>
#include <linux/cpumask.h>

#include "compat/refusal.h"
#include "task/set.h"

struct ks_id_list {
	const u32 *ids;
	u32 count;
};

/* Ids and the descriptor are the calling process's. */
struct ks_target_config {
	struct ks_id_list pids;
	struct ks_id_list tids;
	struct ks_id_list cpus;
	int cgroup_fd; /* or -1 */
	bool on_exec;
	u32 task_data_size; /* if not 0, every thread in the target gets this much room */
	bool keep_departed;
};

struct ks_target {
	bool by_task; /* the set decides; otherwise it only holds data, if it exists */
	bool by_cpu;
	bool in_inner_namespace; /* kept here, as every fork writes beside the namespace's level */
	struct ks_task_set *tasks;
	struct cgroup *cgroup;
	struct pid_namespace *namespace; /* the owner's, for the pids in records */
	cpumask_var_t cpus;
};

/* Also after a failure, @target needs ks_target_detach(), ks_hooks_wait() and this release. */
int ks_target_init(struct ks_target *target, const struct ks_target_config *config,
		   struct netlink_ext_ack *why);
void ks_target_detach(struct ks_target *target);
void ks_target_release(struct ks_target *target);

/* Whether a thread that is in the target, or could join it, uses @mm. In process context. */
bool ks_target_may_use(const struct ks_target *target, const struct mm_struct *mm);

/* No ids means every possible CPU. */
int ks_cpus_from_ids(struct cpumask *cpus, const struct ks_id_list *ids,
		     struct netlink_ext_ack *why);

/* These work from any context, with preemption off or under RCU. */

/* Whether events of @task can count, now or after its exec. */
static inline bool ks_target_follows(const struct ks_target *target, struct task_struct *task)
{
	if (target->by_task)
		return ks_task_set_find(target->tasks, task);
	return !target->cgroup || task_under_cgroup_hierarchy(task, target->cgroup);
}

static __always_inline bool ks_target_has_this_cpu(const struct ks_target *target)
{
	return !target->by_cpu || cpumask_test_cpu(smp_processor_id(), target->cpus);
}

static __always_inline bool ks_target_has_task(const struct ks_target *target,
					       struct task_struct *task)
{
	if (target->by_task) {
		const struct ks_task *member = ks_task_set_find(target->tasks, task);

		return member && !READ_ONCE(member->awaits_exec);
	}
	return !target->cgroup || task_under_cgroup_hierarchy(task, target->cgroup);
}

/* Whether an event here and now counts. */
static __always_inline bool ks_target_has_current(const struct ks_target *target)
{
	return ks_target_has_this_cpu(target) && ks_target_has_task(target, current);
}

static inline bool ks_target_has_sleeper(const struct ks_target *target, struct task_struct *task)
{
	return cpumask_test_cpu(task_cpu(task), target->cpus) && ks_target_has_task(target, task);
}

/* The room that the target keeps with @task, from byte @offset on, or NULL. */
static __always_inline void *ks_target_task_data(const struct ks_target *target,
						 const struct task_struct *task, u32 offset)
{
	struct ks_task *member = ks_task_set_find(target->tasks, task);

	return member ? (void *)member->data + offset : NULL;
}

#endif
