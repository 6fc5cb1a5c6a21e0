// SPDX-License-Identifier: GPL-2.0-only
/* What happens at a timed call's entry and return. */
#include "calls/calls.h"

#include <linux/percpu.h>

/*
 * A user call can end before one that it seemed to have made: a call on another fiber, or the
 * kernel's that runs uprobes' handlers. If its room has been taken again, it began after that one.
 */
static __always_inline struct ks_timed_call *if_older(struct ks_timed_call *outer,
						      const struct ks_timed_call *call)
{
	return outer && outer->meters[0].entered <= call->meters[0].entered ? outer : NULL;
}

/* Calls that began in one tick of a coarse clock could form a circle, so the search is bounded. */
static noinline struct ks_timed_call *twin_of(const struct ks_timed_call *call)
{
	struct ks_timed_call *outer = call->caller;
	u32 left = KSONDE_MAX_ACTIVE_RETURNS;

	for (; outer && outer->in_user == call->in_user && left--;
	     outer = if_older(outer->caller, outer))
		if (outer->source == call->source)
			return outer;
	return NULL;
}

static struct ks_path_totals *path_here(const struct ks_calls *calls, u32 path)
{
	return (struct ks_path_totals *)ks_map_values(&calls->paths, path);
}

static noinline void enter_path(struct ks_calls *calls, struct ks_call_totals __percpu *totals,
				struct ks_timed_call *call)
{
	u64 outer = call->caller ? call->caller->path : 0;
	u64 key = outer << KS_SOURCE_BITS | call->source;

	if (outer || !call->caller)
		call->path = ks_map_get(&calls->paths, &key, 1);
	if (call->path)
		ks_local_add(&path_here(calls, call->path)->calls, 1);
	else
		this_cpu_inc(totals->without_path);
}

static __always_inline void start_meter(struct ks_timed_call *call, u32 meter, u64 reading)
{
	call->meters[meter].entered = reading;
	call->meters[meter].in_callees = 0;
	call->meters[meter].in_twins = 0;
}

static noinline void start_counters(const struct ks_calls *calls, struct ks_timed_call *call)
{
	u64 values[KSONDE_MAX_CALL_COUNTERS] = {};
	u32 meter;

	calls->read_counters(calls->counters_context, values);
	for (meter = 1; meter < calls->meters; meter++)
		start_meter(call, meter, values[meter - 1]);
}

void ks_calls_enter(struct ks_calls *calls, struct ks_call_totals __percpu *totals,
		    struct ks_timed_call *call, u64 now)
{
	u64 outer = call->caller ? call->caller->sources : 0, own = BIT_ULL(call->source % 64);

	this_cpu_inc(totals->calls);
	call->sources = outer | own;
	call->twin = unlikely(outer & own) ? twin_of(call) : NULL;
	call->path = 0;
	start_meter(call, 0, now);
	if (calls->most_paths)
		enter_path(calls, totals, call);
	if (calls->meters > 1)
		start_counters(calls, call);
}

static __always_inline u64 less(u64 whole, u64 part)
{
	return max_t(s64, whole - part, 0);
}

/* Returns what the call used. */
static __always_inline u64 stop_meter(const struct ks_calls *calls,
				      struct ks_call_totals __percpu *totals,
				      const struct ks_timed_call *call, u32 meter, u64 reading)
{
	struct ks_timed_call *caller = if_older(call->caller, call);
	struct ks_timed_call *twin = if_older(call->twin, call);
	u64 used = less(reading, call->meters[meter].entered);
	u64 own = less(used, call->meters[meter].in_callees);

	this_cpu_add(totals->costs[meter].inclusive, less(used, call->meters[meter].in_twins));
	this_cpu_add(totals->costs[meter].exclusive, own);
	if (caller)
		caller->meters[meter].in_callees += used;
	if (twin)
		twin->meters[meter].in_twins += used;
	if (call->path) {
		struct ksonde_cost *cost = &path_here(calls, call->path)->costs[meter];

		ks_local_add(&cost->inclusive, used);
		ks_local_add(&cost->exclusive, own);
	}
	return used;
}

static noinline void stop_counters(const struct ks_calls *calls,
				   struct ks_call_totals __percpu *totals,
				   const struct ks_timed_call *call)
{
	u64 values[KSONDE_MAX_CALL_COUNTERS] = {};
	u32 meter;

	calls->read_counters(calls->counters_context, values);
	for (meter = 1; meter < calls->meters; meter++)
		stop_meter(calls, totals, call, meter, values[meter - 1]);
}

static __always_inline void raise(u64 __percpu *highest, u64 value)
{
	u64 seen;

	do
		seen = this_cpu_read(*highest);
	while (unlikely(value > seen) && this_cpu_cmpxchg(*highest, seen, value) != seen);
}

static __always_inline u64 bucket_of(u64 ns)
{
	u32 shift = fls64(ns >> (KS_BUCKET_BITS + 1));

	return (shift << KS_BUCKET_BITS) + (ns >> shift);
}

void ks_calls_leave(struct ks_calls *calls, struct ks_call_totals __percpu *totals,
		    const struct ks_timed_call *call, u64 now)
{
	u64 ns, key;
	u32 bucket;

	if (calls->meters > 1)
		stop_counters(calls, totals, call);
	ns = stop_meter(calls, totals, call, 0, now);
	this_cpu_inc(totals->returns);
	this_cpu_add(totals->total_ns, ns);
	raise(&totals->inverse_min_ns, ~ns);
	raise(&totals->max_ns, ns);
	if (call->path)
		ks_local_add(&path_here(calls, call->path)->returns, 1);

	key = bucket_of(ns) << KS_SOURCE_BITS | call->source;
	bucket = ks_map_get(&calls->buckets, &key, 1);
	if (likely(bucket))
		ks_local_add(ks_map_values(&calls->buckets, bucket), 1);
	else
		this_cpu_inc(totals->without_bucket);
}

/* Its own time falls to its caller, but what its callees used has been counted already. */
void ks_calls_abandon(const struct ks_calls *calls, const struct ks_timed_call *call)
{
	struct ks_timed_call *caller = if_older(call->caller, call);
	struct ks_timed_call *twin = if_older(call->twin, call);
	u32 meter;

	for (meter = 0; meter < calls->meters; meter++) {
		if (caller)
			caller->meters[meter].in_callees += call->meters[meter].in_callees;
		if (twin)
			twin->meters[meter].in_twins += call->meters[meter].in_twins;
	}
}
