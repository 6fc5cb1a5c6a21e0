// SPDX-License-Identifier: GPL-2.0-only
#include "event/runtimes.h"

/* A runtime can be bound to each file once, and a handler keeps the count in a part of a word. */
#define MAX_BOUND (1 << (63 - KS_RUNTIME_INDICES))

/* Of two threads that make it at once, the slower frees its own. */
static struct ks_runtimes *runtimes_of(struct ks_pipeline *pipeline)
{
	/* Pairs with the exchange below. */
	struct ks_runtimes *known = smp_load_acquire(&pipeline->runtimes), *made;

	if (known)
		return known;
	made = ks_runtimes_create(pipeline->channel, pipeline->max_frames);
	known = cmpxchg(&pipeline->runtimes, NULL, made);
	if (!known)
		return made;
	ks_runtimes_destroy(made);
	return known;
}

static int bind(struct ks_pipeline *pipeline, u32 file, u32 table, struct ks_runtime *runtime,
		struct netlink_ext_ack *why)
{
	const char *fault = ks_runtime_fault(&runtime->is);
	struct ks_runtimes *runtimes;
	int error;

	if (fault)
		return ks_refuse(why, -EINVAL, fault);
	runtimes = runtimes_of(pipeline);
	if (!runtimes || atomic_read(&runtimes->bound) >= MAX_BOUND)
		return ks_refuse(why, -ENOMEM, "too little free memory to walk a runtime's frames");
	error = ks_files_bind(&pipeline->spaces->files, file, table, runtime, why);
	if (!error)
		atomic_inc_return_release(&runtimes->bound);
	return error;
}

int ks_pipeline_bind_runtime(struct ks_pipeline *pipeline, u32 file, u32 table,
			     const void *description, size_t size, struct netlink_ext_ack *why)
{
	struct ks_runtime *runtime;
	int error;

	if (pipeline->unwind != KSONDE_UNWIND_TABLES)
		return ks_refuse(why, -EINVAL, "a runtime's frames need a walk by table");
	if (size != sizeof(runtime->is))
		return ks_refuse(why, -EINVAL, "the runtime's description has the wrong size");
	runtime = kmalloc(sizeof(*runtime), GFP_KERNEL);
	if (!runtime)
		return -ENOMEM;
	memcpy(&runtime->is, description, size);
	error = bind(pipeline, file, table, runtime, why);
	if (error)
		kfree(runtime);
	return error;
}
