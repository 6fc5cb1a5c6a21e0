// SPDX-License-Identifier: GPL-2.0-only
/* An event at each call of a kernel function, or at each return with its duration and value. */
#include <linux/module.h>

#include "source/kprobe/probe_site.h"
#include "source/kprobe/probes.h"

static int register_checked(struct ks_kernel_probe *probe, struct netlink_ext_ack *why)
{
	int error = register_kprobe(&probe->kprobe);

	if (error)
		return ks_probe_refused(error, why);
	error = ks_probe_check(&probe->kprobe, &probe->source, why);
	if (error)
		unregister_kprobe(&probe->kprobe);
	return error;
}

static int prepare(struct ks_source *source, const struct ks_source_config *config,
		   struct netlink_ext_ack *why)
{
	struct ks_kernel_probes *probes = source->context->kernel_probes;
	struct ks_kernel_probe *probe = ks_kernel_probe_of(source);
	bool returns = source->kind == KSONDE_SOURCE_KRETPROBE;
	int error = ks_probe_aim(&probe->kprobe, source, config, why);
	struct module *held = NULL;

	if (!error && returns)
		error = ks_kernel_calls_prepare(probes, source->origin.pipeline->call_size, why);
	if (error)
		return error;
	source->origin.site = returns ? KS_SITE_RETURN : KS_SITE_ENTRY;
	source->origin.synchronous = true;
	error = ks_attach_prepare(probe, &held, why);
	if (!error && !probe->is_unregistered)
		error = register_checked(probe, why);
	module_put(held);
	if (error)
		return error;
	list_add_tail(&probe->list, &probes->all);
	probes->count++;
	return 0;
}

static int attach(struct ks_source *source, struct netlink_ext_ack *why)
{
	return ks_attach(source->context->kernel_probes, ks_kernel_probe_of(source), why);
}

static void mute(struct ks_source *source)
{
	ks_attach_mute(source->context->kernel_probes, ks_kernel_probe_of(source));
}

static void stop(struct ks_source **sources, u32 count)
{
	struct kprobe **kprobes = (struct kprobe **)sources;
	u32 i, registered = 0;

	ks_detach_all(sources[0]->context->kernel_probes);
	for (i = 0; i < count; i++)
		if (!ks_kernel_probe_of(sources[i])->is_unregistered)
			kprobes[registered++] = &ks_kernel_probe_of(sources[i])->kprobe;
	unregister_kprobes(kprobes, registered);
}

static void status(struct ks_source *source, struct ksonde_source_status *status)
{
	ks_probe_status(&ks_kernel_probe_of(source)->kprobe, status);
}

const struct ks_source_type ks_kprobe_type = {
	.size = sizeof(struct ks_kernel_probe),
	.prepare = prepare,
	.attach = attach,
	.mute = mute,
	.stop = stop,
	.status = status,
};
