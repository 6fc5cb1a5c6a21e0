/* SPDX-License-Identifier: GPL-2.0-only */
/* All that the code which also builds in user space takes from the kernel. Tests stand in for it. */
#ifndef KS_COMPAT_PORTABLE_H
#define KS_COMPAT_PORTABLE_H

#ifdef __KERNEL__
#include <asm/local64.h>
#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/random.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/string.h>
#include <linux/swab.h>

#include "compat/user_memory.h"

/* vmalloc() would call the OOM killer before it failed. */
static inline bool ks_can_spare(u64 size)
{
	return size <= (u64)si_mem_available() * PAGE_SIZE / 2;
}

/* To be freed with kvfree(). Sizes come from user space, so a failure is no cause for alarm. */
static inline void *ks_zeroed(size_t size)
{
	return ks_can_spare(size) ? kvzalloc(size, GFP_KERNEL | __GFP_NOWARN) : NULL;
}

static inline void *ks_zeroed_near(size_t size, unsigned int cpu)
{
	return kvzalloc_node(size, GFP_KERNEL | __GFP_NOWARN, cpu_to_node(cpu));
}

static inline void *ks_uncleared(size_t size)
{
	return ks_can_spare(size) ? kvmalloc(size, GFP_KERNEL | __GFP_NOWARN) : NULL;
}

/* To a word that only this CPU writes. An NMI cannot split it. */
static __always_inline void ks_local_add(u64 *word, u64 amount)
{
	local64_add(amount, (local64_t *)word);
}
#else
#include "lib/vm/kernel_stand_in.h"
#endif

#ifdef __x86_64__
#define KS_IS_X86 true
#else
#define KS_IS_X86 false
#endif

/* Handlers at once on one CPU: a task, an interrupt, a breakpoint in that, and an NMI. */
#define KS_DEPTHS 4

#endif
