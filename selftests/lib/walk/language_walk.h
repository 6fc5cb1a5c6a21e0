/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Runs the module's walks of runtimes in this process, on a thread that ptrace has stopped. It
 * stands in for stack/user.c and stack/runtimes.c, and uses the tool's own descriptions and names.
 */
#ifndef LIB_WALK_LANGUAGE_WALK_H
#define LIB_WALK_LANGUAGE_WALK_H

#include <ksonde/runtime.h>

#include "lib/folded.h"
#include "lib/walk/live_walk.h"

struct language_walker;

struct language_walker *language_walker_open(pid_t pid);
/*
 * Stops @thread for a moment, and gives its stack from the root: "function:LINE" for a language's
 * frame and the symbol for a native one, joined by semicolons. The runtime's own frames are left
 * out. It starts with "[root]" or "[truncated]", and is good until the next call.
 */
const char *language_walk(struct language_walker *walker, pid_t thread);
/* The same, with nothing remembered. Each call of the runtime's code becomes a seed for the fuzzer. */
const char *language_walk_for_seeds(struct language_walker *walker, pid_t thread);
/* The stacks at @thread's next @count instructions. */
struct folded language_walk_steps(struct language_walker *walker, pid_t thread, size_t count);
/* NULL if the process has no runtime that can be walked. */
const struct ksonde_runtime *language_walker_runtime(const struct language_walker *walker);

#endif
