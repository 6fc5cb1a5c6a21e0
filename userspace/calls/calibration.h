/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CALLS_CALIBRATION_H
#define CALLS_CALIBRATION_H

#include "calls/calls.h"

#ifdef __aarch64__
#define SYSCALL_PREFIX "__arm64_sys_"
#else
#define SYSCALL_PREFIX "__x64_sys_"
#endif

/*
 * Fills in the costs that the functions of @calls need, by probing empty calls of this thread
 * in a session of its own, set up @like the real one. Call it before other probes are attached.
 */
struct error *calibrate_probes(struct control *control, const struct session_request *like,
			       struct calls *calls) MUST_CHECK;

/* What it probes in user code. */
void calibration_stepped_counted(void);
void calibration_stepped_timed(void);
void calibration_emulated_counted(void);
void calibration_emulated_timed(void);

#endif
