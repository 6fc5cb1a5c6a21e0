/* SPDX-License-Identifier: GPL-2.0-only */
/* The workload deep_calls as a target whose every sample has a known stack. */
#ifndef LIB_GUEST_DEEP_CALLS_H
#define LIB_GUEST_DEEP_CALLS_H

#include "lib/folded.h"

#define IN_DEEP_CALLS                                                                            \
	"deep_calls;" TO_MAIN ";level1;level2;level3;level4;level5;level6;level7;level8;level9;" \
	"level10;level11;level12;level13;level14;loop;getppid|getppid@plt|"

/* Returns once it is in its endless loop, which its user time shows. @prefix may be taskset. */
static inline struct started start_deep_calls(const char *prefix)
{
	struct started started = start_shell("%s deep_calls 100000000000", prefix);

	run_shell("while [ $(cut -d' ' -f14 /proc/%d/stat) -lt 50 ]; do sleep 0.2; done",
		  started.pid);
	return started;
}

#endif
