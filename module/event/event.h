/* SPDX-License-Identifier: GPL-2.0-only */
/* The way of one event: gate, filter, the session's action, and the overhead guard. */
#ifndef KS_EVENT_EVENT_H
#define KS_EVENT_EVENT_H

#include "event/pipeline.h"

/* Also after a failure, @pipeline needs its release. */
int ks_pipeline_init(struct ks_pipeline *pipeline);
void ks_pipeline_release(struct ks_pipeline *pipeline);
u64 ks_pipeline_handler_ns(const struct ks_pipeline *pipeline);

/* Runs a program of the pipeline's script in the calling task, gate or no gate. */
void ks_event_on_request(struct ks_pipeline *pipeline, const struct ksonde_instruction *program);

/* The rest run in any context, NMI too, with preemption off. */
void ks_event(const struct ks_origin *origin, const struct ks_hit *hit);
/* For another task, which is switched out; see ks_sample_write_sleeper(). */
void ks_event_of_sleeper(const struct ks_origin *origin, const struct ks_hit *hit,
			 struct task_struct *task);

/* Whether to follow a call to its return. If not, the hit is counted here. */
bool ks_event_wanted(const struct ks_origin *origin);
/* Fills in @call. @caller is the followed call that it was made in, or NULL. */
void ks_event_enter(const struct ks_origin *origin, struct pt_regs *regs, struct ks_call *call,
		    struct ks_call *caller);
void ks_event_leave(struct ks_call *call, struct pt_regs *regs, unsigned long user_function);
/* For a call whose return will not be seen. */
void ks_event_abandon(struct ks_call *call, bool was_unwound);
/* Takes @ns off the time of a call under way. */
void ks_event_discount(struct ks_call *call, u64 ns);

#endif
