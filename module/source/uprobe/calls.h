/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Follows user calls from their entries to their returns, by what probes on their sites see.
 * Nothing is written to the target's stack, so a call can also end unseen. Where that shows later,
 * it is counted as unwound.
 */
#ifndef KS_SOURCE_UPROBE_CALLS_H
#define KS_SOURCE_UPROBE_CALLS_H

#include "source/uprobe/frames.h"

/* What each thread of the target needs room for. */
struct ks_user_thread {
	u64 innermost; /* the handle of a frame */
	bool has_frames; /* or has had */
	bool runs_go;
	bool switches_stacks;
};

/* One of the sources that probe a function. */
struct ks_user_entry {
	struct ks_user_entry *next;
	struct ks_source *source;
};

/* The hit of a site. */
struct ks_user_hit {
	struct ks_user_calls *calls;
	struct pt_regs *regs;
	bool in_go;
};

/* A frame that has left the code whose exits are probed. */
struct ks_departure {
	struct ks_frame_key key;
	unsigned long return_address;
	const struct ks_source *source;
};

/* The pipeline's target has a struct ks_user_thread at @offset in its threads' data. */
struct ks_user_calls *ks_user_calls_create(const struct ks_pipeline *pipeline, u32 offset,
					   u32 active_returns, struct netlink_ext_ack *why);
/* Its hooks can run until ks_hooks_wait(). */
void ks_user_calls_stop(struct ks_user_calls *calls);
void ks_user_calls_destroy(struct ks_user_calls *calls);

/* The rest run in the thread itself, with preemption off. */

void ks_user_call_enter(const struct ks_user_hit *hit, const struct ks_user_entry *entries);
/* At a return instruction that goes to @address. */
void ks_user_call_return(const struct ks_user_hit *hit, unsigned long address);
/* At an instruction that calls return to. */
void ks_user_call_arrive(const struct ks_user_hit *hit);
/* At a jump that may be a tail call, to @target if that is known. False if no call is followed. */
bool ks_user_call_jump(const struct ks_user_hit *hit, unsigned long target,
		       struct ks_departure *departure);
/* Ends a frame whose return cannot be seen. */
void ks_user_call_lose(struct ks_user_calls *calls, const struct ks_frame_key *key);
/* Takes @ns, for which ksonde has held the thread, off a frame and its callers. */
void ks_user_call_discount(struct ks_user_calls *calls, const struct ks_frame_key *key, u64 ns);

/* At a jump back to a function's first instruction. */
void ks_user_loop_begin_turn(const struct ks_user_hit *hit);
/* Just after that jump, at either of its ends. Returns whether it came before. */
bool ks_user_loop_end_turn(const struct ks_user_hit *hit);

/* The call from which the thread entered the kernel, or NULL. From any context. */
struct ks_call *ks_user_call_in_progress(const struct ks_user_calls *calls);

#endif
