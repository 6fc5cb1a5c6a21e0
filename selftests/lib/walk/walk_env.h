/* SPDX-License-Identifier: GPL-2.0-only */
/* What the module's walks of runtimes ask of their surroundings, as a test gives it. */
#ifndef LIB_WALK_WALK_ENV_H
#define LIB_WALK_WALK_ENV_H

#include "stack/runtime/state.h"

/* The fuzzer's input: where a walk starts, and then the answer to each of its questions. */
struct walk_tape {
	struct ksonde_runtime runtime;
	u64 bias;
	u64 thread_pointer;
	u64 registers[32];
	u64 pc, sp, fp;
	u64 flags;
	u64 answers[];
};

#define TAPE_INTERRUPTED 1
#define TAPE_HAS_REGISTERS 2
/* The answer for a word that cannot be read. */
#define TAPE_FAULT 0xfa17fa17fa17fa17ULL

/* Its owner sets the callbacks, the registers and the walk's runtimes. */
struct walk_env {
	struct ks_walk walk;
	bool (*read)(struct walk_env *env, u64 address, u64 *value);
	enum ks_code (*code_at)(struct walk_env *env, u64 address);
	bool (*send_place)(struct walk_env *env);
	u64 registers[32];
	u64 now_ns;
	struct ks_memo_entry memo[1 << KS_MEMO_BITS];
};

/* For a zeroed one. */
void walk_env_init(struct walk_env *env);
/* Before each walk. */
void walk_env_begin(struct walk_env *env);

#endif
