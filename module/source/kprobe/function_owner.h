/* SPDX-License-Identifier: GPL-2.0-only */
/* The module that a probe's function is in, held so that a check of the function stays true. */
#ifndef KS_SOURCE_KPROBE_FUNCTION_OWNER_H
#define KS_SOURCE_KPROBE_FUNCTION_OWNER_H

#include <linux/kprobes.h>
#include <linux/netlink.h>

struct ks_function_owner {
	struct module *module; /* for module_put(); NULL for the kernel itself */
	unsigned long address; /* 0 for a name that only the kernel itself has */
};

/* For a kprobe that is aimed and not yet registered. Nothing is held after a failure. */
int ks_function_owner_get(const struct kprobe *kprobe, struct ks_function_owner *owner,
			  struct netlink_ext_ack *why);

#endif
