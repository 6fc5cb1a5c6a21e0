// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tries ksonde's own code for each private behaviour of the kernel that it relies on. Reading a
 * parameter runs one trial, and gives what was seen.
 */
#include <linux/delay.h>
#include <linux/module.h>

#include "compat/kretprobe.h"
#include "compat/perf_period.h"

/* NOLINTBEGIN(bugprone-suspicious-include): ksonde exports nothing */
#include "compat/function_copy.c"
#ifdef CONFIG_KPROBES_ON_FTRACE
#include "compat/symbols.c"
#endif
/* NOLINTEND(bugprone-suspicious-include) */

#define TRIAL(name)                                                        \
	static const struct kernel_param_ops name##_ops = { .get = name }; \
	module_param_cb(name, &name##_ops, NULL, 0400)

static struct kretprobe pool;
static unsigned int entered, innermost, returned_directly, returned_through_kernel;

static noinline int reliance_callee(void)
{
	innermost += !!ks_innermost_return(&pool);
	return 42;
}

static int on_hooking(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	entered++;
	return 0;
}

static int ks_on_hooked_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	returned_directly += regs_return_value(regs) == 42;
	return 0;
}

static int on_kernels_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	returned_through_kernel++;
	return 0;
}

static int on_entry(struct kprobe *probe, struct pt_regs *regs)
{
	ks_hook_return(&pool, regs);
	return 0;
}

/* A disabled kretprobe on one function lends a hook to another. */
static int return_hook(char *text, const struct kernel_param *parameter)
{
	static struct kprobe entry;
	int (*callee)(void) = reliance_callee;
	int error;

	entry = (struct kprobe){ .addr = (void *)reliance_callee, .pre_handler = on_entry };
	pool = (struct kretprobe){
		.kp = { .addr = (void *)register_kretprobe, .flags = KPROBE_FLAG_DISABLED },
		.entry_handler = on_hooking,
		.handler = IS_ENABLED(CONFIG_KRETPROBE_ON_RETHOOK) ? on_kernels_return :
								     ks_on_hooked_return,
	};
	error = register_kretprobe(&pool);
	if (error)
		return error;
	ks_take_returns(&pool);
	error = register_kprobe(&entry);
	if (!error) {
		OPTIMIZER_HIDE_VAR(callee);
		callee();
		unregister_kprobe(&entry);
	}
	unregister_kretprobe(&pool);
	return error ?:
		       sysfs_emit(text, "%u entered, %u innermost, %u direct, %u indirect\n",
				  entered, innermost, returned_directly, returned_through_kernel);
}
TRIAL(return_hook);

struct overflows {
	u64 count;
	u64 summed;
	u64 last_reading;
};

static void on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	struct overflows *seen = event->overflow_handler_context;

	seen->count++;
	seen->summed += ks_perf_events_since_overflow(event);
	seen->last_reading = local64_read(&event->count);
}

static struct perf_event *count_own_switches(u64 period, struct overflows *seen)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CONTEXT_SWITCHES,
					.sample_period = period };

	return perf_event_create_kernel_counter(&attr, -1, current, on_overflow, seen);
}

static void switch_until(struct perf_event *event, u64 count)
{
	while (local64_read(&event->count) < count)
		usleep_range(1000, 2000);
}

/* The borrowed field starts at 0, and the core leaves it alone. */
static int borrowed_field(char *text, const struct kernel_param *parameter)
{
	struct overflows seen = {};
	struct perf_event *event = count_own_switches(3, &seen);

	if (IS_ERR(event))
		return PTR_ERR(event);
	switch_until(event, 30);
	perf_event_release_kernel(event);
	return sysfs_emit(text, "%s\n",
			  seen.count >= 10 && seen.summed == seen.last_reading ? "kept" :
										 "changed");
}
TRIAL(borrowed_field);

#define COPY(function, name)                                  \
	static noinline __used void function(void) asm(name); \
	static noinline __used void function(void)            \
	{                                                     \
		udelay(__LINE__);                             \
	}

COPY(longer_name, "needle_eye")
COPY(split_piece, "needle.part.0")
COPY(renamed, "needle.isra.0.llvm.1234567")

static int function_copy(char *text, const struct kernel_param *parameter)
{
	unsigned long address;
	int error;

	if (ks_find_function_copy("needle_ey", longer_name, &address) != -ENOENT)
		return -EEXIST;
	/* From the piece, which is then nearer than the function. */
	error = ks_find_function_copy("needle", split_piece, &address);
	return error ?: sysfs_emit(text, "%ps\n", (void *)address);
}
TRIAL(function_copy);

#ifdef CONFIG_KPROBES_ON_FTRACE
/* The first is the kernel's plain code, and the second has NOKPROBE_SYMBOL(). */
static int blacklist(char *text, const struct kernel_param *parameter)
{
	return sysfs_emit(text, "%d %d\n", ks_is_known_outside_blacklist((unsigned long)msleep),
			  ks_is_known_outside_blacklist((unsigned long)atomic_notifier_call_chain));
}
TRIAL(blacklist);

static int symbol_look_up(char *text, const struct kernel_param *parameter)
{
	return sysfs_emit(text, "%d %d\n", ks_kernel_has_symbol("vfs_read"),
			  ks_kernel_has_symbol("no_such_function"));
}
TRIAL(symbol_look_up);

/* Their names, with a mark on the one in which reliance_callee() is found. */
static int module_list(char *text, const struct kernel_param *parameter)
{
	struct module *module;
	int length = 0;

	rcu_read_lock();
	preempt_disable();
	ks_for_each_module(module) {
		unsigned long found = ks_module_function(module, "reliance_callee");

		length += sysfs_emit_at(text, length, "%s%s\n", module->name,
					found == (unsigned long)reliance_callee ? " has it" : "");
	}
	preempt_enable();
	rcu_read_unlock();
	return length;
}
TRIAL(module_list);
#endif

MODULE_DESCRIPTION("ksonde test: the kernel's private behaviour");
MODULE_LICENSE("GPL");
