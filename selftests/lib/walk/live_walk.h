/* SPDX-License-Identifier: GPL-2.0-only */
/* Walks the stack of a live process with the tool's walker, and without the module. */
#ifndef LIB_WALK_LIVE_WALK_H
#define LIB_WALK_LIVE_WALK_H

#include <sys/types.h>

#include "unwind/table.h"
#include "unwind/walk.h"

#define LIVE_MAX_FRAMES 256
#define RED_ZONE 128

#ifdef __x86_64__
#define LIVE_MACHINE EM_X86_64
#else
#define LIVE_MACHINE EM_AARCH64
#endif

struct live_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct binary *binary; /* NULL for anonymous code */
	struct unwinder *unwinder;
	struct unwind_table *table; /* compiled when it is first needed */
};

struct live_process {
	pid_t pid;
	VECTOR(struct live_mapping) mappings; /* executable ones, found as they are needed */
	struct ksonde_copy *copy;
	struct walk_result result;
	uint64_t frames[LIVE_MAX_FRAMES];
};

struct live_process *live_open(pid_t pid);
/* NULL if @address is not in executable memory. */
struct live_mapping *live_mapping_at(struct live_process *process, uint64_t address);
/* Into the copy: the registers of a thread that ptrace has stopped, or those in a ucontext_t. */
void live_take_registers(struct live_process *process, pid_t thread);
void live_take_context(struct live_process *process, const void *context);
uint64_t live_sp(const struct live_process *process);
/* Copies at most @size bytes of the stack, from @below bytes under the stack pointer. */
void live_copy_stack(struct live_process *process, size_t below, size_t size);
/* Walks the copy into result and frames. */
void live_walk(struct live_process *process, uint32_t max_frames);
/* From a compiled table. NULL if @address is not in executable memory. */
const struct ksonde_rule *live_rule_at(struct live_process *process, uint64_t address);
/* As the module would: by compiled tables, and reading any memory. It needs only the registers. */
void live_walk_by_table(struct live_process *process);
/* The walk as one line of files and addresses, for a log. */
char *live_describe(struct live_process *process);

#endif
