// SPDX-License-Identifier: GPL-2.0-only
#include "event/script.h"

#include <linux/pid_namespace.h>
#include <linux/security.h>

#include "params.h"

/* A walk's own spare frames, and the largest part that may follow a stack. */
#define SPARE_WORDS \
	(KS_KERNEL_SPARE_FRAMES + KSONDE_SAMPLE_PART_SIZE(struct ksonde_return) / sizeof(u64))

static atomic64_t bytes_of_all_scripts;

void ks_upload_release(struct ks_upload *upload)
{
	kvfree(upload->bytes);
	*upload = (struct ks_upload){};
}

static int add_part(struct ks_upload *upload, u32 whole_size, const void *part, u32 size,
		    struct netlink_ext_ack *why)
{
	if (whole_size > KS_MAX_IMAGE_SIZE)
		return ks_refuse(why, -ERANGE, "the script is larger than any that is valid");
	if (!upload->bytes) {
		upload->bytes = ks_uncleared(whole_size ?: 1);
		upload->size = whole_size;
	}
	if (!upload->bytes)
		return -ENOMEM;
	if (whole_size != upload->size || size > upload->size - upload->received)
		return ks_refuse(why, -EINVAL, "the script's parts do not add up to its size");
	memcpy(upload->bytes + upload->received, part, size);
	upload->received += size;
	return 0;
}

int ks_upload_add(struct ks_upload *upload, u32 whole_size, const void *part, u32 size,
		  struct netlink_ext_ack *why)
{
	int error = add_part(upload, whole_size, part, size, why);

	if (error)
		ks_upload_release(upload);
	return error;
}

static void recycle(struct work_struct *work)
{
	ks_vm_recycle(&container_of(work, struct ks_script, recycling)->vm);
}

static void call_for_recycling(struct irq_work *work)
{
	struct ks_script *script = container_of(work, struct ks_script, recycling_call);

	queue_work(script->workqueue, &script->recycling);
}

static int charge(struct ks_script *script, struct netlink_ext_ack *why)
{
	script->charged = ks_vm_bytes(&script->vm);
	if (atomic64_add_return(script->charged, &bytes_of_all_scripts) > (u64)ks_param(script_mb)
										  << 20)
		return ks_refuse(why, -EDQUOT, KS_OVER_QUOTA);
	if (!ks_can_spare(script->charged))
		return ks_refuse(why, -ENOMEM,
				 "the maps would take over half of the available memory");
	return 0;
}

static int load(struct ks_script *script, u32 size, struct netlink_ext_ack *why)
{
	const struct ks_image_limits limits = { ks_param(map_entries), ks_param(steps),
						ks_param(string), !script->pipeline->runs_scripts };
	const char *reason = NULL;
	int error;

	/* Even a script without a probe can read any of the kernel's memory. */
	if (security_locked_down(LOCKDOWN_BPF_READ_KERNEL))
		return ks_refuse(why, -EPERM, "the kernel is locked down against scripts");
	error = ks_image_verify(&script->vm.image, script->image, size, &limits, &reason);
	if (error)
		return ks_refuse(why, error, reason);
	/* Those leave a part of the work to the tool, for each hit. */
	if (script->vm.image.takes_stacks && (script->pipeline->unwind == KSONDE_UNWIND_COPY ||
					      script->pipeline->unwind == KSONDE_UNWIND_LBR))
		return ks_refuse(why, -EINVAL,
				 "a script's stacks are walked by table or frame pointer");
	script->vm.frame_room = script->pipeline->max_frames + SPARE_WORDS;
	script->records = alloc_percpu(struct ksonde_accounts);
	return script->records ? charge(script, why) ?: ks_vm_init(&script->vm) : -ENOMEM;
}

struct ks_script *ks_script_create(struct ks_pipeline *pipeline, struct workqueue_struct *workqueue,
				   struct ks_upload *upload, struct netlink_ext_ack *why)
{
	struct ks_script *script = kzalloc(sizeof(*script), GFP_KERNEL);
	struct pid_namespace *namespace = pipeline->target->namespace;
	int error = -ENOMEM;

	if (script) {
		script->pipeline = pipeline;
		script->namespace = namespace->level ? namespace : NULL;
		script->workqueue = workqueue;
		init_irq_work(&script->recycling_call, call_for_recycling);
		INIT_WORK(&script->recycling, recycle);
		mutex_init(&script->reading_lock);
		swap(script->image, upload->bytes);
		error = load(script, upload->size, why);
	}
	ks_upload_release(upload);
	if (!error)
		return script;
	ks_script_destroy(script);
	return ERR_PTR(error);
}

void ks_script_destroy(struct ks_script *script)
{
	if (!script)
		return;
	irq_work_sync(&script->recycling_call);
	cancel_work_sync(&script->recycling);
	ks_vm_release(&script->vm);
	atomic64_sub(script->charged, &bytes_of_all_scripts);
	free_percpu(script->records);
	kvfree(script->reading.words);
	kvfree(script->image);
	kfree(script);
}

void ks_script_begin(struct ks_script *script)
{
	cmpxchg(&script->epoch, 0, ktime_get_mono_fast_ns());
}

void ks_script_status(const struct ks_script *script, struct ksonde_script_status *status,
		      u64 *full)
{
	unsigned int cpu, cause;

	ks_vm_status(&script->vm, status, full);
	for_each_possible_cpu(cpu) {
		const struct ksonde_accounts *accounts = per_cpu_ptr(script->records, cpu);

		status->records += READ_ONCE(accounts->delivered);
		for (cause = 0; cause < KSONDE_LOSS_CAUSES; cause++)
			status->records_lost += READ_ONCE(accounts->lost[cause]);
	}
}

static void end_reading(struct ks_script *script)
{
	kvfree(script->reading.words);
	script->reading = (struct ks_rows){};
	script->rows_sent = 0;
}

static size_t copy_rows(struct ks_script *script, u32 *cursor, void *to, size_t room)
{
	const struct ks_rows *rows = &script->reading;
	size_t row_size = rows->row_words * sizeof(u64), count = rows->count - script->rows_sent;

	if (count) {
		count = min(count, room / row_size);
		memcpy(to, rows->words + script->rows_sent * rows->row_words, count * row_size);
	}
	script->rows_sent += count;
	script->cursor = script->cursor + 1 ?: 1;
	*cursor = script->rows_sent < rows->count ? script->cursor : 0;
	if (!*cursor)
		end_reading(script);
	return count * row_size;
}

ssize_t ks_script_read_map(struct ks_script *script, u32 map, enum ksonde_map_action action,
			   u32 *cursor, void *to, size_t room, struct netlink_ext_ack *why)
{
	ssize_t result;

	if (map != KSONDE_NEW_STACKS && map >= script->vm.image.header->map_count)
		return ks_refuse(why, -ENOENT, "the script has no such map");
	result = mutex_lock_killable(&script->reading_lock);
	if (result)
		return result;
	if (!*cursor) {
		end_reading(script);
		result = map == KSONDE_NEW_STACKS ?
				 ks_vm_read_new_stacks(&script->vm, &script->reading) :
				 ks_vm_read_map(&script->vm, map, action, &script->reading);
	} else if (*cursor != script->cursor || !script->reading.count) {
		result = ks_refuse(why, -ESTALE, "someone else has read a map meanwhile");
	}
	result = result ?: copy_rows(script, cursor, to, room);
	mutex_unlock(&script->reading_lock);
	return result;
}
