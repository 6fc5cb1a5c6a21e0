// SPDX-License-Identifier: GPL-2.0-only
/*
 * A PMU that overflows where only real ones do. A task writes a scene's name to scene_pmu in
 * debugfs, and its event overflows once, with made-up registers of that scene. Three names differ:
 *
 *	trap	the write fails if the handler reads what a trapped user's sp points at
 *	nmis	sends real NMIs to the other CPUs until the task is killed
 *	vcpu	spins with interrupts on, marked as KVM marks a thread that runs a guest
 */
#include <asm/apic.h>
#include <asm/nmi.h>
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/hw_breakpoint.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>

#define VCPU_NS (500 * NSEC_PER_MSEC)

static DEFINE_PER_CPU(struct perf_event *, active);
static struct dentry *trigger;
static struct pmu pmu;

static noinline void overflow(struct pt_regs *regs)
{
	struct perf_event *event = this_cpu_read(active);
	struct perf_sample_data data;

	perf_sample_data_init(&data, 0, 1);
	if (event)
		event->overflow_handler(event, &data, regs);
}

static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	overflow(regs);
	return NMI_HANDLED;
}

/* On the way in, the saved registers are those of the call before, which was made elsewhere. */
static bool set_entry_scene(const char *name, struct pt_regs *regs, struct pt_regs *saved)
{
	if (!strcmp(name, "user_sp")) {
		regs->sp = saved->sp - 64;
	} else if (!strcmp(name, "cr3_in_sp")) {
		regs->sp = BIT_ULL(63) | read_cr3_pa();
	} else if (!strcmp(name, "pushing_frame")) {
		regs->sp = (unsigned long)&saved->cs;
	} else if (!strcmp(name, "pushing_regs")) {
		regs->sp = (unsigned long)&saved->r11;
		regs->bx++;
	} else if (!strcmp(name, "wild_sp")) {
		regs->sp = CPU_ENTRY_AREA_BASE + P4D_SIZE - PAGE_SIZE / 2;
	} else {
		return false;
	}
	return true;
}

static bool set_exit_scene(const char *name, struct pt_regs *regs, struct pt_regs *saved)
{
	if (!strcmp(name, "popping")) {
		regs->sp = (unsigned long)&saved->r11;
		regs->ax++;
	} else if (!strcmp(name, "trampoline")) {
		regs->sp = CPU_ENTRY_AREA_BASE + PAGE_SIZE - 2 * sizeof(long);
		regs->di++;
	} else if (!strcmp(name, "sysret")) {
		regs->sp = saved->sp;
	} else {
		return false;
	}
	return true;
}

static bool set_other_scene(const char *name, struct pt_regs *regs, struct pt_regs *saved)
{
	regs->sp = (unsigned long)saved;
	if (!strcmp(name, "ibs_in_user")) {
		*regs = *saved;
		regs->flags |= PERF_EFLAGS_EXACT;
	} else if (!strcmp(name, "ibs_in_kernel")) {
		regs->ip = (unsigned long)msleep;
		regs->flags |= PERF_EFLAGS_EXACT;
	} else if (!strcmp(name, "guest")) {
		current->flags |= PF_VCPU;
	} else {
		return false;
	}
	return true;
}

static int play(const char *name)
{
	struct pt_regs *saved = task_pt_regs(current), regs = *saved;
	bool is_known;

	regs.cs = __KERNEL_CS;
	regs.ip = __rdmsr(MSR_LSTAR);
	local_irq_disable();
	is_known = set_entry_scene(name, &regs, saved) || set_exit_scene(name, &regs, saved) ||
		   set_other_scene(name, &regs, saved);
	if (is_known)
		overflow(&regs);
	current->flags &= ~PF_VCPU;
	local_irq_enable();
	return is_known ? 0 : -EINVAL;
}

/* The overflow is in the handler of a trap on a system call's first instruction. */
static noinline void overflow_in_trap(unsigned long user_sp)
{
	struct pt_regs regs = *task_pt_regs(current);
	struct {
		unsigned long bp, return_address;
		struct pt_regs trapped;
	} frame = { .return_address = _RET_IP_, .trapped = regs };

	/* The low bit tells the frame-pointer unwinder that these are registers. */
	frame.bp = (unsigned long)&frame.trapped | 1;
	frame.trapped.cs = __KERNEL_CS;
	frame.trapped.ip = __rdmsr(MSR_LSTAR);
	frame.trapped.bp = (unsigned long)__builtin_frame_address(0);
	frame.trapped.sp = user_sp;
	regs.cs = __KERNEL_CS;
	regs.ip = frame.trapped.ip;
	regs.sp = (unsigned long)&frame;
	regs.bp = regs.sp;
	local_irq_disable();
	overflow(&regs);
	local_irq_enable();
}

