/* SPDX-License-Identifier: GPL-2.0-only */
/* What the walk of a language's frames works with. All of this folder may run in an NMI. */
#ifndef KS_STACK_RUNTIME_STATE_H
#define KS_STACK_RUNTIME_STATE_H

#include <ksonde/runs.h>
#include <ksonde/runtime.h>

#include "compat/portable.h"

/* Enough for a very deep stack. It bounds what a process can make each of its samples cost. */
#define KS_BUDGET 16384
/* Enough for a usual one. It is all that a walk gets while long walks take too much of a CPU. */
#define KS_LEAST_BUDGET 1024
#define KS_MEMO_BITS 14
#define KS_JVM_HEAPS 3
/* Of one process. Any more show only their native frames. */
#define KS_MAX_RUNTIMES 3

/* A nested handler may tear an entry. The check then fails, as it is the key mixed with the value. */
struct ks_memo_entry {
	u64 check;
	u64 value;
};

/* A runtime as one process has loaded it. */
struct ks_loaded_runtime {
	const struct ksonde_runtime *is;
	struct ksonde_span code;
	u64 bias;
};

/* What the last JVM that was walked has said of itself. */
struct ks_jvm {
	u64 seed; /* of that walk */
	u64 facts[KSONDE_JVM_FACTS];
	struct ksonde_span code, interpreter;
	u64 call_stub_return;
	struct ks_jvm_heap {
		struct ksonde_span code;
		u64 segments;
		u32 shift;
	} heaps[KS_JVM_HEAPS];
};

struct ks_walk {
	/* The caller sets these. */
	struct ks_memo_entry *memo; /* this CPU's */
	u64 thread_pointer;
	u64 secret;
	u32 space;
	u32 epoch;
	struct ks_loaded_runtime loaded[KS_MAX_RUNTIMES];
	u32 loaded_count;

	const struct ksonde_runtime *runtime;
	u64 bias;
	/* Keys start from one of these, so that no process can reach another's entries. */
	u64 lasting_seed;
	u64 seed; /* changes with the epoch */
	unsigned long address_limit;
	s32 budget; /* of work, in about the cost of a read */
	s32 first_budget;
	u64 start_ns;
	u64 paid_ns; /* when this CPU will have made up for its long walks */
	u32 faults;
	u64 *frame, *limit;
	bool overflowed;
	bool is_provisional; /* a name or a line is missing, which a later walk may find */
	u32 runs;

	struct ks_jvm jvm;
	bool lacks_text;
	union {
		struct ksonde_place_record place;
		u64 place_words[KSONDE_MAX_PLACE_RECORD / sizeof(u64)];
	};
};

/* A frame in code that has no unwind rule. */
struct ks_bare_frame {
	u64 pc; /* the return address, unless it was interrupted */
	u64 sp;
	u64 fp;
	u64 fp_place;
	bool is_interrupted;
	bool has_registers; /* it is the top frame */
	bool is_guessed;
};

/* What a step returns for code that is not its runtime's. */
#define KS_FOREIGN (-1)

struct ks_runtime_type {
	/* Adds the thread's frames in runs, and says why they end. NULL if they lie on its C stack. */
	enum ksonde_stack_end (*list)(struct ks_walk *walk);
	/* Adds the frames in @frame, if any, and moves it to a caller. Returns as ksonde_step(). */
	int (*step)(struct ks_walk *walk, struct ks_bare_frame *frame);
};

extern const struct ks_runtime_type ks_python, ks_hotspot, ks_v8, ks_php, ks_ruby, ks_perl;

enum ks_code {
	KS_NO_CODE,
	KS_GENERATED_CODE,
	KS_RUNTIME_CODE,
	KS_OTHER_CODE,
};

/* The kernel defines these three in stack/runtime_env.c, and the tests their own. */
enum ks_code ks_walk_code_at(struct ks_walk *walk, u64 address);
/* Of the top frame, by its DWARF number. */
u64 ks_walk_register(struct ks_walk *walk, unsigned int number);
bool ks_walk_send_place(struct ks_walk *walk);

static __always_inline void ks_add_frame(struct ks_walk *walk, u64 frame)
{
	if (likely(walk->frame != walk->limit))
		*walk->frame++ = frame;
	else
		walk->overflowed = true;
}

/* @anchor is as in struct ksonde_runs. */
static inline void ks_end_run(struct ks_walk *walk, u64 anchor)
{
	ks_add_frame(walk, anchor << 8 >> 8);
	walk->runs++;
}

/* Charges a loop's round, and says why the loop has to end, if it does. */
static __always_inline enum ksonde_stack_end ks_walk_is_spent(struct ks_walk *walk, u32 cost)
{
	walk->budget -= cost;
	if (unlikely(walk->overflowed))
		return KSONDE_END_DEPTH;
	return unlikely(walk->budget < 0) ? KSONDE_END_RUNTIME : KSONDE_END_NONE;
}

#endif
