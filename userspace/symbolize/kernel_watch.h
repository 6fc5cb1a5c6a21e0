/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Follows the code that the kernel generates. The kernel tells of each piece that comes or goes,
 * with its size and the time, to any perf event on that CPU which asks.
 */
#ifndef SYMBOLIZE_KERNEL_WATCH_H
#define SYMBOLIZE_KERNEL_WATCH_H

#include "symbolize/kernel_history.h"

struct kernel_watch;

/* NULL if the kernel refuses. Borrows @history, which it keeps up to date. */
struct kernel_watch *kernel_watch_create(struct kernel_history *history);
void kernel_watch_destroy(struct kernel_watch *watch);

/* These return whether the history changed. The first makes no system call. */
bool kernel_watch_read(struct kernel_watch *watch);
/* A CPU loses its event when it goes offline. Call this a few times a second. */
bool kernel_watch_check_cpus(struct kernel_watch *watch);

#endif
