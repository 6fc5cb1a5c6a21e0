/* SPDX-License-Identifier: GPL-2.0-only */
/* A COMMAND: forked, held before its exec, released and ended. It outlives a ksonde that dies. */
#ifndef TARGET_LAUNCH_H
#define TARGET_LAUNCH_H

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/error.h"

/* Error codes, in place of an errno: minus the status that a shell would give. */
#define LAUNCH_CANNOT_RUN (-126)
#define LAUNCH_NOT_FOUND (-127)

/* How ksonde's caller left the signals, and so how the command would have found them. */
struct launch_signals {
	sigset_t ignored;
	sigset_t blocked;
};

struct launch_signals launch_signals_now(void);

struct launch_options {
	char **argv; /* NULL if there is no command */
	const char *user; /* a name or a uid; NULL for whoever typed sudo */
	bool stdout_to_stderr;
	const struct launch_signals *signals; /* NULL if ksonde has changed none so far */
};

struct launch_outcome {
	int status; /* as a shell has it */
	int signal; /* that ended it, or 0 */
	bool was_stopped; /* by launch_finish() */
	/* Since its exec, with the children that it waited for. */
	uint64_t user_ns;
	uint64_t system_ns;
};

struct launch;

/* Call it while there is one thread, with signals set. It fails early for a missing program. */
struct error *launch_create(const struct launch_options *options,
			    struct launch **launch) MUST_CHECK;
/* Stops a command that still runs. */
void launch_destroy(struct launch *launch);
DEFINE_CLEANUP(launch_destroy, struct launch)

pid_t launch_pid(const struct launch *launch);
/* The file that it will run, as found in PATH. */
const char *launch_program(const struct launch *launch);
/* Readable once it has exited. */
int launch_fd(const struct launch *launch);

/* The signal that it has died of, or 0. It is not reaped. */
int launch_fatal_signal(const struct launch *launch);

/* Lets it exec, and returns when it has. */
struct error *launch_release(struct launch *launch) MUST_CHECK;
/*
 * Reaps it. If it still runs, it and its descendants first get @signal, which is 0
 * if the terminal has sent them one, and SIGKILL after a few seconds.
 */
struct launch_outcome launch_finish(struct launch *launch, int signal);

#endif
