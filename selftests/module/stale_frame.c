// SPDX-License-Identifier: GPL-2.0-only
/* Reading its parameter spins with the remains of a finished call on top of the stack. */
#include <linux/module.h>
#include <linux/sched.h>

#define TURNS 100000000UL

static noinline void stale_returned(void)
{
	cond_resched();
	/* Not a tail call, so that the function has a frame. */
	barrier();
}

static noinline void stale_spins(void)
{
	unsigned long turns = TURNS, scratch;

	stale_returned();
	/* The constant is the code of a prologue, as the next function would have it. */
	asm volatile("push %[address]; mov %%rbp, %[scratch]; push %[scratch]\n"
		     "1: dec %[turns]; jnz 1b\n"
		     "add $16, %%rsp; mov $0xe5894855, %k[scratch]"
		     : [turns] "+r"(turns), [scratch] "=&r"(scratch)
		     : [address] "r"((unsigned long)stale_returned + 2)
		     : "cc", "memory");
}

static int stale_reads(char *text, const struct kernel_param *parameter)
{
	stale_spins();
	return sysfs_emit(text, "done\n");
}

static const struct kernel_param_ops spin_ops = { .get = stale_reads };
module_param_cb(spin, &spin_ops, NULL, 0444);

MODULE_DESCRIPTION("A stack that looks as if a function were in its prologue");
MODULE_LICENSE("GPL");
