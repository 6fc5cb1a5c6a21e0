// SPDX-License-Identifier: GPL-2.0-only
#include "task/target.h"

#include <linux/sched/signal.h>

int ks_cpus_from_ids(struct cpumask *cpus, const struct ks_id_list *ids,
		     struct netlink_ext_ack *why)
{
	u32 i;

	cpumask_clear(cpus);
	if (!ids->count)
		cpumask_copy(cpus, cpu_possible_mask);
	for (i = 0; i < ids->count; i++) {
		if (ids->ids[i] >= nr_cpu_ids || !cpu_possible(ids->ids[i]))
			return ks_refuse(why, -ENODEV, "this machine has no such CPU");
		cpumask_set_cpu(ids->ids[i], cpus);
	}
	return 0;
}

static int add_thread(struct ks_task_set *set, u32 id, bool whole_process)
{
	struct task_struct *task, *thread;
	int error = -ESRCH;

	rcu_read_lock();
	task = id <= PID_MAX_LIMIT ? pid_task(find_vpid(id), PIDTYPE_PID) : NULL;
	if (task)
		error = ks_task_set_add(set, task);
	/* A thread that is born meanwhile is either listed or has a member for its parent. */
	if (task && whole_process)
		for_each_thread(task, thread)
			error = error ?: ks_task_set_add(set, thread);
	rcu_read_unlock();
	return error;
}

/* Some may have ended since the tool listed them, as a server's workers do all the time. */
static int add_listed(struct ks_task_set *set, const struct ks_id_list *ids, bool whole_processes,
		      struct netlink_ext_ack *why)
{
	bool found = false;
	u32 i;

	for (i = 0; i < ids->count; i++) {
		int error = add_thread(set, ids->ids[i], whole_processes);

		if (error && error != -ESRCH)
			return error;
		found |= !error;
	}
	return found ? 0 : ks_refuse(why, -ESRCH, "no such process or thread");
}

static int add_everyone(struct ks_task_set *set)
{
	struct task_struct *process, *thread;
	int error = 0;

	rcu_read_lock();
	for_each_process_thread(process, thread)
		error = error ?: ks_task_set_add(set, thread);
	rcu_read_unlock();
	return error;
}

static int follow_tasks(struct ks_target *target, const struct ks_target_config *config,
			struct netlink_ext_ack *why)
{
	const struct ks_id_list *ids = config->pids.count ? &config->pids : &config->tids;
	struct ks_task_set_config set_config = {
		.namespace = target->namespace,
		.inherit = !config->tids.count,
		.everyone = !target->by_task,
		.on_exec = config->on_exec,
		.data_size = config->task_data_size,
		.keep_departed = config->keep_departed,
	};
	struct ks_task_set *set = ks_task_set_create(&set_config);

	if (IS_ERR(set))
		return ks_refuse(why, PTR_ERR(set), "cannot hook the scheduler's tracepoints");
	target->tasks = set;
	if (!target->by_task)
		return add_everyone(set);
	return add_listed(set, ids, config->pids.count, why);
}

int ks_target_init(struct ks_target *target, const struct ks_target_config *config,
		   struct netlink_ext_ack *why)
{
	int error;

	target->by_task = config->pids.count || config->tids.count;
	target->by_cpu = config->cpus.count;
	if (!!config->pids.count + !!config->tids.count + (config->cgroup_fd >= 0) > 1)
		return ks_refuse(why, -EINVAL, "give only one of pids, tids and a cgroup");
	if (config->on_exec && !target->by_task)
		return ks_refuse(why, -EINVAL, "only tasks can be counted from their exec");

	target->namespace = get_pid_ns(task_active_pid_ns(current));
	target->in_inner_namespace = target->namespace->level;
	if (!zalloc_cpumask_var(&target->cpus, GFP_KERNEL))
		return -ENOMEM;
	error = ks_cpus_from_ids(target->cpus, &config->cpus, why);
	if (error)
		return error;

	if (config->cgroup_fd >= 0) {
		struct cgroup *cgroup = cgroup_get_from_fd(config->cgroup_fd);

		if (IS_ERR(cgroup))
			return ks_refuse(why, PTR_ERR(cgroup), "not a directory of cgroup v2");
		target->cgroup = cgroup;
	}
	return target->by_task || config->task_data_size ? follow_tasks(target, config, why) : 0;
}

struct mm_search {
	const struct mm_struct *mm;
	bool found;
};

static bool look_for_mm(struct ks_task *member, bool departed, void *context)
{
	struct mm_search *search = context;

	search->found = !departed && READ_ONCE(member->task->mm) == search->mm;
	return !departed && !search->found;
}

bool ks_target_may_use(const struct ks_target *target, const struct mm_struct *mm)
{
	struct mm_search search = { mm };

	if (!target->by_task)
		return true;
	/* The usual case, a process that maps a file, needs no search. */
	if (mm == current->mm && target->tasks->config.inherit) {
		rcu_read_lock();
		search.found = ks_target_follows(target, current);
		rcu_read_unlock();
	} else {
		ks_task_set_visit(target->tasks, look_for_mm, &search);
	}
	return search.found;
}

void ks_target_detach(struct ks_target *target)
{
	if (target->tasks)
		ks_task_set_detach(target->tasks);
}

void ks_target_release(struct ks_target *target)
{
	ks_task_set_destroy(target->tasks);
	if (target->cgroup)
		cgroup_put(target->cgroup);
	if (target->namespace)
		put_pid_ns(target->namespace);
	free_cpumask_var(target->cpus);
}
