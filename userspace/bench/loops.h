/* SPDX-License-Identifier: GPL-2.0-only */
/* What the benchmark probes: calls that are cheap, and that other programs seldom make. */
#ifndef BENCH_LOOPS_H
#define BENCH_LOOPS_H

#include "calls/calibration.h"

#define LOOP_FUNCTION SYSCALL_PREFIX "getppid"
/* Six or more frames deep in the kernel, where a system call's own function is three. */
#define LOOP_DEEP_FUNCTION "version_proc_show"

/* Both call LOOP_FUNCTION @count times, from @depth more user frames. */
void loop_plain(unsigned int depth, unsigned int count);
void loop_with_frame_pointers(unsigned int depth, unsigned int count);
/* Calls LOOP_DEEP_FUNCTION, unless /proc/version cannot be read. */
void loop_deep_in_kernel(unsigned int count);

/* Spins for @duration_ns, and returns how much of that went to interrupts. */
uint64_t loop_interrupted(uint64_t duration_ns);

#endif
