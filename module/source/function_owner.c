// SPDX-License-Identifier: GPL-2.0-only
#include "source/function_owner.h"

#include <linux/ctype.h>
#include <linux/module.h>

#include "source/probe_site.h"

/* What the kernel will find for [MODULE:]FUNCTION if it looks in @module, or 0. */
static unsigned long function_in(struct module *module, const char *name)
{
	const struct mod_kallsyms *table = rcu_dereference_sched(module->kallsyms);
	const char *colon = strchr(name, ':');
	unsigned int i;

	if (colon && (strlen(module->name) != colon - name || !str_has_prefix(name, module->name)))
		return 0;
	for (i = 0; i < table->num_symtab; i++) {
		char type = tolower(table->typetab[i]);

		if ((type == 't' || type == 'w') &&
		    !strcmp(table->strtab + table->symtab[i].st_name, colon ? colon + 1 : name))
			return table->symtab[i].st_value;
	}
	return 0;
}

/* With RCU's read lock held and preemption off. */
static struct module *find_module_of(const char *name, unsigned long *address)
{
	struct list_head *head = &THIS_MODULE->list;
	struct module *module;

	/* The head of the list is not exported, but is its one link outside the modules' area. */
	while ((unsigned long)head >= MODULES_VADDR)
		head = rcu_dereference(list_next_rcu(head));
	list_for_each_entry_rcu(module, head, list) {
		if (READ_ONCE(module->state) == MODULE_STATE_UNFORMED)
			continue;
		if (name)
			*address = function_in(module, name);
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

/* No look-up is exported, but this one comes before the size is refused. */
static bool kernel_knows(const char *name)
{
	struct kretprobe oversized = { .kp.symbol_name = name,
				       .data_size = KRETPROBE_MAX_DATA_SIZE + 1 };
	int error = register_kretprobe(&oversized);

	if (!error)
		unregister_kretprobe(&oversized);
	return error != -ENOENT;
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
	if (!name || strchr(name, ':') || !kernel_knows(name))
		return ks_probe_refused(-ENOENT, why);
	/* The name is the kernel's own, unless a module has brought it meanwhile. */
	return hold_module_of(name, owner, why);
}
