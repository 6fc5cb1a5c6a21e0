/* SPDX-License-Identifier: GPL-2.0-only */
/* What the kernel's trace events know of a system call, and the record that they make of one. */
#ifndef KS_COMPAT_SYSCALL_H
#define KS_COMPAT_SYSCALL_H

#include <asm/syscall.h>
#include <linux/trace_events.h>

struct ks_syscall_event {
	u16 id;
	u16 number;
	u8 argument_count;
	bool is_exit;
};

/* As the event's format in tracefs describes it. */
struct ks_syscall_record {
	struct trace_entry common;
	int number;
	int padding;
	unsigned long values[6]; /* the arguments, or the result */
};

/*
 * The event that has @id, if @name ends in syscalls:EVENT. False also if its record holds more
 * than registers. It sleeps.
 */
bool ks_syscall_find(const char *name, u64 id, struct ks_syscall_event *event);

/* Returns the record's size. */
static __always_inline u32 ks_syscall_record(const struct ks_syscall_event *event,
					     struct pt_regs *regs, long result,
					     struct ks_syscall_record *record)
{
	record->common = (struct trace_entry){ .type = event->id, .pid = current->pid };
	record->number = event->number;
	record->padding = 0;
	if (event->is_exit)
		record->values[0] = result;
	else
		syscall_get_arguments(current, regs, record->values);
	return offsetof(struct ks_syscall_record, values) +
	       (event->is_exit ? 1 : event->argument_count) * sizeof(*record->values);
}

#endif
