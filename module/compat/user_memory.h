/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads single words of the current task's memory, with page faults off. */
#ifndef KS_COMPAT_USER_MEMORY_H
#define KS_COMPAT_USER_MEMORY_H

#include <linux/nospec.h>
#include <linux/uaccess.h>

/* Not a constant to the compiler: x86's mask would take it as an operand that does not fit. */
static __always_inline unsigned long ks_user_word_limit(void)
{
	unsigned long limit = TASK_SIZE_MAX - sizeof(u64) + 1;

	OPTIMIZER_HIDE_VAR(limit);
	return limit;
}

/* No function may be called in between. The reads check each address, so this range is a formality. */
#define ks_open_user_memory() user_read_access_begin((const void __user *)PAGE_SIZE, 0)
#define ks_close_user_memory() user_read_access_end()

static __always_inline bool ks_user_word(u64 address, unsigned long limit, u64 *value)
{
	/* Anything but a user address becomes 0, also under speculation. */
	address &= array_index_mask_nospec(address, limit);
	unsafe_get_user(*value, (const u64 __user *)address, unreadable);
	return true;
unreadable:
	return false;
}

#endif
