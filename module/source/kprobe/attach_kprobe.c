// SPDX-License-Identifier: GPL-2.0-only
/* Where kprobes are breakpoints: each probe is enabled by itself. */
#include "source/kprobe/probe_site.h"
#include "source/kprobe/probes.h"

static int on_entry(struct kprobe *kprobe, struct pt_regs *regs)
{
	ks_kernel_probe_hit(container_of(kprobe, struct ks_kernel_probe, kprobe), regs);
	return 0;
}

int ks_attach_prepare(struct ks_kernel_probe *probe, struct module **held,
		      struct netlink_ext_ack *why)
{
	probe->kprobe.pre_handler = on_entry;
	return 0;
}

int ks_attach(struct ks_kernel_probes *probes, struct ks_kernel_probe *probe,
	      struct netlink_ext_ack *why)
{
	return ks_probe_arm(&probe->kprobe, why);
}

void ks_attach_mute(struct ks_kernel_probes *probes, struct ks_kernel_probe *probe)
{
	disable_kprobe(&probe->kprobe);
}

void ks_detach_all(struct ks_kernel_probes *probes)
{
}
