// SPDX-License-Identifier: GPL-2.0-only
#include "source/syscall.h"

#include <asm/syscall.h>
#include <linux/compat.h>
#include <linux/nospec.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <trace/events/syscalls.h>

#include "compat/syscall.h"

struct syscall_source {
	struct ks_source source;
	struct ks_syscall_event event;
	struct syscall_source *next; /* for the same call */
};

/* The entries, or the exits. The table is whole before the hook goes in, and then never changes. */
struct side {
	struct ks_hook hook;
	u32 unmuted;
	struct syscall_source *by_number[NR_syscalls];
};

struct ks_syscalls {
	struct side entries, exits;
};

struct ks_syscalls *ks_syscalls_create(void)
{
	return kvzalloc(sizeof(struct ks_syscalls), GFP_KERNEL);
}

void ks_syscalls_destroy(struct ks_syscalls *syscalls)
{
	kvfree(syscalls);
}

static struct syscall_source *syscall_of(struct ks_source *source)
{
	return container_of(source, struct syscall_source, source);
}

static struct side *side_of(struct ks_source *source)
{
	struct ks_syscalls *syscalls = source->context->syscalls;

	return syscall_of(source)->event.is_exit ? &syscalls->exits : &syscalls->entries;
}

/* A 32-bit program's calls have other numbers, and the kernel's own events leave them out too. */
static __always_inline const struct syscall_source *first_for(const struct side *side,
							      struct pt_regs *regs)
{
	unsigned int number = syscall_get_nr(current, regs);

	if (number >= NR_syscalls || in_compat_syscall())
		return NULL;
	return side->by_number[array_index_nospec(number, NR_syscalls)];
}

static noinline void hit_all(const struct syscall_source *syscall, struct pt_regs *regs,
			     long result)
{
	struct ks_hit hit = { regs, 1 };
	struct ks_syscall_record record;

	if (syscall->source.origin.pipeline->script) {
		hit.record = &record;
		hit.record_size = ks_syscall_record(&syscall->event, regs, result, &record);
	}
	preempt_disable_notrace();
	if (unlikely(!ks_target_has_this_cpu(syscall->source.origin.pipeline->target)))
		syscall = NULL;
	for (; syscall; syscall = syscall->next)
		if (likely(!READ_ONCE(syscall->source.muted)))
			ks_event(&syscall->source.origin, &hit);
	preempt_enable_notrace();
}

/* @value is the call's number at its entry, and its result at its exit. */
static void on_syscall(void *side, struct pt_regs *regs, long value)
{
	const struct syscall_source *syscall = first_for(side, regs);

	if (syscall)
		hit_all(syscall, regs, value);
}

bool ks_is_plain_syscall(const struct ks_source_config *config)
{
	struct ks_syscall_event event;

	return config->perf_type == PERF_TYPE_TRACEPOINT && !config->cpus.count &&
	       !(config->perf_exclude & ~KSONDE_EXCLUDE_GUEST) &&
	       ks_syscall_find(config->name, config->perf_config[0], &event);
}

static int prepare(struct ks_source *source, const struct ks_source_config *config,
		   struct netlink_ext_ack *why)
{
	if (security_locked_down(LOCKDOWN_PERF))
		return ks_refuse(why, -EPERM, "the kernel is locked down against perf events");
	if (source->context->pipeline->unwind == KSONDE_UNWIND_LBR)
		return ks_refuse(why, -EOPNOTSUPP,
				 "a system call has no LBR call stack; use --unwind auto");
	if (!ks_syscall_find(config->name, config->perf_config[0], &syscall_of(source)->event))
		return ks_refuse(why, -ENOENT, "this kernel has no such system call");
	source->origin.site = KS_SITE_COUNTER;
	source->origin.synchronous = true;
	return 0;
}

static int attach(struct ks_source *source, struct netlink_ext_ack *why)
{
	struct syscall_source *syscall = syscall_of(source);
	struct syscall_source **link = &side_of(source)->by_number[syscall->event.number];

	while (*link)
		link = &(*link)->next;
	*link = syscall;
	side_of(source)->unmuted++;
	return 0;
}

static int start(struct ks_source *source, struct netlink_ext_ack *why)
{
	struct side *side = side_of(source);
	int error;

	if (side->hook.tracepoint)
		return 0;
	if (syscall_of(source)->event.is_exit)
		error = ks_hook_attach(&side->hook, sys_exit, on_syscall, side, KS_HOOK_COUNTERS);
	else
		error = ks_hook_attach(&side->hook, sys_enter, on_syscall, side, KS_HOOK_COUNTERS);
	return error ? ks_refuse(why, error, "cannot hook the tracepoints of system calls") : 0;
}

static void mute(struct ks_source *source)
{
	if (!--side_of(source)->unmuted)
		ks_hook_detach(&side_of(source)->hook);
}

static void stop(struct ks_source **sources, u32 count)
{
	while (count--)
		ks_hook_detach(&side_of(sources[count])->hook);
}

const struct ks_source_type ks_syscall_type = {
	.size = sizeof(struct syscall_source),
	.prepare = prepare,
	.attach = attach,
	.start = start,
	.mute = mute,
	.stop = stop,
};
