// SPDX-License-Identifier: GPL-2.0-only
#include "compat/syscall.h"

#include <trace/syscall.h>

#define GROUP "syscalls"

#ifdef CONFIG_FTRACE_SYSCALLS
static bool describe(const struct trace_event_call *call, struct ks_syscall_event *event)
{
	const struct syscall_metadata *facts = call->data;

	/* A kprobe's event can take any group and name. */
	if (call->flags & TRACE_EVENT_FL_DYNAMIC || !facts ||
	    (facts->enter_event != call && facts->exit_event != call) || facts->syscall_nr < 0 ||
	    facts->syscall_nr >= NR_syscalls)
		return false;
	*event = (struct ks_syscall_event){ call->event.type, facts->syscall_nr, facts->nb_args,
					    facts->exit_event == call };
#ifdef KS_HAVE_SYSCALL_USER_MASK
	/* Newer kernels add the strings that some arguments point to. */
	return event->is_exit || !facts->user_mask;
#else
	return true;
#endif
}
#endif

bool ks_syscall_find(const char *name, u64 id, struct ks_syscall_event *event)
{
	bool found = false;
#ifdef CONFIG_FTRACE_SYSCALLS
	const char *group = strstr(name, GROUP ":");
	struct trace_event_file *file =
		group ? trace_get_event_file(NULL, GROUP, group + strlen(GROUP ":")) : NULL;

	if (IS_ERR_OR_NULL(file))
		return false;
	found = file->event_call->event.type == id && describe(file->event_call, event);
	trace_put_event_file(file);
#endif
	return found;
}
