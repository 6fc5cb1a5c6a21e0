// SPDX-License-Identifier: GPL-2.0-only
#include "compat/symbols.h"

#include <linux/ctype.h>
#include <linux/hw_breakpoint.h>
#include <linux/kprobes.h>

/* The head of the list is not exported, but is its one link outside the modules' area. */
struct module *ks_module_after(struct module *module)
{
	struct list_head *link = &(module ?: THIS_MODULE)->list;

	while (!module && (unsigned long)link >= MODULES_VADDR)
		link = rcu_dereference(list_next_rcu(link));
	do {
		link = rcu_dereference(list_next_rcu(link));
		if ((unsigned long)link < MODULES_VADDR)
			return NULL;
		module = list_entry(link, struct module, list);
	} while (READ_ONCE(module->state) == MODULE_STATE_UNFORMED);
	return module;
}

unsigned long ks_module_function(struct module *module, const char *name)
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

/* No look-up is exported, but this one comes before the size is refused. */
bool ks_kernel_has_symbol(const char *name)
{
	struct kretprobe oversized = { .kp.symbol_name = name,
				       .data_size = KRETPROBE_MAX_DATA_SIZE + 1 };
	int error = register_kretprobe(&oversized);

	if (!error)
		unregister_kretprobe(&oversized);
	return error != -ENOENT;
}

/* The kernel holds a hardware breakpoint against the kprobe blacklist, which is not exported. */
static int ask_blacklist(unsigned long address)
{
	struct perf_event_attr attributes;
	struct perf_event *breakpoint;

	hw_breakpoint_init(&attributes);
	attributes.bp_type = HW_BREAKPOINT_X;
	attributes.bp_addr = address;
	attributes.bp_len = sizeof(long);
	attributes.disabled = true;
	breakpoint = perf_event_create_kernel_counter(&attributes, raw_smp_processor_id(), NULL,
						      NULL, NULL);
	if (IS_ERR(breakpoint))
		return PTR_ERR(breakpoint);
	perf_event_release_kernel(breakpoint);
	return 0;
}
/* If this is not refused, the kernel no longer works that way. */
NOKPROBE_SYMBOL(ask_blacklist);

bool ks_is_known_outside_blacklist(unsigned long address)
{
	return ask_blacklist((unsigned long)ask_blacklist) == -EINVAL && !ask_blacklist(address);
}
