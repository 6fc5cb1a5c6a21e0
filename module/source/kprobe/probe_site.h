/* SPDX-License-Identifier: GPL-2.0-only */
/* What entry and return probes share: above all, which functions are safe for them. */
#ifndef KS_SOURCE_KPROBE_PROBE_SITE_H
#define KS_SOURCE_KPROBE_PROBE_SITE_H

#include <linux/kprobes.h>

#include "source/source.h"

/* Aims @probe at the function in @config, disabled. */
int ks_probe_aim(struct kprobe *probe, struct ks_source *source,
		 const struct ks_source_config *config, struct netlink_ext_ack *why);
/* Explains the failure of registering it. */
int ks_probe_refused(int error, struct netlink_ext_ack *why);
/* Once it is registered and so has an address. Sets the source's function. */
int ks_probe_check(struct kprobe *probe, struct ks_source *source, struct netlink_ext_ack *why);
int ks_probe_arm(struct kprobe *probe, struct netlink_ext_ack *why);
void ks_probe_status(struct kprobe *probe, struct ksonde_source_status *status);

#endif
