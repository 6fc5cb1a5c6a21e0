// SPDX-License-Identifier: GPL-2.0-only
/* Has a function to probe, which a thread keeps calling for as long as the module is loaded. */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>

#ifndef PREY_FRAME_WORDS
#define PREY_FRAME_WORDS 2
#endif

static struct task_struct *thread;

static noinline void prey_naps(void)
{
	u64 decoys[PREY_FRAME_WORDS];

	/* A walk by the rule for a smaller frame finds a likely return address. */
	memset64(decoys, _RET_IP_, ARRAY_SIZE(decoys));
	barrier_data(decoys);
	msleep(20);
	/* Not a tail call, so that its frame is on the stack. */
	barrier();
}

/* There is no call to ftrace in it, so the kernel would decode it to place a probe. */
static noinline notrace __used void prey_hides(void)
{
	msleep(20);
}

static int run(void *unused)
{
	while (!kthread_should_stop())
		prey_naps();
	return 0;
}

static int __init prey_init(void)
{
	thread = kthread_run(run, NULL, "prey");
	return PTR_ERR_OR_ZERO(thread);
}
module_init(prey_init);

static void __exit prey_exit(void)
{
	kthread_stop(thread);
}
module_exit(prey_exit);

MODULE_DESCRIPTION("A module to unload while it is probed");
MODULE_LICENSE("GPL");
