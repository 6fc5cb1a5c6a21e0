// SPDX-License-Identifier: GPL-2.0-only
#include "source/kprobe/function_owner.h"

#include "compat/symbols.h"
#include "source/kprobe/probe_site.h"

/* With RCU's read lock held and preemption off. */
static struct module *find_module_of(const char *name, unsigned long *address)
{
	struct module *module;

	ks_for_each_module(module) {
		if (name)
			*address = ks_module_function(module, name);
		if (within_module(*address, module))
			return module;
	}
	return NULL;
}

/* One whose init fails is freed, whoever holds it. Ours lets go within its init. */
static bool can_be_held(const struct module *module)
{
	return module == THIS_MODULE || READ_ONCE(module->state) == MODULE_STATE_LIVE;
}

/* Succeeds too if no module has the function. */
static int hold_module_of(const char *name, struct ks_function_owner *owner,
			  struct netlink_ext_ack *why)
{
	struct module *module;

	rcu_read_lock();
	preempt_disable();
	module = find_module_of(name, &owner->address);
	if (module && can_be_held(module) && try_module_get(module))
		owner->module = module;
	preempt_enable();
	rcu_read_unlock();
	if (!module || owner->module)
		return 0;
	return ks_refuse(why, -ENOENT, "that function's module is loading or unloading; try again");
}

int ks_function_owner_get(const struct kprobe *kprobe, struct ks_function_owner *owner,
			  struct netlink_ext_ack *why)
{
	const char *name = kprobe->symbol_name;
	int error;

	*owner = (struct ks_function_owner){ .address = (unsigned long)kprobe->addr };
	if (!name && owner->address < MODULES_VADDR)
		return 0;
	error = hold_module_of(name, owner, why);
	if (error || owner->module)
		return error;
	if (!name || strchr(name, ':') || !ks_kernel_has_symbol(name))
		return ks_probe_refused(-ENOENT, why);
	/* The name is the kernel's own, unless a module has brought it meanwhile. */
	return hold_module_of(name, owner, why);
}
