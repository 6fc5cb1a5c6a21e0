/* SPDX-License-Identifier: GPL-2.0-only */
/* The frame records on an arm64 kernel's stack. */
#ifndef KS_COMPAT_FRAME_ARM64_H
#define KS_COMPAT_FRAME_ARM64_H

#include <linux/ptrace.h>
#include <linux/uaccess.h>

struct ks_frame_record {
	unsigned long next;
	unsigned long link;
};

/*
 * From 6.13 the frame record of an exception is empty and followed by a type. The interrupted
 * place is then only in the registers around it, where older kernels had a copy in the record.
 */
static inline int ks_read_frame_record(unsigned long at, struct ks_frame_record *record)
{
	int error = copy_from_kernel_nofault(record, (void *)at, sizeof(*record));
#ifdef FRAME_META_TYPE_PT_REGS
	const struct pt_regs *regs = container_of((void *)at, struct pt_regs, stackframe);
	u64 type;

	if (error || record->next || record->link)
		return error;
	if (copy_from_kernel_nofault(&type, &regs->stackframe.type, sizeof(type)) ||
	    type != FRAME_META_TYPE_PT_REGS)
		return -EINVAL;
	error = copy_from_kernel_nofault(&record->next, &regs->regs[29], sizeof(record->next)) ?:
			copy_from_kernel_nofault(&record->link, &regs->pc, sizeof(record->link));
#endif
	return error;
}

#endif
