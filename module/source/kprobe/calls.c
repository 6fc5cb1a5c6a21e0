// SPDX-License-Identifier: GPL-2.0-only
/* The hits of kernel probes, and the calls that they follow to their returns. */
#include <linux/mm.h>
#include <linux/slab.h>

#include "compat/kretprobe.h"
#include "source/kprobe/probes.h"
#include "source/uprobe/calls.h"

/* A task, a softirq, an interrupt and an NMI. */
#define LEVELS 4

/* Kept in the return hook, since the task may return on another CPU. */
struct kernel_call {
	unsigned long level;
	struct ks_call call;
};

/* Of all sessions. A hit that finds its level busy comes from something that a handler called. */
struct handler {
	bool busy;
	struct ks_kernel_probe *entering; /* until the pool has given it a hook */
};

static DEFINE_PER_CPU(struct handler, handlers[LEVELS]);

static struct kernel_call *call_in(struct kretprobe_instance *instance)
{
	return (struct kernel_call *)instance->data;
}

static __always_inline struct ks_call *caller_of(const struct ks_kernel_probes *probes,
						 unsigned long level)
{
	struct kretprobe_instance *outer = ks_innermost_return(&probes->returns);

	if (outer)
		return call_in(outer)->level == level ? &call_in(outer)->call : NULL;
	return probes->user_calls && !level ? ks_user_call_in_progress(probes->user_calls) : NULL;
}

/* Before the hook is on the task's list, where an interrupt's calls could see it. */
static int on_hooking(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	unsigned long level = interrupt_context_level();
	const struct ks_source *source = &this_cpu_read(handlers[level].entering)->source;

	this_cpu_write(handlers[level].entering, NULL);
	call_in(instance)->level = level;
	ks_event_enter(&source->origin, regs, &call_in(instance)->call,
		       source->origin.pipeline->calls ?
			       caller_of(source->context->kernel_probes, level) :
			       NULL);
	return 0;
}

static int ks_on_hooked_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct handler *handler = this_cpu_ptr(&handlers[interrupt_context_level()]);
	bool was_busy = handler->busy;

	WRITE_ONCE(handler->busy, true);
	barrier();
	ks_event_leave(&call_in(instance)->call, regs, 0);
	barrier();
	WRITE_ONCE(handler->busy, was_busy);
	return 0;
}

static __always_inline void follow(struct ks_kernel_probe *probe, struct pt_regs *regs,
				   struct handler *handler)
{
	/* Tasks outside the target must not use up the hooks. */
	if (!ks_event_wanted(&probe->source.origin))
		return;
	handler->entering = probe;
	if (likely(ks_can_hook_return()))
		ks_hook_return(&probe->source.context->kernel_probes->returns, regs);
	if (unlikely(handler->entering))
		this_cpu_inc(probe->source.accounts->missed_returns);
}

static noinline void miss(struct ks_kernel_probe *probe)
{
	for (; probe; probe = probe->next_here)
		if (READ_ONCE(probe->source.origin.pipeline->open) &&
		    !READ_ONCE(probe->source.muted))
			this_cpu_inc(probe->source.accounts->missed);
}

void ks_kernel_probe_hit(struct ks_kernel_probe *probe, struct pt_regs *regs)
{
	struct handler *handler = this_cpu_ptr(&handlers[interrupt_context_level()]);

	if (unlikely(handler->busy)) {
		miss(probe);
		return;
	}
	WRITE_ONCE(handler->busy, true);
	barrier();
	for (; probe; probe = probe->next_here) {
		if (unlikely(READ_ONCE(probe->source.muted)))
			continue;
		if (probe->source.kind == KSONDE_SOURCE_KRETPROBE)
			follow(probe, regs, handler);
		else
			ks_event(&probe->source.origin, &(struct ks_hit){ regs, 1 });
	}
	barrier();
	WRITE_ONCE(handler->busy, false);
}

int ks_kernel_calls_prepare(struct ks_kernel_probes *probes, u32 call_size,
			    struct netlink_ext_ack *why)
{
	struct kretprobe *pool = &probes->returns;
	u32 data_size = offsetof(struct kernel_call, call) + call_size;
	/* Newer kernels give every CPU room for a pointer to each instance. */
	u64 each = roundup_pow_of_two(sizeof(struct kretprobe_instance) + data_size) +
		   2 * sizeof(void *) * num_possible_cpus();
	int error;

	if (probes->has_returns)
		return 0;
	error = ks_check_memory_for_returns(each * probes->active_returns, why);
	if (error)
		return error;
	memset(pool, 0, sizeof(*pool));
	/* It is never enabled, so any function will do. */
	pool->kp.addr = (kprobe_opcode_t *)register_kretprobe;
	pool->kp.flags = KPROBE_FLAG_DISABLED;
	pool->entry_handler = on_hooking;
	pool->handler = ks_on_hooked_return;
	pool->data_size = data_size;
	pool->maxactive = probes->active_returns;
	error = register_kretprobe(pool);
	if (error)
		return ks_refuse(why, -ENOMEM, "the kernel would not make so many active returns");
	ks_take_returns(pool);
	probes->has_returns = true;
	return 0;
}

struct ks_kernel_probes *ks_kernel_probes_create(u32 active_returns,
						 const struct ks_user_calls *user_calls)
{
	struct ks_kernel_probes *probes = kzalloc(sizeof(*probes), GFP_KERNEL);

	if (!probes)
		return NULL;
	INIT_LIST_HEAD(&probes->all);
	probes->active_returns = active_returns;
	probes->user_calls = user_calls;
	return probes;
}

/* Calls that are still under way then return in silence. */
void ks_kernel_probes_stop(struct ks_kernel_probes *probes)
{
	if (probes && probes->has_returns)
		unregister_kretprobe(&probes->returns);
}

void ks_kernel_probes_destroy(struct ks_kernel_probes *probes)
{
	if (probes && !probes->stuck)
		kfree(probes);
}
