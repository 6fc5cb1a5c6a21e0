/* SPDX-License-Identifier: GPL-2.0-only */
/* A session's script: the interpreter, and what ties it to the kernel and to the pipeline. */
#ifndef KS_EVENT_SCRIPT_H
#define KS_EVENT_SCRIPT_H

#include <linux/workqueue.h>

#include "event/pipeline.h"
#include "vm/vm.h"

/* An image on its way in. Empty when zeroed. */
struct ks_upload {
	void *bytes;
	u32 size;
	u32 received;
};

struct ks_script {
	struct ks_vm vm;
	struct pid_namespace *namespace; /* NULL for the initial one */
	struct ks_pipeline *pipeline;
	struct ksonde_accounts __percpu *records;
	u64 epoch; /* of ELAPSED; 0 until the first run or the start */
	void *image;
	u64 charged;

	struct workqueue_struct *workqueue;
	struct irq_work recycling_call;
	struct work_struct recycling;

	/* The map that is on its way out, a reply at a time. */
	struct mutex reading_lock;
	struct ks_rows reading;
	size_t rows_sent;
	u32 cursor;
};

/* A refusal leaves @upload empty. */
int ks_upload_add(struct ks_upload *upload, u32 whole_size, const void *part, u32 size,
		  struct netlink_ext_ack *why);
void ks_upload_release(struct ks_upload *upload);

/* Takes the bytes of a complete @upload, whatever the result. */
struct ks_script *ks_script_create(struct ks_pipeline *pipeline, struct workqueue_struct *workqueue,
				   struct ks_upload *upload, struct netlink_ext_ack *why);
/* Once nothing runs it any more. */
void ks_script_destroy(struct ks_script *script);

static inline bool ks_script_is_for_detaching(const struct ks_script *script)
{
	return script->vm.image.header->flags & KSONDE_SCRIPT_DETACHED;
}

/* Starts the clock of ELAPSED, unless it runs. */
void ks_script_begin(struct ks_script *script);
void ks_script_status(const struct ks_script *script, struct ksonde_script_status *status,
		      u64 *full);

/*
 * Copies the next rows of a map to @to, and returns their size. @room must hold any one row.
 * @cursor is 0 to begin, and is 0 again at the end.
 */
ssize_t ks_script_read_map(struct ks_script *script, u32 map, enum ksonde_map_action action,
			   u32 *cursor, void *to, size_t room, struct netlink_ext_ack *why);

/* From any context, for the handler at @depth. */
static __always_inline u64 ks_script_run(const struct ks_script *script,
					 const struct ks_origin *origin, const struct ks_hit *hit,
					 unsigned int depth)
{
	struct ks_vm_run *run = ks_vm_run_at(&script->vm, depth);

	run->origin = origin;
	run->hit = hit;
	return ks_vm_execute(run, origin->program);
}

/* The most that the last hit at depth 0 on this CPU can have taken, with its free first pass. */
static inline u64 ks_script_steps_spent(const struct ks_script *script)
{
	return script->vm.max_steps - ks_vm_run_at(&script->vm, 0)->steps_left +
	       script->vm.image.longest_pass;
}

#endif
