/* SPDX-License-Identifier: GPL-2.0-only */
/* Stops a running thread for a moment, and has libdw's own unwinder walk its stack. */
#ifndef LIB_WALK_LIBDW_STOP_H
#define LIB_WALK_LIBDW_STOP_H

#include <elfutils/libdwfl.h>

#include "base/memory.h"

/* The kernel function that a thread passes once in each stop. */
#define LIBDW_STOP_PROBE "kprobe:cgroup_enter_frozen"

/* What is kept from one stop to the next. Start it zeroed. */
struct libdw_process {
	pid_t pid;
	char *maps;
	Dwfl *dwfl;
};

struct libdw_stop {
	pid_t tid;
	uint64_t from; /* the stop lay between these times, on CLOCK_MONOTONIC */
	uint64_t until;
	char *stack; /* "root;...;leaf", of libdw_frame_text() */
	bool rooted; /* the outermost frame's return address is undefined */
	bool guessed; /* an inner frame has no call-frame information */
};

/* False if the thread has gone. */
bool libdw_stop(struct libdw_process *process, pid_t pid, pid_t tid, struct libdw_stop *stop);

/* Code without a file has the path "[jit]", and its address for an offset. */
char *libdw_frame_text(const char *path, uint64_t offset);

#endif
