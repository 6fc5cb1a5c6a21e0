/* SPDX-License-Identifier: GPL-2.0-only */
/* The signals that end a run, and the statuses that a shell gives. */
#ifndef BASE_SIGNALS_H
#define BASE_SIGNALS_H

#include <signal.h>

/* Plus its number, the status for a death by a signal. */
#define SIGNAL_STATUS_BASE 128

/* SIGINT, SIGTERM and SIGHUP. The last is left out under nohup, where a run outlives its terminal. */
sigset_t signals_that_end(void);
/* @wait_status is as waitpid() gives it. */
int signals_shell_status(int wait_status);

#endif
