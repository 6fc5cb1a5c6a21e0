// SPDX-License-Identifier: GPL-2.0-only
/*
 * A PMU with an LBR, for guests that have none. A task writes a struct lbr_pmu_calls to lbr_pmu
 * in debugfs. If it has an event of this PMU, that overflows in a real NMI, with that ring.
 */
#include <asm/apic.h>
#include <asm/nmi.h>
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/perf_event.h>

#include "lbr_pmu.h"

#define PATIENCE 100000000
/* What Intel's driver takes for a call stack. */
#define CALL_STACK                                                                                \
	(PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_NO_CYCLES | \
	 PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_HW_INDEX)

struct state {
	struct perf_event *event;
	struct perf_branch_stack *pending;
	u64 weight;
};

static DEFINE_PER_CPU(struct state, state);
static struct dentry *trigger;
static struct pmu pmu;

static bool has_call_stack = true;
module_param(has_call_stack, bool, 0644);
MODULE_PARM_DESC(has_call_stack, "N makes it refuse a call stack for every event, as on AMD");

/* Newer kernels have a helper for this, which may cut the branches short. */
static void attach_branches(struct perf_sample_data *data, struct perf_event *event,
			    struct perf_branch_stack *branches)
{
#if defined(KS_HAVE_BRANCH_COUNTERS)
	perf_sample_save_brstack(data, event, branches, NULL);
#elif defined(KS_HAVE_SAVE_BRSTACK)
	perf_sample_save_brstack(data, event, branches);
#else
	data->br_stack = branches;
	data->sample_flags |= PERF_SAMPLE_BRANCH_STACK;
#endif
}

static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	struct state *here = this_cpu_ptr(&state);
	struct perf_sample_data data;

	if (!here->pending)
		return NMI_DONE;
	perf_sample_data_init(&data, 0, here->weight);
	if (has_branch_stack(here->event))
		attach_branches(&data, here->event, here->pending);
	here->event->overflow_handler(here->event, &data, regs);
	WRITE_ONCE(here->pending, NULL);
	return NMI_HANDLED;
}

/* Interrupts are off. */
static void overflow(struct state *here, struct perf_branch_stack *branches, u64 weight)
{
	unsigned int waited;

	here->weight = weight;
	WRITE_ONCE(here->pending, branches);
	apic->send_IPI_mask(cpumask_of(smp_processor_id()), NMI_VECTOR);
	for (waited = 0; waited < PATIENCE && READ_ONCE(here->pending); waited++)
		barrier();
	WARN_ON(xchg(&here->pending, NULL));
}

/* Keeps to the period as the kernel's drivers do. */
static void count(struct state *here, struct perf_branch_stack *branches, u64 events)
{
	struct hw_perf_event *hardware = &here->event->hw;

	while (events) {
		u64 step = clamp_t(s64, local64_read(&hardware->period_left), 1, events);
		u64 ended = hardware->last_period;

		events -= step;
		local64_add(step, &here->event->count);
		if (local64_sub_return(step, &hardware->period_left) > 0)
			break;
		hardware->last_period = hardware->sample_period;
		local64_set(&hardware->period_left, hardware->sample_period);
		overflow(here, branches, ended);
	}
}

static void take_lbr(struct perf_branch_stack *branches, u64 events)
{
	struct state *here;

	local_irq_disable();
	here = this_cpu_ptr(&state);
	if (here->event && events) {
		count(here, branches, events);
	} else if (here->event) {
		local64_inc(&here->event->count);
		overflow(here, branches, 1);
	}
	local_irq_enable();
}

static ssize_t on_write(struct file *file, const char __user *from, size_t size, loff_t *position)
{
	struct perf_branch_stack *branches;
	struct lbr_pmu_calls lbr;
	unsigned int i;

	if (size != sizeof(lbr) || copy_from_user(&lbr, from, size) || lbr.count > LBR_PMU_SIZE)
		return -EINVAL;
	branches = kzalloc(struct_size(branches, entries, lbr.count), GFP_KERNEL);
	if (!branches)
		return -ENOMEM;
	branches->nr = lbr.count;
	branches->hw_idx = lbr.top;
	for (i = 0; i < lbr.count; i++)
		branches->entries[i].from = lbr.calls[i];
	take_lbr(branches, lbr.events);
	kfree(branches);
	return size;
}

static const struct file_operations trigger_operations = {
	.owner = THIS_MODULE,
	.write = on_write,
};

static int event_init(struct perf_event *event)
{
	if (event->attr.type != pmu.type)
		return -ENOENT;
	if (!has_branch_stack(event))
		return 0;
	if (!has_call_stack)
		return -EOPNOTSUPP;
	return event->attr.branch_sample_type == CALL_STACK ? 0 : -EINVAL;
}

static void event_start(struct perf_event *event, int flags)
{
	if (local64_read(&event->hw.period_left) <= 0)
		local64_set(&event->hw.period_left, event->hw.sample_period);
	this_cpu_write(state.event, event);
}

static void event_stop(struct perf_event *event, int flags)
{
	this_cpu_write(state.event, NULL);
}

static int event_add(struct perf_event *event, int flags)
{
	event_start(event, flags);
	return 0;
}

static void event_read(struct perf_event *event)
{
}

static ssize_t branches_show(struct device *device, struct device_attribute *attribute, char *text)
{
	return sysfs_emit(text, "%d\n", LBR_PMU_SIZE);
}

static DEVICE_ATTR_RO(branches);
static struct attribute *capabilities[] = { &dev_attr_branches.attr, NULL };
static const struct attribute_group capability_group = { .name = "caps", .attrs = capabilities };
static const struct attribute_group *groups[] = { &capability_group, NULL };

static struct pmu pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_hw_context,
#ifdef PERF_PMU_CAP_HETEROGENEOUS_CPUS
	/* Older kernels otherwise allow one hardware PMU in a boot. */
	.capabilities = PERF_PMU_CAP_HETEROGENEOUS_CPUS,
#endif
	.attr_groups = groups,
	.event_init = event_init,
	.add = event_add,
	.del = event_stop,
	.start = event_start,
	.stop = event_stop,
	.read = event_read,
};

static int __init lbr_pmu_init(void)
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

static void __exit lbr_pmu_exit(void)
{
	debugfs_remove(trigger);
	perf_pmu_unregister(&pmu);
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}

module_init(lbr_pmu_init);
module_exit(lbr_pmu_exit);

MODULE_DESCRIPTION("ksonde test: a PMU with a call stack");
MODULE_LICENSE("GPL");
