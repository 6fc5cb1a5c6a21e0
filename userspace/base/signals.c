// SPDX-License-Identifier: GPL-2.0-only
#include "base/signals.h"

#include <stddef.h>
#include <sys/wait.h>

sigset_t signals_that_end(void)
{
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	if (sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	return signals;
}

int signals_shell_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? SIGNAL_STATUS_BASE + WTERMSIG(wait_status) :
					  WEXITSTATUS(wait_status);
}
