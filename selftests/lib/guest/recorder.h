/* SPDX-License-Identifier: GPL-2.0-only */
/* For tests that drive ksonde record. What these return need not be freed. */
#ifndef LIB_GUEST_RECORDER_H
#define LIB_GUEST_RECORDER_H

#include "lib/fakes/captured.h"
#include "lib/guest/bare.h"
#include "lib/run.h"

#define GETPPID SYSCALL_FUNCTION("getppid")

/* The cheapest event to start: it needs no kernel symbols. */
#define RECORD_USER_TIME "ksonde record -e cpu-clock:u "

/* A recording in the scratch directory. Aborts the case if it cannot be read. */
struct captured *recording_in(const char *name);
size_t samples_of_comm(const struct captured *recording, const char *comm);

/* So that what a case mounts or unmounts is seen only by it and what it starts. */
bool enter_own_mounts(void);

unsigned int sessions_now(void);
/* These wait for up to a minute. */
bool await_no_sessions(void);
bool await_recording_by(pid_t recorder);
bool await_samples_in(const char *name);

/* "recorded threads", once both of them spin. */
struct spinning {
	struct started process;
	pid_t left;
	pid_t right;
};

/* @program is a path to the workload, or a command that ends in one. */
struct spinning start_spinning(const char *program);

#endif
