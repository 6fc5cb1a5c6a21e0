// SPDX-License-Identifier: GPL-2.0-only
/*
 * Walks each kernel stack twice, with ksonde's code and with the kernel's unwinder alone, and
 * counts in its parameters how often the two differ. The stacks come from probes on busy functions,
 * from context switches, from a timer, and from NMIs that the timer sends to the other CPUs.
 */
#include <asm/apic.h>
#include <asm/nmi.h>
#include <linux/ftrace.h>
#include <linux/module.h>
#include <linux/perf_event.h>

/* NOLINTBEGIN(bugprone-suspicious-include) */
#ifdef CONFIG_UNWINDER_ORC
#include "compat/orc.c"
#include "stack/orc_cache.c"
#endif
#include "compat/symbols.c"
#include "stack/frameless_x86.c"
#include "stack/kernel_x86.c"
/* NOLINTEND(bugprone-suspicious-include) */

#define MOST_FRAMES 128
#define DEPTHS 4
/* With lockdep and KASAN, the usual rate leaves an emulated CPU no time for more. */
#define TIMER_NS (IS_ENABLED(CONFIG_LOCKDEP) ? 20 * NSEC_PER_MSEC : NSEC_PER_MSEC)

enum origin {
	PROBE,
	SWITCH,
	TIMER,
	NMI,
	ORIGINS
};

struct twins {
	u64 ours[MOST_FRAMES + KS_KERNEL_SPARE_FRAMES];
	u64 kernels[MOST_FRAMES];
};

struct difference {
	enum origin origin;
	struct ks_kernel_stack ours, kernels;
	struct twins twins;
};

struct cpu_state {
	struct twins twins[DEPTHS];
	struct perf_event *timer, *switches;
};

static struct cpu_state __percpu *cpus;
static DEFINE_PER_CPU(unsigned int, depth);

static unsigned long walked[ORIGINS], in_modules, different;
module_param_array(walked, ulong, NULL, 0444);
MODULE_PARM_DESC(walked, "stacks from probes, switches, the timer and NMIs");
module_param(in_modules, ulong, 0444);
MODULE_PARM_DESC(in_modules, "stacks that pass through a module's code");
module_param(different, ulong, 0444);
MODULE_PARM_DESC(different, "stacks on which the two walks disagree");

static struct difference first_differences[4];

static int show_walk(char *page, int at, const char *whose, struct ks_kernel_stack stack,
		     const u64 *frames)
{
	unsigned int i;

	at += sysfs_emit_at(page, at, "#  %s, end %u:", whose, stack.end);
	for (i = 0; i < stack.count; i++)
		at += sysfs_emit_at(page, at, " %pS", (void *)frames[i]);
	return at + sysfs_emit_at(page, at, "\n");
}

static int show_differences(char *page, const struct kernel_param *parameter)
{
	const struct difference *one = first_differences;
	int at = 0;

	for (; one < first_differences + min(different, ARRAY_SIZE(first_differences)); one++) {
		at += sysfs_emit_at(page, at, "# origin %u\n", one->origin);
		at = show_walk(page, at, "ksonde's", one->ours, one->twins.ours);
		at = show_walk(page, at, "the kernel's", one->kernels, one->twins.kernels);
	}
	return at;
}

static const struct kernel_param_ops differences_ops = { .get = show_differences };
module_param_cb(differences, &differences_ops, NULL, 0444);
MODULE_PARM_DESC(differences, "the first of those stacks, as each walk gave them");

/* Returns the count before. */
static unsigned long count(unsigned long *counter)
{
	return atomic_long_fetch_inc((atomic_long_t *)counter);
}

static noinline struct ks_kernel_stack ask_kernel(struct pt_regs *regs, u64 *frames)
{
	struct ks_kernel_stack stack = { .end = KSONDE_END_COMPLETE };
	struct unwind_state state;

	if (regs->flags & X86_EFLAGS_FIXED) {
		frames[stack.count++] = regs->ip;
		unwind_start(&state, current, regs, NULL);
	} else {
		unwind_start(&state, current, NULL, (unsigned long *)regs->sp);
	}
	for (; !unwind_done(&state); unwind_next_frame(&state)) {
		struct pt_regs *entry = unwind_get_entry_regs(&state, NULL);
		unsigned long address = unwind_get_return_address(&state);

		if (entry && user_mode(entry))
			break;
		if (!address || stack.count == MOST_FRAMES) {
			stack.end = address ? KSONDE_END_DEPTH : KSONDE_END_BAD_FRAME;
			break;
		}
		frames[stack.count++] = entry ? address : address - 1;
	}
	if (unwind_error(&state))
		stack.end = KSONDE_END_BAD_FRAME;
	return stack;
}

/* There the kernel's unwinder stops or takes the target for a caller, and ksonde does better. */
static noinline bool passes_retpoline(const u64 *frames, unsigned int count)
{
	char name[32];

	while (count--) {
		snprintf(name, sizeof(name), "%ps", (void *)frames[count]);
		if (str_has_prefix(name, "__x86_indirect_thunk_"))
			return true;
	}
	return false;
}

