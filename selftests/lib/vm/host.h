/* SPDX-License-Identifier: GPL-2.0-only */
/* The module's own verifier, interpreter and maps, run in this process on made-up hits. */
#ifndef LIB_VM_HOST_H
#define LIB_VM_HOST_H

#include <ksonde/bytecode.h>

#include "base/error.h"

/* Threads may run programs at once if each uses a CPU number of its own. */
#define VM_HOST_CPUS 4

struct vm_host;

struct vm_host_range {
	const void *start;
	size_t size;
};

/* What the built-ins give. Leave the rest zero. */
struct vm_host_hit {
	uint32_t cpu;
	uint32_t pid;
	uint32_t tid;
	uint32_t uid;
	uint32_t gid;
	uint64_t cgroup;
	uint64_t task;
	uint64_t nsecs; /* elapsed counts from 0 */
	char comm[16];
	uint16_t source;
	const char *source_name;
	uint64_t function;
	uint64_t arguments[KSONDE_MAX_ARGUMENTS];
	uint64_t entry_arguments[KSONDE_MAX_ARGUMENTS];
	uint64_t retval;
	uint64_t latency;
	uint64_t registers[KSONDE_REGISTER_PC + 1];
	struct vm_host_range fields; /* a tracepoint's record */
	struct vm_host_range kernel_stack; /* 64-bit frames, leaf first */
	struct vm_host_range user_stack;
	/* A program can read these parts of this process, at their own addresses, and no other. */
	struct vm_host_range readable[8];
};

typedef VECTOR(uint64_t) vm_host_words;

/* In the place of the module's parameters. */
struct vm_host_limits {
	uint64_t bytes;
	uint32_t steps;
};

/* A refusal has the module's errno and message. */
struct error *vm_host_load(const void *image, size_t size, struct vm_host **host) MUST_CHECK;
struct error *vm_host_load_within(const void *image, size_t size,
				  const struct vm_host_limits *limits,
				  struct vm_host **host) MUST_CHECK;
void vm_host_free(struct vm_host *host);
DEFINE_CLEANUP(vm_host_free, struct vm_host)

/* Returns what the program returned. It also runs after an EXIT, as under RUN_PROGRAM. */
uint64_t vm_host_run(struct vm_host *host, uint32_t program, const struct vm_host_hit *hit);
/*
 * These replace what the list held: with the records written since the last call, as a cpuK
 * file has them without its blocks, and with all the rows that READ_MAP would give.
 */
void vm_host_take_records(struct vm_host *host, vm_host_words *records);
void vm_host_read_map(struct vm_host *host, uint32_t map, enum ksonde_map_action action,
		      vm_host_words *rows);
/* The same with the samples that KSONDE_NEW_STACKS would give. */
void vm_host_take_stacks(struct vm_host *host, vm_host_words *samples);
/* @full may be NULL, or has room for a count for each map. */
void vm_host_status(struct vm_host *host, struct ksonde_script_status *status, uint64_t *full);
bool vm_host_constants_are_intact(const struct vm_host *host);

#endif
