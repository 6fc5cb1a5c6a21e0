/* SPDX-License-Identifier: GPL-2.0-only */
/* Ending a process with its descendants. */
#ifndef TARGET_LAUNCH_STOP_H
#define TARGET_LAUNCH_STOP_H

#include <sys/types.h>

#define LAUNCH_GRACE_SECONDS 3

/* Sends @signal to all, and SIGKILL to what is left after the grace. @child is not reaped. */
void launch_stop_tree(pid_t child, int signal);

#endif
