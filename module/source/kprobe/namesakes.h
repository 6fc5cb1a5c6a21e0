/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds all the kernel's functions of a name, where its own look-up gives only the first. */
#ifndef KS_SOURCE_KPROBE_NAMESAKES_H
#define KS_SOURCE_KPROBE_NAMESAKES_H

#include <linux/types.h>

/* Set the name, which is [MODULE:]FUNCTION, and zero the rest. */
struct ks_namesakes {
	const char *name;
	unsigned long *addresses; /* for kfree(), also after a failure */
	u32 count;
};

/*
 * Sleeps, as it reads through all the kernel's symbols. Of several names for one address in the
 * kernel proper, it sees only the one that the kernel prints.
 */
int ks_namesakes_find(struct ks_namesakes *names, u32 count);

#endif
