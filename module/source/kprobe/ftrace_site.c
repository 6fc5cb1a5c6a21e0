// SPDX-License-Identifier: GPL-2.0-only
/* Whether a function may be attached to with ftrace, and whether that takes a kprobe. */
#include <linux/module.h>
#include <linux/slab.h>

#include "compat/symbols.h"
#include "source/kprobe/function_owner.h"
#include "source/kprobe/probes.h"

#define LANDING_PAD_SIZE 4

/* Succeeds for any byte of a call to ftrace, and for the start of a function that has one. */
static int ask_ftrace(unsigned long address)
{
	struct ftrace_ops *trial = kzalloc(sizeof(*trial), GFP_KERNEL);
	int error;

	if (!trial)
		return -ENOMEM;
	error = ftrace_set_filter_ip(trial, address, false, false);
	ftrace_free_filter(trial);
	kfree(trial);
	return error;
}

/*
 * register_kprobe() decodes every static branch of the kernel, which takes milliseconds. A function
 * that cannot be unloaded needs only the blacklist's verdict. Any doubt is left to the kprobe.
 */
static void do_without_kprobe(struct ks_kernel_probe *probe)
{
	unsigned long site = (unsigned long)probe->kprobe.addr;

	if (!site || site >= MODULES_VADDR)
		return;
	if (IS_ENABLED(CONFIG_X86_KERNEL_IBT) && ask_ftrace(site + 1) == -EINVAL)
		site += LANDING_PAD_SIZE;
	if (ask_ftrace(site + 1) || !ks_is_known_outside_blacklist(site))
		return;
	probe->kprobe.addr = (kprobe_opcode_t *)site;
	probe->is_unregistered = true;
}

/*
 * Asks ftrace first. Registering any other kprobe, even a disabled one, makes the kernel decode
 * the whole function, and it faults beyond the last one of a module. Taking it away again
 * would also cost a grace period.
 */
int ks_attach_prepare(struct ks_kernel_probe *probe, struct module **held,
		      struct netlink_ext_ack *why)
{
	struct ks_function_owner owner;
	int error = ks_function_owner_get(&probe->kprobe, &owner, why);

	if (error)
		return error;
	*held = owner.module;
	error = owner.address ? ask_ftrace(owner.address) : 0;
	if (!error)
		do_without_kprobe(probe);
	if (!error || error == -ENOMEM)
		return error;
	if (error == -ENODEV)
		return ks_refuse(why, error,
				 "ftrace has disabled itself after a fault; see dmesg, and reboot");
	return ks_refuse(
		why, -EINVAL,
		"that function is assembly, marked notrace or freed after boot, and not safe to probe");
}
