/* SPDX-License-Identifier: GPL-2.0-only */
/* The samples that workloads/life_actor.c leaves in a recording. */
#ifndef LIB_GUEST_MARKS_H
#define LIB_GUEST_MARKS_H

#include "lib/fakes/captured.h"

#ifdef __aarch64__
#define MARK_PROBE "kprobe:__arm64_sys_getppid"
#else
#define MARK_PROBE "kprobe:__x64_sys_getppid"
#endif
#define RECORD_MARKS "ksonde record -q -e " MARK_PROBE

/* Extended regular expressions for whole user stacks. libc's static functions may have no name. */
#define ANY_FRAME "[^;]+;"
#define IN_MAIN "^_start;__libc_start_main;" ANY_FRAME "main;play;"
#define IN_SURVIVOR "^" ANY_FRAME ANY_FRAME "survive;play;"
#define PART(part) #part "_outer;" #part "_inner;getppid;"
#define MARK(part) IN_MAIN "step_mark;" PART(part)
#define CALL(part) IN_MAIN "step_call;" PART(part)

struct marks {
	size_t count;
	size_t in_kernel;
	const struct captured_sample *last;
};

/* The complete stacks that match @pattern, in threads named @comm. */
struct marks marks_find(const struct captured *captured, const char *comm, const char *pattern);
/* Prints the first stacks of such threads, and the notices. */
void marks_show(const struct captured *captured, const char *comm);

/* Ends the case unless there are @expected of them. Its value is their struct marks. */
#define ASSERT_MARKS(expected, captured, comm, pattern)                    \
	({                                                                 \
		struct marks marks_ = marks_find(captured, comm, pattern); \
		ASSERT_EQ(expected, marks_.count)                          \
		{                                                          \
			TH_LOG("in %s, of %s", comm, pattern);             \
			marks_show(captured, comm);                        \
		}                                                          \
		marks_;                                                    \
	})

#endif
