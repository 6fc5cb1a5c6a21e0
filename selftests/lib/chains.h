/* SPDX-License-Identifier: GPL-2.0-only */
/* The workloads that keep a known chain of calls in each language, and recordings with their lines. */
#ifndef LIB_CHAINS_H
#define LIB_CHAINS_H

#include "lib/fakes/captured.h"
#include "lib/folded.h"

struct chain {
	const char *program; /* $KSONDE_RUNTIME stands in for it */
	const char *arguments; /* %s is the folder of the workloads */
	const char *source;
	const char *frames; /* as for chain_lines() */
	int spins; /* of the innermost loop in each round */
};

extern const struct chain python_chain, java_chain, node_chain, php_chain, ruby_chain, perl_chain;

/* It runs until it is killed. */
char *chain_command(const struct chain *chain);
/* The pattern of lib/folded.h for @frames, in which @NAME is the line of @source that says "at NAME". */
char *chain_lines(const char *source, const char *frames);
/* Waits for a workload to say "ready PID", and gives that. Aborts if it does not. */
pid_t chain_await(const struct started *started);

/* The file @name in the scratch directory. Its runtimes' own frames are folded away unless @native. */
struct captured *chain_read(const char *name, bool native);
/* A line for each sample between two times of the process's busiest thread. */
struct folded chain_stacks(const struct captured *recording, pid_t pid, uint64_t from, uint64_t to);

struct chain_runs {
	struct folded attached, as_command;
};

/*
 * Attaches a second recorder, by the command @record, to the workload that @recorder has started, and
 * kills that. Gives the stacks that each has of the same time. @native is as for chain_read().
 */
struct chain_runs chain_attach(const struct started *recorder, const char *record, bool native);

/* A line has "[root]" or "[truncated]", and then the frames. */
void chain_add(struct folded *folded, bool is_complete, const char *stack);
/* Whether at least 99 in 100 lines match, of at least 100. It prints the share, and what is amiss. */
bool chain_holds(const struct folded *folded, const char *pattern);

#endif
