/* SPDX-License-Identifier: GPL-2.0-only */
/* Adds up timed calls: for each function, for each duration's bucket, and for each call path. */
#ifndef KS_CALLS_CALLS_H
#define KS_CALLS_CALLS_H

#include <ksonde/control.h>

#include "compat/refusal.h"
#include "map/map.h"

/* Meter 0 is the clock, and the counters follow. */
#define KS_METERS (1 + KSONDE_MAX_CALL_COUNTERS)

/* A call under way. Its caller and its twin may end first, and their room be taken again. */
struct ks_timed_call {
	/* The caller of ks_calls_enter() sets these three. */
	struct ks_timed_call *caller;
	u16 source;
	bool in_user;

	u32 path; /* its entry in the map, or 0 */
	struct ks_timed_call *twin; /* the nearest caller that is the same function */
	u64 sources; /* a bit, modulo 64, for it and each caller, so that few have to look for one */
	struct {
		u64 entered;
		u64 in_callees;
		u64 in_twins;
	} meters[KS_METERS];
};

/* Of one function on one CPU. */
struct ks_call_totals {
	u64 calls;
	u64 returns;
	u64 unwound;
	u64 total_ns;
	u64 inverse_min_ns; /* so that zero is the start for both extremes */
	u64 max_ns;
	u64 without_bucket;
	u64 without_path;
	struct ksonde_cost costs[KS_METERS];
};

struct ks_calls {
	u32 meters;
	u32 most_paths;
	bool has_counters;
	/* From any context: the counters' values in the current thread. */
	void (*read_counters)(void *context, u64 *values);
	void *counters_context;
	struct ks_map buckets; /* source and bucket: returns */
	struct ks_map paths; /* caller's path and source: a struct ks_path_totals */
};

struct ks_path_totals {
	u64 calls;
	u64 returns;
	struct ksonde_cost costs[KS_METERS];
};

struct ks_calls *ks_calls_create(u32 most_paths, bool has_counters);
/* Before the first call. */
int ks_calls_start(struct ks_calls *calls, u32 functions, u32 counters,
		   struct netlink_ext_ack *why);
void ks_calls_destroy(struct ks_calls *calls);
/* How much of a struct ks_timed_call is used. */
u32 ks_timed_call_size(const struct ks_calls *calls);

/* These three run in any context, with preemption off. */
void ks_calls_enter(struct ks_calls *calls, struct ks_call_totals __percpu *totals,
		    struct ks_timed_call *call, u64 now);
void ks_calls_leave(struct ks_calls *calls, struct ks_call_totals __percpu *totals,
		    const struct ks_timed_call *call, u64 now);
void ks_calls_abandon(const struct ks_calls *calls, const struct ks_timed_call *call);

/* These are false if there is nothing to tell. @number runs from 1 to the map's ks_map_used(). */
bool ks_calls_of_function(const struct ks_call_totals __percpu *totals, u32 source,
			  struct ksonde_calls *row);
bool ks_calls_of_path(const struct ks_calls *calls, u32 number, struct ksonde_calls *row);
bool ks_calls_of_bucket(const struct ks_calls *calls, u32 number, struct ksonde_bucket *row);

/* A key is one word, with the source in its low bits. */
#define KS_SOURCE_BITS 16
/* Each power of two has 1 << this many buckets. */
#define KS_BUCKET_BITS 4

#endif