static void note_difference(enum origin origin, struct ks_kernel_stack ours,
			    struct ks_kernel_stack kernels, const struct twins *twins)
{
	unsigned long number = count(&different);

	if (number >= ARRAY_SIZE(first_differences))
		return;
	first_differences[number].origin = origin;
	first_differences[number].ours = ours;
	first_differences[number].kernels = kernels;
	first_differences[number].twins = *twins;
}

static void compare(struct twins *twins, struct pt_regs *regs, enum origin origin)
{
	struct ks_kernel_stack ours =
		ks_kernel_stack(regs, KS_SITE_COUNTER, 0, twins->ours, MOST_FRAMES);
	struct ks_kernel_stack kernels = ask_kernel(regs, twins->kernels);
	bool is_same = ours.count == kernels.count && ours.end == kernels.end, is_in_module = false;
	unsigned int i;

	for (i = 0; i < kernels.count; i++) {
		is_same &= twins->ours[i] == twins->kernels[i];
		is_in_module |= twins->kernels[i] >= MODULES_VADDR;
	}
	count(&walked[origin]);
	if (is_in_module && origin == PROBE)
		count(&in_modules);
	if (!is_same && !passes_retpoline(twins->kernels, kernels.count))
		note_difference(origin, ours, kernels, twins);
}

static void walk_twice(struct pt_regs *regs, enum origin origin)
{
	unsigned int level;

	preempt_disable_notrace();
	level = this_cpu_inc_return(depth) - 1;
	if (level < DEPTHS && !user_mode(regs) && rcu_is_watching())
		compare(&this_cpu_ptr(cpus)->twins[level], regs, origin);
	this_cpu_dec(depth);
	preempt_enable_notrace();
}

static void on_call(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
		    struct ftrace_regs *regs)
{
	walk_twice(ftrace_get_regs(regs), PROBE);
}

static void on_switch(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	walk_twice(regs, SWITCH);
}

static void on_timer(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	apic->send_IPI_allbutself(NMI_VECTOR);
	walk_twice(regs, TIMER);
}

static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	walk_twice(regs, NMI);
	return NMI_HANDLED;
}

static struct ftrace_ops tracer = { .func = on_call, .flags = FTRACE_OPS_FL_SAVE_REGS };

static int trace_busy_functions(void)
{
	static const char *const patterns[] = {
		"msleep",	   "vfs_*",	"pipe_*",	  "proc_*",
		"shmem_*",	   "*_softirq", "try_to_wake_up", "update_process_times",
		"handle_mm_fault",
	};
	char pattern[32];
	int error = 0;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(patterns) && !error; i++) {
		strscpy(pattern, patterns[i], sizeof(pattern));
		error = ftrace_set_filter(&tracer, (unsigned char *)pattern, strlen(pattern),
					  false);
	}
	return error ?: register_ftrace_function(&tracer);
}

static struct perf_event *sample(u64 event, u64 period, int cpu, perf_overflow_handler_t handler)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, sizeof(attr), event,
					.sample_period = period };

	return perf_event_create_kernel_counter(&attr, cpu, NULL, handler, NULL);
}

static int __init twin_walks_init(void)
{
	unsigned int cpu;
	int error;

	cpus = alloc_percpu(struct cpu_state);
	error = cpus ? ks_kernel_stacks_init() : -ENOMEM;
	if (error)
		goto free;
	error = register_nmi_handler(NMI_LOCAL, on_nmi, 0, KBUILD_MODNAME);
	if (error)
		goto exit_stacks;
	error = trace_busy_functions();
	if (error)
		goto unregister_nmi;
	/* One that fails shows as stacks that never come. */
	for_each_online_cpu(cpu) {
		struct cpu_state *state = per_cpu_ptr(cpus, cpu);

		state->timer = sample(PERF_COUNT_SW_CPU_CLOCK, TIMER_NS, cpu, on_timer);
		state->switches = sample(PERF_COUNT_SW_CONTEXT_SWITCHES, 1, cpu, on_switch);
	}
	return 0;

unregister_nmi:
	ftrace_free_filter(&tracer);
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
exit_stacks:
	ks_kernel_stacks_exit();
free:
	free_percpu(cpus);
	return error;
}

static void __exit twin_walks_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct cpu_state *state = per_cpu_ptr(cpus, cpu);

		if (!IS_ERR_OR_NULL(state->timer))
			perf_event_release_kernel(state->timer);
		if (!IS_ERR_OR_NULL(state->switches))
			perf_event_release_kernel(state->switches);
	}
	unregister_ftrace_function(&tracer);
	ftrace_free_filter(&tracer);
	/* Waits for every CPU, so the last NMIs have arrived while they still have a handler. */
	kick_all_cpus_sync();
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	ks_kernel_stacks_exit();
	free_percpu(cpus);
}

module_init(twin_walks_init);
module_exit(twin_walks_exit);

MODULE_DESCRIPTION("ksonde test: compares its kernel stacks with those of the kernel's unwinder");
MODULE_LICENSE("GPL");
