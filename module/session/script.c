// SPDX-License-Identifier: GPL-2.0-only
/* A session's script, from its loading to the day that the session does without a tool. */
#include "session/script.h"

static int load(struct ks_session *session, u32 whole_size, const void *part, u32 size,
		struct netlink_ext_ack *why)
{
	struct ks_pipeline *pipeline = &session->pipeline;
	struct ks_upload *upload = &session->upload;
	struct ks_script *script;
	int error;

	if (!pipeline->channel)
		return ks_refuse(why, -EINVAL, "a session of that mode takes no script");
	if (pipeline->script || session->source_count || session->state != KSONDE_STATE_READY)
		return ks_refuse(why, -EBUSY, "a session takes one script, before its sources");
	error = ks_upload_add(upload, whole_size, part, size, why);
	if (error || upload->received < upload->size)
		return error;
	script = ks_script_create(pipeline, session->host->workqueue, upload, why);
	if (IS_ERR(script))
		return PTR_ERR(script);
	pipeline->kept_arguments = script->vm.image.entry_arguments;
	pipeline->skips_entry_time = pipeline->runs_scripts && !script->vm.image.reads_latency;
	/* Pairs with ks_session_script(). */
	smp_store_release(&pipeline->script, script);
	return 0;
}

int ks_session_load_script(struct ks_session *session, u32 whole_size, const void *part, u32 size,
			   struct netlink_ext_ack *why)
{
	int error = mutex_lock_killable(&session->lock);

	if (error)
		return error;
	error = load(session, whole_size, part, size, why);
	mutex_unlock(&session->lock);
	return error;
}

static int bind(struct ks_session *session, const struct ksonde_binding *bindings, u32 count,
		struct netlink_ext_ack *why)
{
	const struct ks_vm *vm = &session->pipeline.script->vm;
	struct ks_source *source;
	u32 i;

	if (session->state != KSONDE_STATE_READY)
		return ks_refuse(why, -EBUSY, "programs must be bound before the start");
	for (i = 0; i < count; i++) {
		source = xa_load(&session->sources, bindings[i].source);
		if (!source || bindings[i].program >= vm->image.header->program_count)
			return ks_refuse(why, -ENOENT, "no such source or program");
		/* Its events are written for other tasks than the current one too. */
		if (source->kind == KSONDE_SOURCE_OFF_CPU)
			return ks_refuse(why, -EINVAL, "time off the CPU cannot be filtered");
	}
	for (i = 0; i < count; i++) {
		source = xa_load(&session->sources, bindings[i].source);
		source->origin.program = ks_vm_program(vm, bindings[i].program);
	}
	return 0;
}

int ks_session_bind_programs(struct ks_session *session, const struct ksonde_binding *bindings,
			     u32 count, struct netlink_ext_ack *why)
{
	int error = mutex_lock_killable(&session->lock);

	if (error)
		return error;
	error = bind(session, bindings, count, why);
	mutex_unlock(&session->lock);
	return error;
}

int ks_session_run_program(struct ks_session *session, u32 program, struct netlink_ext_ack *why)
{
	struct ks_script *script = ks_session_script(session);

	if (program >= script->vm.image.header->program_count)
		return ks_refuse(why, -ENOENT, "the script has no such program");
	ks_script_begin(script);
	ks_event_on_request(&session->pipeline, ks_vm_program(&script->vm, program));
	/* What BEGIN deletes is then free for the first hit. */
	if (READ_ONCE(script->vm.recycling_due))
		ks_vm_recycle(&script->vm);
	ks_channel_flush(session->pipeline.channel);
	return 0;
}

int ks_session_detach(struct ks_session *session, struct netlink_ext_ack *why)
{
	struct ks_spaces *spaces = session->pipeline.spaces;

	if (!ks_script_is_for_detaching(ks_session_script(session)))
		return ks_refuse(why, -EINVAL, "that script needs the tool");
	/* Pairs with the start. */
	if (!smp_load_acquire(&session->started))
		return ks_refuse(why, -EINVAL, "a session is detached after its start");
	WRITE_ONCE(session->detached, true);
	ks_journal_abandon(session->journal);
	if (spaces)
		ks_files_abandon(&spaces->files);
	/* An exit() in BEGIN came before there was anything to stop. */
	if (READ_ONCE(ks_session_script(session)->vm.exited))
		ks_session_stop(session);
	return 0;
}
