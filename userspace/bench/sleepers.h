/* SPDX-License-Identifier: GPL-2.0-only */
/* Threads that wait inside a system call which other programs seldom make. */
#ifndef BENCH_SLEEPERS_H
#define BENCH_SLEEPERS_H

#include <pthread.h>

#include "calls/calibration.h"

#define SLEEPERS_FUNCTION SYSCALL_PREFIX "tee"

/* Empty when zeroed. It must not move. */
struct sleepers {
	VECTOR(pthread_t) threads;
	bool has_pipes;
	int from[2];
	int to[2];
};

/* After a failure, those that did start are there all the same. */
struct error *sleepers_start(struct sleepers *sleepers, size_t count) MUST_CHECK;
/* Waits for them to end. */
void sleepers_wake(struct sleepers *sleepers);

#endif
