// SPDX-License-Identifier: GPL-2.0-only
#include "session/status.h"

#include <linux/slab.h>

#include "source/switch.h"

static void add_accounts(struct ksonde_accounts *sum, const struct ks_source *source, u32 wanted)
{
	unsigned int cpu, cause;

	for_each_possible_cpu(cpu) {
		const struct ksonde_accounts *accounts = per_cpu_ptr(source->origin.accounts, cpu);

		if (wanted != KSONDE_COUNT_ALL_CPUS && cpu != wanted)
			continue;
		sum->hits += READ_ONCE(accounts->hits);
		sum->delivered += READ_ONCE(accounts->delivered);
		sum->filtered += READ_ONCE(accounts->filtered);
		for (cause = 0; cause < KSONDE_LOSS_CAUSES; cause++)
			sum->lost[cause] += READ_ONCE(accounts->lost[cause]);
	}
}

void ks_source_status(struct ks_source *source, u32 cpu, struct ksonde_source_status *status)
{
	unsigned int each;

	memset(status, 0, sizeof(*status));
	status->source = source->origin.source;
	status->kind = source->kind;
	status->flags = READ_ONCE(source->muted) ? KSONDE_SOURCE_MUTED : 0;
	for_each_possible_cpu(each) {
		status->missed += READ_ONCE(per_cpu_ptr(source->accounts, each)->missed);
		status->missed_returns +=
			READ_ONCE(per_cpu_ptr(source->accounts, each)->missed_returns);
	}
	add_accounts(&status->accounts, source, cpu);
	if (source->type->status)
		source->type->status(source, status);
}

void ks_session_accounts(struct ks_session *session, u32 cpu, struct ksonde_accounts *accounts)
{
	struct ks_source *source;
	unsigned long number;

	memset(accounts, 0, sizeof(*accounts));
	xa_for_each(&session->sources, number, source) {
		add_accounts(accounts, source, cpu);
		cond_resched();
	}
}

void ks_session_status(struct ks_session *session, struct ksonde_session_status *status)
{
	const struct ks_pipeline *pipeline = &session->pipeline;
	const struct ks_task_set *tasks = session->target.tasks;
	const struct ks_spaces *spaces = pipeline->spaces;

	memset(status, 0, sizeof(*status));
	status->session = session->id;
	status->state = READ_ONCE(session->state);
	status->mode = session->context.mode;
	status->unwind = pipeline->unwind;
	status->owner_pid = READ_ONCE(session->detached) ? KSONDE_NO_OWNER :
							   pid_vnr(session->owner);
	status->sources = READ_ONCE(session->source_count);
	status->max_overhead = pipeline->max_overhead;
	status->overhead = READ_ONCE(pipeline->overhead);
	status->age_ns = ktime_get_ns() - session->created_at;
	status->handler_ns = ks_pipeline_handler_ns(pipeline);
	status->cpus_dropped = READ_ONCE(session->cpus_dropped);
	if (pipeline->channel) {
		status->buffer_size = ks_channel_buffer_size(pipeline->channel);
		status->block_size = ks_channel_block_size(pipeline->channel);
	}
	if (spaces) {
		status->table_bytes = atomic64_read(&spaces->files.tables.bytes);
		status->table_quota = spaces->files.tables.quota;
		status->spaces = READ_ONCE(spaces->count);
		status->stale_spaces = READ_ONCE(spaces->stale_count);
		status->files_dropped = READ_ONCE(spaces->files.dropped);
	}
	if (tasks) {
		status->tasks_dropped = atomic64_read(&tasks->dropped);
		status->setuid_execs = atomic64_read(&tasks->setuid_execs);
	}
	ks_session_accounts(session, KSONDE_COUNT_ALL_CPUS, &status->accounts);
}

u64 ks_accounts_lost(const struct ksonde_accounts *accounts)
{
	unsigned int cause;
	u64 lost = 0;

	for (cause = 0; cause < KSONDE_LOSS_CAUSES; cause++)
		lost += accounts->lost[cause];
	return lost;
}

const char *ks_state_name(enum ksonde_state state)
{
	static const char *const names[] = { "ready", "running", "stopped", "overloaded" };

	return names[state];
}

struct thread_rows {
	struct ks_counts *counts;
	u32 sources;
};

static bool add_thread_rows(struct ks_task *member, bool departed, void *context)
{
	const struct ks_run_counts *run_counts = (const struct ks_run_counts *)member->data;
	struct thread_rows *rows = context;
	struct ks_counts *counts = rows->counts;
	u32 source;

	if (!READ_ONCE(run_counts->enabled_ns))
		return true;
	if (counts->room - counts->count < rows->sources)
		return false;
	for (source = 0; source < rows->sources; source++) {
		struct ksonde_count *row = &counts->rows[counts->count++];

		row->thread = member->serial;
		row->source = source;
		row->cpu = KSONDE_COUNT_ALL_CPUS;
		row->pid = member->pid;
		row->tid = member->tid;
		row->flags = departed ? KSONDE_COUNT_FINAL : 0;
		strscpy(row->comm, run_counts->comm, sizeof(row->comm));
		ks_run_counts_read(run_counts, row);
	}
	return true;
}

static void add_cpu_rows(struct ks_session *session, struct ks_counts *counts, u32 cpu)
{
	struct ks_source *source;
	unsigned long number;

	xa_for_each(&session->sources, number, source) {
		struct ksonde_count *row = &counts->rows[counts->count++];

		row->source = number;
		row->cpu = cpu;
		source->type->count(source, row);
	}
}

static struct ks_counts *gather_counts(struct ks_session *session)
{
	/* Threads that start while the rows are being allocated. Any more wait for the next time. */
	const u32 spare_threads = 256;
	enum ksonde_mode mode = session->context.mode;
	struct ks_task_set *tasks = session->target.tasks;
	struct ks_counts *counts;
	size_t room = 1;
	unsigned int cpu;

	if (mode == KSONDE_MODE_COUNT_PER_THREAD)
		room = READ_ONCE(tasks->count) + READ_ONCE(tasks->departed_count) + spare_threads;
	else if (mode == KSONDE_MODE_COUNT_PER_CPU)
		room = nr_cpu_ids;
	room *= session->source_count;
	counts = kvzalloc(struct_size(counts, rows, room), GFP_KERNEL | __GFP_NOWARN);
	if (!counts)
		return ERR_PTR(-ENOMEM);
	counts->room = room;

	if (session->context.switch_counts)
		ks_switch_counts_settle(session->context.switch_counts);
	if (mode == KSONDE_MODE_COUNT_PER_THREAD) {
		struct thread_rows rows = { counts, session->source_count };

		ks_task_set_visit(tasks, add_thread_rows, &rows);
	} else if (mode == KSONDE_MODE_COUNT_PER_CPU) {
		for_each_cpu_and(cpu, session->target.cpus, cpu_present_mask)
			add_cpu_rows(session, counts, cpu);
	} else {
		add_cpu_rows(session, counts, KSONDE_COUNT_ALL_CPUS);
	}
	return counts;
}

struct ks_counts *ks_session_counts(struct ks_session *session)
{
	struct ks_counts *counts;

	if (mutex_lock_killable(&session->lock))
		return ERR_PTR(-EINTR);
	counts = gather_counts(session);
	mutex_unlock(&session->lock);
	return counts;
}
