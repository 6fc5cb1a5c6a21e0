/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Lets a handler have its own thread do work that sleeps, after the handler has returned and
 * before the thread runs user code again. The kernel's task work is not exported. But it releases
 * a file that way, so an errand is a file that is made ahead, and whose release does the work.
 */
#ifndef KS_COMPAT_ERRAND_H
#define KS_COMPAT_ERRAND_H

#include <linux/file.h>

struct ks_errand {
	/* Runs once, and may free the errand. The module stays loaded until it has returned. */
	void (*run)(struct ks_errand *errand);
	struct file *file;
};

int ks_errand_init(struct ks_errand *errand, void (*run)(struct ks_errand *errand));
/* For an errand that is not needed. It still runs: at once, or when this system call ends. */
void ks_errand_dismiss(struct ks_errand *errand);

/* In a user thread, which may have preemption off. */
static inline void ks_errand_send(struct ks_errand *errand)
{
	fput(errand->file);
}

#endif
