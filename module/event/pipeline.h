/* SPDX-License-Identifier: GPL-2.0-only */
/* What events are made of: their session's settings, their source's, and one hit's facts. */
#ifndef KS_EVENT_PIPELINE_H
#define KS_EVENT_PIPELINE_H

#include <ksonde/bytecode.h>
#include <linux/irq_work.h>

#include "calls/calls.h"
#include "stack/kernel.h"
#include "stack/user.h"
#include "transport/channel.h"

struct perf_sample_data;

/* Only the outermost event on a CPU touches what follows the scratch. */
struct ks_event_cpu {
	void *scratch; /* a record for each depth */
	struct ks_cached_rule *rules;
	int until_timed;
	u64 busy_ns;
	u64 window_start;
	u64 busy_ns_at_window_start;
};

/* What events need of their session. The session fills in the first group. */
struct ks_pipeline {
	bool open;
	bool only_errors;
	bool runs_scripts; /* a hit runs a program and writes no sample; else one is a filter */
	/* What the script needs of a call's entry. */
	u8 kept_arguments;
	bool skips_entry_time;
	enum ksonde_unwind unwind;
	u32 max_frames;
	u32 copy_size;
	u32 max_overhead;
	u32 call_size; /* how much of a struct ks_call is in use */
	u64 slower_than;
	const struct ks_target *target;
	struct ks_spaces *spaces; /* NULL if no user stacks are taken */
	struct ks_channel *channel; /* NULL if no records are written */
	struct ks_calls *calls; /* NULL unless calls are timed */
	struct ks_script *script; /* or NULL */
	struct ks_spans *spans; /* or NULL */
	struct irq_work *overloaded; /* stops the session: the guard has closed the gate, say */

	u32 overhead; /* what the guard saw then, in percent */
	u32 record_size;
	struct ks_event_cpu __percpu *cpus;
	struct ks_runtimes *runtimes; /* NULL until a file has one; set without a lock */
};

enum ks_span_role {
	KS_IN_NO_SPAN,
	KS_OPENS_SPAN,
	KS_CLOSES_SPAN,
};

/* What a source's events have in common. */
struct ks_origin {
	struct ks_pipeline *pipeline;
	struct ksonde_accounts __percpu *accounts;
	struct ks_call_totals __percpu *totals; /* if calls are timed */
	const struct ksonde_instruction *program; /* or NULL */
	const char *name;
	u16 source;
	/* Its hits are known to be in the target's tasks or cgroup. */
	bool only_in_target;
	/* The code that was hit caused the event, so an interrupted thread had no part in it. */
	bool synchronous;
	u8 span_role; /* enum ks_span_role */
	enum ks_site site;
	unsigned long function; /* in the kernel */
	const struct ks_origin *first_of_span;
	u64 __percpu *missed_returns;
	const struct ksonde_operand *operands; /* or NULL, for a function's arguments */
	u32 operand_count;
	u32 family; /* as KSONDE_A_FAMILY */
	bool is_in_user_code;
};

/* A call that a return probe follows. The source keeps it until the return. */
struct ks_call {
	const struct ks_origin *origin;
	u64 entered;
	union {
		struct ks_timed_call timed;
		struct {
			unsigned long unread; /* a bit for each argument that was not in memory */
			u64 arguments[KSONDE_MAX_ARGUMENTS];
		};
	};
};

/* Only the first two are always there. */
struct ks_hit {
	struct pt_regs *regs;
	u64 weight;
	const struct perf_sample_data *perf;
	const struct ks_call *call; /* these two for a return */
	const struct ksonde_return *returned;
	const struct ksonde_wait *wait;
	const void *record; /* a tracepoint's */
	u32 record_size;
	u32 fields_size;
	const void *fields;
};

#endif
