/* SPDX-License-Identifier: GPL-2.0-only */
/* The user and system time that the scheduler has charged to a target so far. */
#ifndef STAT_TIMES_H
#define STAT_TIMES_H

#include "control/control.h"

struct cpu_times {
	bool known; /* not if a task has gone, or for tasks on only some CPUs */
	uint64_t user_ns;
	uint64_t system_ns;
};

struct cpu_times count_times_of(const struct session_request *target);

#endif
