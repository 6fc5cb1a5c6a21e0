// SPDX-License-Identifier: GPL-2.0-only
#include "source/kprobe/probe_site.h"

#include <linux/kallsyms.h>
#include <linux/security.h>
#include <linux/slab.h>

#include "compat/kernel.h"

/*
 * What event handlers call, directly or through a fault. A probe there re-enters
 * them at each event, and breakpoints nested three deep are a BUG() in the kernel.
 */
static const char *const handler_prefixes[] = {
	"memcpy",
	"memset",
	"memmove",
	"strnlen",
	"__memcpy",
	"__memset",
	"__memmove",
	"copy_from_user_",
	"copy_from_kernel_nofault",
	"__arch_copy_from_user",
	"copy_user_",
	"rep_movs_",
	"unwind_",
	"__unwind_",
	"kunwind_",
	"update_stack_state",
	"orc_",
	"__orc_",
	"deref_stack_",
	"stack_access_ok",
	"get_stack_info",
	"in_task_stack",
	"in_entry_stack",
	"stack_trace_",
	"arch_stack_walk",
	"__kernel_text_address",
	"kernel_text_address",
	"core_kernel_text",
	"is_module_text_address",
	"__module_address",
	"__module_text_address",
	"ftrace_graph_ret_addr",
	"rethook_",
	"arch_rethook_",
	"objpool_",
	"kretprobe_",
	"arch_kretprobe_",
	"kprobe_busy_",
	"relay_",
	"irq_work_",
	"__irq_work_",
	"arch_irq_work_",
	"ktime_get_mono_fast_ns",
	"rcu_is_watching",
	/* With lockdep, the kernel's return hook calls these too, and would recurse without end. */
	"rcu_read_lock_",
	"rcu_lockdep_",
	"__task_pid_nr_ns",
	"fixup_exception",
	"ex_handler_",
	"search_exception_tables",
	"search_extable",
	"search_module_extables",
	"cmp_ex_search",
	"kernelmode_fixup_or_oops",
	"perf_event_overflow",
	"__perf_event_overflow",
};

static const char *fault_of_name(const char *name, enum ksonde_source_kind kind)
{
	size_t i;

	if (strstr(name, ".cold") || str_has_prefix(name, "__pfx_"))
		return "that is a part of a function, not its entry";
	if (kind == KSONDE_SOURCE_KRETPROBE && str_has_prefix(name, "__switch_to+"))
		return "that function returns in another task";
	if (ks_may_run_as_hypervisor(name))
		return "that function may run in the hypervisor, where a breakpoint is fatal";
	for (i = 0; i < ARRAY_SIZE(handler_prefixes); i++)
		if (str_has_prefix(name, handler_prefixes[i]))
			return "ksonde's own handlers call that function";
	return NULL;
}

/* By what the address really is: the caller's name for it could be an alias, or a lie. */
static int check_address(unsigned long address, struct ks_source *source,
			 struct netlink_ext_ack *why)
{
	char *symbol = kmalloc(KSYM_SYMBOL_LEN, GFP_KERNEL);
	const char *fault = "that is not the entry of a function";
	unsigned long offset;
	char *plus;

	if (!symbol)
		return -ENOMEM;
	sprint_symbol(symbol, address);
	plus = strchr(symbol, '+');
	/* With IBT the kernel moves a probe past the landing pad. */
	if (plus && sscanf(plus, "+%lx/", &offset) == 1 &&
	    (!offset || (IS_ENABLED(CONFIG_X86_KERNEL_IBT) && offset == 4))) {
		source->origin.function = address - offset;
		fault = fault_of_name(symbol, source->kind);
	}
	kfree(symbol);
	return fault ? ks_refuse(why, -EINVAL, fault) : 0;
}

int ks_probe_aim(struct kprobe *probe, struct ks_source *source,
		 const struct ks_source_config *config, struct netlink_ext_ack *why)
{
	if (!KS_CAN_PROBE_KERNEL)
		return ks_refuse(why, -EOPNOTSUPP,
				 "the kernel was built without CONFIG_DYNAMIC_FTRACE");
	if (security_locked_down(LOCKDOWN_KPROBES))
		return ks_refuse(why, -EPERM, "the kernel is locked down against kprobes");
	probe->flags = KPROBE_FLAG_DISABLED;
	if (!config->address) {
		probe->symbol_name = source->name;
		return 0;
	}
	probe->addr = (kprobe_opcode_t *)config->address;
	return check_address(config->address, source, why);
}

int ks_probe_refused(int error, struct netlink_ext_ack *why)
{
	if (error == -ENOMEM)
		return error;
	if (error == -ENOENT)
		return ks_refuse(why, error, "the kernel has no such function");
	return ks_refuse(why, -EINVAL, "the kernel does not allow a probe on that function");
}

int ks_probe_check(struct kprobe *probe, struct ks_source *source, struct netlink_ext_ack *why)
{
	int error = check_address((unsigned long)probe->addr, source, why);

	if (error)
		return error;
	/* Elsewhere the top of the stack need not be a return address. Our own code is like that. */
	if (!ks_probe_at_function(probe))
		return ks_refuse(
			why, -EINVAL,
			"that function is assembly or marked notrace, and not safe to probe");
	return 0;
}

int ks_probe_arm(struct kprobe *probe, struct netlink_ext_ack *why)
{
	int error = enable_kprobe(probe);

	/* If its module has gone already, the status says so. */
	if (!error || kprobe_gone(probe))
		return 0;
	return ks_refuse(why, error, "the kernel would not arm a probe");
}

void ks_probe_status(struct kprobe *probe, struct ksonde_source_status *status)
{
	status->missed += READ_ONCE(probe->nmissed);
	if (kprobe_gone(probe))
		status->flags |= KSONDE_SOURCE_GONE;
}
