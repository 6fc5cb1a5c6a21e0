// SPDX-License-Identifier: GPL-2.0-only
/*
 * Where kprobes rest on ftrace, the kernel rewrites its code anew for each one that is
 * enabled. So none of ours is, and one ftrace callback takes all their functions at once.
 */
#include <linux/hash.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "source/kprobe/probes.h"

/* A module that is unloaded in the middle fails one attempt. */
#define FILTER_ATTEMPTS 3
/* A smaller table would share its cache line with whatever else was allocated. */
#define LEAST_ADDRESS_BITS 3

static __always_inline unsigned long address_of(const struct ks_kernel_probe *probe)
{
	return (unsigned long)probe->kprobe.addr;
}

/* The table is at most half full. */
static __always_inline struct ks_kernel_probe **slot_for(const struct ks_kernel_probes *probes,
							 unsigned long address)
{
	u32 slot = hash_long(address, probes->address_bits);

	while (probes->by_address[slot] && address_of(probes->by_address[slot]) != address)
		slot = (slot + 1) % BIT(probes->address_bits);
	return &probes->by_address[slot];
}

static void on_entry(unsigned long address, unsigned long caller, struct ftrace_ops *ops,
		     struct ftrace_regs *regs)
{
	struct ks_kernel_probes *probes = container_of(ops, struct ks_kernel_probes, ops);
	struct ks_kernel_probe *probe;

	preempt_disable_notrace();
	probe = unlikely(READ_ONCE(probes->stuck)) ? NULL : *slot_for(probes, address);
	/* The filter outlives a module, and another's function may take the address. */
	if (likely(probe && !kprobe_gone(&probe->kprobe)))
		ks_kernel_probe_hit(probe, ftrace_get_regs(regs));
	preempt_enable_notrace();
}

/* In their order, before those that the table has. */
static void add_to_table(struct ks_kernel_probes *probes, enum ksonde_source_kind kind)
{
	struct ks_kernel_probe *probe, **link;

	list_for_each_entry_reverse(probe, &probes->all, list) {
		if (probe->source.kind != kind || kprobe_gone(&probe->kprobe))
			continue;
		link = slot_for(probes, address_of(probe));
		probe->next_here = *link;
		*link = probe;
	}
}

static int set_filter(struct ks_kernel_probes *probes, unsigned long *addresses)
{
	u32 slot, count = 0;
	int error;

	for (slot = 0; slot < BIT(probes->address_bits); slot++)
		if (probes->by_address[slot] && !kprobe_gone(&probes->by_address[slot]->kprobe))
			addresses[count++] = address_of(probes->by_address[slot]);
	error = count ? ftrace_set_filter_ips(&probes->ops, addresses, count, false, true) : 0;
	probes->traced = error ? 0 : count;
	return error;
}

/* After a fault of its own, ftrace patches nothing more, and calls on_entry() until the reboot. */
static void pin_module(struct ks_kernel_probes *probes)
{
	pr_err("ksonde: ftrace has disabled itself, so this module cannot be unloaded\n");
	WRITE_ONCE(probes->stuck, true);
	synchronize_rcu();
	/* An rmmod that is under way can only be kept waiting. */
	while (!try_module_get(THIS_MODULE))
		schedule_timeout_idle(MAX_SCHEDULE_TIMEOUT);
}

int ks_attach(struct ks_kernel_probes *probes, struct ks_kernel_probe *probe,
	      struct netlink_ext_ack *why)
{
	unsigned long *addresses;
	int attempt, error = -EINVAL;

	if (probes->by_address)
		return 0;
	probes->address_bits = max(order_base_2(probes->count) + 2, LEAST_ADDRESS_BITS);
	probes->by_address = kvcalloc(BIT(probes->address_bits), sizeof(probe), GFP_KERNEL);
	addresses = kvmalloc_array(probes->count, sizeof(*addresses), GFP_KERNEL);
	if (!probes->by_address || !addresses) {
		kvfree(addresses);
		return -ENOMEM;
	}
	/* What an entry's action takes should not count as the function's time. */
	add_to_table(probes, KSONDE_SOURCE_KRETPROBE);
	add_to_table(probes, KSONDE_SOURCE_KPROBE);

	probes->ops.func = on_entry;
	probes->ops.flags = FTRACE_OPS_FL_SAVE_REGS | FTRACE_OPS_FL_PERMANENT;
	for (attempt = 0; attempt < FILTER_ATTEMPTS && error == -EINVAL; attempt++)
		error = set_filter(probes, addresses);
	kvfree(addresses);
	/* An empty filter would mean every function. */
	if (probes->traced)
		error = register_ftrace_function(&probes->ops);
	if (!error)
		return 0;
	/* It has patched some of the functions, and then disabled itself. */
	if (probes->ops.flags & FTRACE_OPS_FL_ENABLED)
		pin_module(probes);
	probes->traced = 0;
	return ks_refuse(why, error,
			 error == -EBUSY ? "probes need the sysctl kernel.ftrace_enabled set to 1" :
					   "the kernel would not arm the probes");
}

static void unregister(struct ks_kernel_probes *probes)
{
	if (probes->traced && unregister_ftrace_function(&probes->ops))
		pin_module(probes);
	probes->traced = 0;
}

void ks_attach_mute(struct ks_kernel_probes *probes, struct ks_kernel_probe *probe)
{
	const struct ks_kernel_probe *here = *slot_for(probes, address_of(probe));

	if (!here || kprobe_gone(&probe->kprobe))
		return;
	for (; here; here = here->next_here)
		if (!here->source.muted)
			return;
	if (probes->traced <= 1)
		unregister(probes);
	else if (!ftrace_set_filter_ip(&probes->ops, address_of(probe), true, false))
		probes->traced--;
}

void ks_detach_all(struct ks_kernel_probes *probes)
{
	unregister(probes);
	if (probes->stuck)
		return;
	if (probes->ops.func) {
		ftrace_free_filter(&probes->ops);
		probes->ops.func = NULL;
	}
	kvfree(probes->by_address);
	probes->by_address = NULL;
}
