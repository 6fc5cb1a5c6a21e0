// SPDX-License-Identifier: GPL-2.0-only
#include <linux/delay.h>
#include <linux/module.h>

#include "interface/debugfs.h"
#include "interface/netlink.h"
#include "interface/procfs.h"
#include "interface/standalone.h"
#include "session/registry.h"
#include "stack/kernel.h"

static struct ks_session_host host;

/* The kernel frees a module that fails to load even if one of its files is open. */
static void __init wait_for_readers(void)
{
	/* The loader holds one reference. */
	while (module_refcount(THIS_MODULE) > 1)
		msleep(20);
}

static int __init ksonde_init(void)
{
	int error = ks_kernel_stacks_init();

	if (error)
		return error;
	ks_debugfs_init(&host);
	error = ks_registry_init(&host);
	if (error)
		goto remove_debugfs;
	error = ks_procfs_init();
	if (error)
		goto exit_registry;
	error = ks_standalone_init();
	if (error)
		goto exit_procfs;
	error = ks_netlink_init();
	if (!error)
		return 0;

	ks_standalone_exit();
exit_procfs:
	ks_procfs_exit();
exit_registry:
	ks_registry_exit();
remove_debugfs:
	ks_debugfs_exit();
	wait_for_readers();
	ks_kernel_stacks_exit();
	return error;
}

/* Open files and the tool's sessions pin the module: only its own and orphans can be left. */
static void __exit ksonde_exit(void)
{
	ks_netlink_exit();
	ks_standalone_exit();
	ks_procfs_exit();
	ks_registry_exit();
	ks_debugfs_exit();
	ks_kernel_stacks_exit();
}

module_init(ksonde_init);
module_exit(ksonde_exit);

MODULE_DESCRIPTION("Profiler and tracer that unwinds user stacks in the kernel");
MODULE_VERSION(KSONDE_RELEASE);
MODULE_LICENSE("GPL");
