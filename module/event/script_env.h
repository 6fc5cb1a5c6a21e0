/* SPDX-License-Identifier: GPL-2.0-only */
/* What vm/env.h asks for, as the kernel gives it. */
#ifndef KS_EVENT_SCRIPT_ENV_H
#define KS_EVENT_SCRIPT_ENV_H

#include <linux/cred.h>
#include <linux/perf_event.h>
#include <linux/timekeeping.h>

#include "event/file_names.h"
#include "event/operands.h"
#include "event/script.h"

static __always_inline struct ks_script *ks_script_of(const struct ks_vm_run *run)
{
	return container_of(run->vm, struct ks_script, vm);
}

static __always_inline u64 ks_env_function(const struct ks_vm_run *run)
{
	const struct ks_hit *hit = run->hit;

	if (run->origin->function)
		return run->origin->function;
	return (hit->returned ? hit->returned->user_function : 0) ?: instruction_pointer(hit->regs);
}

static __always_inline u64 ks_env_register(const struct ks_vm_run *run, u32 number)
{
	if (number < KS_REGISTERS)
		return ks_user_register(run->hit->regs, number);
	if (number != KSONDE_REGISTER_PC)
		return 0;
	/* The registers have it somewhere in or after the probe's own instruction. */
	return run->origin->site == KS_SITE_ENTRY ? run->origin->function :
						    instruction_pointer(run->hit->regs);
}

static __always_inline u64 ks_env_fact(const struct ks_vm_run *run, enum ksonde_op op, u32 number)
{
	const struct ks_script *script = ks_script_of(run);
	const struct ks_hit *hit = run->hit;

	switch (op) {
	case KSONDE_OP_PID:
		return likely(!script->namespace) ? current->tgid :
						    task_tgid_nr_ns(current, script->namespace);
	case KSONDE_OP_TID:
		return likely(!script->namespace) ? current->pid :
						    task_pid_nr_ns(current, script->namespace);
	case KSONDE_OP_UID:
		return __kuid_val(current_uid());
	case KSONDE_OP_GID:
		return __kgid_val(current_gid());
	case KSONDE_OP_CPU:
		return smp_processor_id();
	case KSONDE_OP_CGROUP:
		return cgroup_id(task_dfl_cgroup(current));
	case KSONDE_OP_TASK:
		return (unsigned long)current;
	case KSONDE_OP_NSECS:
		return ktime_get_mono_fast_ns();
	case KSONDE_OP_ELAPSED:
		return max_t(s64, ktime_get_mono_fast_ns() - script->epoch, 0);
	case KSONDE_OP_SOURCE:
		return run->origin->source;
	case KSONDE_OP_FUNCTION:
		return ks_env_function(run);
	case KSONDE_OP_ARGUMENT:
		return ks_argument(hit->regs, number);
	case KSONDE_OP_RETVAL:
		return hit->returned ? hit->returned->value : 0;
	case KSONDE_OP_LATENCY:
		return hit->returned ? hit->returned->duration : 0;
	default:
		return ks_env_register(run, number);
	}
}

/* The kernel pads it with NULs. */
static __always_inline void ks_env_comm(const struct ks_vm_run *run, u64 *to)
{
	__builtin_memcpy(to, current->comm, 2 * sizeof(u64));
}

static inline const char *ks_env_source_name(const struct ks_vm_run *run)
{
	return run->origin->name;
}

static inline bool ks_env_operand(const struct ks_vm_run *run, u32 number, u64 *value)
{
	return ks_operand(run->origin, run->hit->regs, number, value);
}

static __always_inline bool ks_env_entry_argument(const struct ks_vm_run *run, u32 number,
						  u64 *value)
{
	const struct ks_call *call = run->hit->call;

	*value = call ? call->arguments[number] : 0;
	return !call || !(call->unread & BIT(number));
}

u64 ks_env_ask(const struct ks_vm_run *run, enum ksonde_question question, u64 about);

static inline u32 ks_env_name_file(struct ks_vm_run *run, u64 file, bool is_path, char *to,
				   u32 room)
{
	return is_path ? ks_name_path(file, to, room, &run->steps_left) :
			 ks_name_file(file, to, room, &run->steps_left);
}

static __always_inline const void *ks_env_record(const struct ks_vm_run *run, u32 *size)
{
	*size = run->hit->record_size;
	return run->hit->record;
}

bool ks_env_read(const struct ks_vm_run *run, void *to, u64 address, u32 size);

static inline u32 ks_env_readable(const struct ks_vm_run *run, u64 address, u32 page)
{
	return page - address % page;
}

void ks_env_walk(struct ks_vm_run *run, enum ksonde_op op, u64 operand,
		 struct ksonde_sample *sample);

static __always_inline void ks_env_write(const struct ks_vm_run *run,
					 const struct ksonde_record *record)
{
	const struct ks_script *script = ks_script_of(run);

	ks_channel_write(script->pipeline->channel, record, NULL, script->records);
}

static inline void ks_env_wants_recycling(const struct ks_vm_run *run)
{
	irq_work_queue(&ks_script_of(run)->recycling_call);
}

/* With no tool to take the probes away, the session has to stop itself. */
static inline void ks_env_exit(const struct ks_vm_run *run)
{
	struct ks_script *script = ks_script_of(run);

	if (ks_script_is_for_detaching(script) && READ_ONCE(script->pipeline->open))
		irq_work_queue(script->pipeline->overloaded);
}

#endif