static int play_trap(void)
{
	static unsigned long device;
	struct perf_event_attr attr;
	struct perf_event *watch;
	u64 reads, enabled, running;

	hw_breakpoint_init(&attr);
	attr.bp_addr = (unsigned long)&device;
	attr.bp_len = sizeof(device);
	attr.bp_type = HW_BREAKPOINT_RW;
	watch = perf_event_create_kernel_counter(&attr, -1, current, NULL, NULL);
	if (IS_ERR(watch))
		return PTR_ERR(watch);
	overflow_in_trap((unsigned long)&device);
	/* This one shows that the watch works. */
	READ_ONCE(device);
	reads = perf_event_read_value(watch, &enabled, &running);
	perf_event_release_kernel(watch);
	return reads == 1 ? 0 : -EIO;
}

static void send_nmis(void)
{
	/* With lockdep and KASAN, NMIs at the usual rate leave an emulated CPU no time for more. */
	const unsigned long gap_us = IS_ENABLED(CONFIG_LOCKDEP) ? 10000 : 200;

	while (!signal_pending(current)) {
		preempt_disable();
		apic->send_IPI_allbutself(NMI_VECTOR);
		preempt_enable();
		usleep_range(gap_us, 2 * gap_us);
	}
}

static void run_as_vcpu(void)
{
	u64 end = ktime_get_ns() + VCPU_NS;

	preempt_disable();
	current->flags |= PF_VCPU;
	while (ktime_get_ns() < end)
		barrier();
	current->flags &= ~PF_VCPU;
	preempt_enable();
}

static ssize_t on_write(struct file *file, const char __user *from, size_t size, loff_t *position)
{
	char name[16] = {};
	int error = 0;

	if (size >= sizeof(name) || copy_from_user(name, from, size))
		return -EINVAL;
	strim(name);
	if (!strcmp(name, "nmis"))
		send_nmis();
	else if (!strcmp(name, "vcpu"))
		run_as_vcpu();
	else if (!strcmp(name, "trap"))
		error = play_trap();
	else
		error = play(name);
	return error ?: size;
}

static const struct file_operations trigger_operations = {
	.owner = THIS_MODULE,
	.write = on_write,
};

static int event_init(struct perf_event *event)
{
	return event->attr.type == pmu.type ? 0 : -ENOENT;
}

static void event_start(struct perf_event *event, int flags)
{
	this_cpu_write(active, event);
}

static void event_stop(struct perf_event *event, int flags)
{
	this_cpu_write(active, NULL);
}

static int event_add(struct perf_event *event, int flags)
{
	event_start(event, flags);
	return 0;
}

static void event_read(struct perf_event *event)
{
}

static struct pmu pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_hw_context,
#ifdef PERF_PMU_CAP_HETEROGENEOUS_CPUS
	/* Older kernels otherwise allow one hardware PMU in a boot. */
	.capabilities = PERF_PMU_CAP_HETEROGENEOUS_CPUS,
#endif
	.event_init = event_init,
	.add = event_add,
	.del = event_stop,
	.start = event_start,
	.stop = event_stop,
	.read = event_read,
};

static int __init scene_pmu_init(void)
{
	int error = register_nmi_handler(NMI_LOCAL, on_nmi, 0, KBUILD_MODNAME);

	if (error)
		return error;
	error = perf_pmu_register(&pmu, KBUILD_MODNAME, -1);
	if (error)
		unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	else
		trigger =
			debugfs_create_file(KBUILD_MODNAME, 0200, NULL, NULL, &trigger_operations);
	return error;
}

static void __exit scene_pmu_exit(void)
{
	debugfs_remove(trigger);
	perf_pmu_unregister(&pmu);
	/* Waits for every CPU, so the last NMIs have arrived while they still have a handler. */
	kick_all_cpus_sync();
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}

module_init(scene_pmu_init);
module_exit(scene_pmu_exit);

MODULE_DESCRIPTION("ksonde test: a PMU that overflows in entry code, in guests and as IBS does");
MODULE_LICENSE("GPL");
