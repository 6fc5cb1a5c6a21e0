/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A session's probes on kernel functions. kprobe.c is their source, kernel_calls.c handles
 * their hits, and one of the attach_*.c files gets the hits to it.
 */
#ifndef KS_SOURCE_KPROBE_PROBES_H
#define KS_SOURCE_KPROBE_PROBES_H

#include <linux/ftrace.h>
#include <linux/kprobes.h>

#include "source/source.h"

struct ks_kernel_probe {
	struct ks_source source;
	/* Registering it has the kernel check the place, and tell us when its module goes. */
	struct kprobe kprobe;
	bool is_unregistered; /* there was a quicker way; only its address and misses are used */
	struct list_head list;
	struct ks_kernel_probe *next_here; /* on the same function */
};

struct ks_kernel_probes {
	struct list_head all;
	u32 count;
	u32 active_returns;
	const struct ks_user_calls *user_calls; /* or NULL */
	bool has_returns;
	bool stuck; /* the kernel could not let go of this, so it is never freed */
	struct kretprobe returns;
#ifdef CONFIG_KPROBES_ON_FTRACE
	struct ftrace_ops ops;
	struct ks_kernel_probe **by_address; /* NULL until they are attached */
	u32 address_bits;
	u32 traced; /* functions in the filter */
#endif
};

static inline struct ks_kernel_probe *ks_kernel_probe_of(struct ks_source *source)
{
	return container_of(source, struct ks_kernel_probe, source);
}

struct ks_kernel_probes *ks_kernel_probes_create(u32 active_returns,
						 const struct ks_user_calls *user_calls);
void ks_kernel_probes_destroy(struct ks_kernel_probes *probes);
/* After the sources' stop. */
void ks_kernel_probes_stop(struct ks_kernel_probes *probes);

/* The rest is for those files. */

/* Makes the pool of return hooks, if there is none yet. */
int ks_kernel_calls_prepare(struct ks_kernel_probes *probes, u32 call_size,
			    struct netlink_ext_ack *why);
/* At the function's first instruction, with preemption off. It takes next_here along. */
void ks_kernel_probe_hit(struct ks_kernel_probe *probe, struct pt_regs *regs);

/*
 * Before its kprobe is registered, which it must not be if this fails or says otherwise. Even then
 * it may set @held to a module, which the caller puts when it is done with registering.
 */
int ks_attach_prepare(struct ks_kernel_probe *probe, struct module **held,
		      struct netlink_ext_ack *why);
/* It may attach the others too. */
int ks_attach(struct ks_kernel_probes *probes, struct ks_kernel_probe *probe,
	      struct netlink_ext_ack *why);
void ks_attach_mute(struct ks_kernel_probes *probes, struct ks_kernel_probe *probe);
/* Once this has returned and their kprobes are unregistered, no hit is running. */
void ks_detach_all(struct ks_kernel_probes *probes);

#endif
