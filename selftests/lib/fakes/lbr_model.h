/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A thread and its LBR in call-stack mode. A call advances the top and overwrites that slot;
 * a return clears the slot and steps back. The model knows the true stack.
 */
#ifndef LIB_FAKES_LBR_MODEL_H
#define LIB_FAKES_LBR_MODEL_H

#include "lib/fakes/perf_file.h"

#define MODEL_MAX_DEPTH 1024
#define MODEL_MAX_LBR 32

enum lbr_index {
	INDEX_TRUE,
	INDEX_ZERO, /* as from an architectural LBR */
	INDEX_NONE, /* the same through PEBS */
};

/* Set the first four, and zero the rest. */
struct lbr_model {
	uint32_t pid;
	uint32_t size;
	enum lbr_index index;
	uint32_t top;

	struct perf_file_branch slots[MODEL_MAX_LBR];
	uint32_t depth;
	struct perf_file_branch calls[MODEL_MAX_DEPTH]; /* from the root */
};

/* An event as "perf record --call-graph lbr" asks for it. */
struct perf_file_event lbr_model_event(const char *name);

/* Returns as far as need be, and calls on until the stack is @calls. */
void lbr_model_go(struct lbr_model *model, const struct perf_file_branch *calls, uint32_t depth);
/* What the kernel reads, newest first. Returns how many. */
size_t lbr_model_read(const struct lbr_model *model, struct perf_file_branch *entries);
void lbr_model_sample(const struct lbr_model *model, struct perf_file *file, uint32_t event,
		      uint64_t ip);

/* The test program's own code, mapped here, gives the model names and a root. */
#define MODEL_BASE 0x560000000000ULL

/* Execs that program, in which function number N is called "fN", from f10 to f69. */
void lbr_model_exec(struct perf_file *file, uint32_t pid);
/* An address in that function; 0 is the entry code. */
uint64_t lbr_model_address(unsigned int function);
/* Where such an address lies in this process. */
uint64_t lbr_model_own_address(uint64_t address);
/* Goes to the stack of these functions, root first, and returns an address in the last. */
uint64_t lbr_model_enter(struct lbr_model *model, const unsigned int *functions, uint32_t count);

#endif
