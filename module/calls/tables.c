// SPDX-License-Identifier: GPL-2.0-only
/* The tables that calls are added up in: making them, and reading them. */
#include <linux/mm.h>
#include <linux/percpu.h>
#include <linux/slab.h>

#include "calls/calls.h"

/* From 30 ns to a minute takes 500. Of many functions, most use few or none. */
#define BUCKETS_FOR_EACH 512
#define MOST_BUCKETS 262144

static_assert(KSONDE_MAX_SOURCES <= 1 << KS_SOURCE_BITS);

struct ks_calls *ks_calls_create(u32 most_paths, bool has_counters)
{
	struct ks_calls *calls = kzalloc(sizeof(*calls), GFP_KERNEL);

	if (!calls)
		return NULL;
	calls->most_paths = most_paths;
	calls->has_counters = has_counters;
	return calls;
}

u32 ks_timed_call_size(const struct ks_calls *calls)
{
	return calls->has_counters ? sizeof(struct ks_timed_call) :
				     offsetof(struct ks_timed_call, meters[1]);
}

int ks_calls_start(struct ks_calls *calls, u32 functions, u32 counters, struct netlink_ext_ack *why)
{
	struct ks_map_shape buckets = {
		.entries = clamp_t(u32, functions * BUCKETS_FOR_EACH, 1, MOST_BUCKETS),
		.key_words = 1,
		.cpu_words = 1,
	};
	struct ks_map_shape paths = {
		.entries = max(calls->most_paths, 1U),
		.key_words = 1,
		.cpu_words = (offsetof(struct ks_path_totals, costs) +
			      (1 + counters) * sizeof(struct ksonde_cost)) /
			     sizeof(u64),
	};

	if (ks_map_bytes(&buckets) + ks_map_bytes(&paths) > (u64)si_mem_available() * PAGE_SIZE / 4)
		return ks_refuse(why, -ENOMEM,
				 "too little free memory for so many functions and call paths");
	calls->meters = 1 + counters;
	return ks_map_init(&calls->buckets, &buckets) ?: ks_map_init(&calls->paths, &paths);
}

void ks_calls_destroy(struct ks_calls *calls)
{
	if (!calls)
		return;
	ks_map_release(&calls->buckets);
	ks_map_release(&calls->paths);
	kfree(calls);
}

static void add_costs(struct ksonde_calls *row, const struct ksonde_cost *costs, u32 meters)
{
	u32 meter;

	for (meter = 0; meter < meters; meter++) {
		struct ksonde_cost *sum = meter ? &row->counters[meter - 1] : &row->time;

		sum->inclusive += READ_ONCE(costs[meter].inclusive);
		sum->exclusive += READ_ONCE(costs[meter].exclusive);
	}
}

bool ks_calls_of_function(const struct ks_call_totals __percpu *totals, u32 source,
			  struct ksonde_calls *row)
{
	u64 inverse_min_ns = 0;
	unsigned int cpu;

	*row = (struct ksonde_calls){ source, KSONDE_NO_PATH, KSONDE_NO_PATH };
	for_each_possible_cpu(cpu) {
		const struct ks_call_totals *here = per_cpu_ptr(totals, cpu);

		row->calls += READ_ONCE(here->calls);
		row->returns += READ_ONCE(here->returns);
		row->unwound += READ_ONCE(here->unwound);
		row->total_ns += READ_ONCE(here->total_ns);
		row->without_bucket += READ_ONCE(here->without_bucket);
		row->without_path += READ_ONCE(here->without_path);
		inverse_min_ns = max_t(u64, inverse_min_ns, READ_ONCE(here->inverse_min_ns));
		row->max_ns = max_t(u64, row->max_ns, READ_ONCE(here->max_ns));
		add_costs(row, here->costs, KS_METERS);
	}
	row->min_ns = inverse_min_ns ? ~inverse_min_ns : 0;
	return row->calls;
}

bool ks_calls_of_path(const struct ks_calls *calls, u32 number, struct ksonde_calls *row)
{
	unsigned int cpu;
	u64 key;

	if (!ks_map_key(&calls->paths, number, &key))
		return false;
	*row = (struct ksonde_calls){ (u16)key, number, key >> KS_SOURCE_BITS ?: KSONDE_NO_PATH };
	for_each_possible_cpu(cpu) {
		const struct ks_path_totals *here =
			(const void *)ks_map_values_on(&calls->paths, number, cpu);

		row->calls += READ_ONCE(here->calls);
		row->returns += READ_ONCE(here->returns);
		add_costs(row, here->costs, calls->meters);
	}
	return true;
}

bool ks_calls_of_bucket(const struct ks_calls *calls, u32 number, struct ksonde_bucket *row)
{
	u64 key, bucket, shift;

	if (!ks_map_key(&calls->buckets, number, &key))
		return false;
	bucket = key >> KS_SOURCE_BITS;
	shift = max(bucket >> KS_BUCKET_BITS, 1ULL) - 1;
	*row = (struct ksonde_bucket){
		.source = (u16)key,
		.low_ns = (bucket - (shift << KS_BUCKET_BITS)) << shift,
		.returns = ks_map_total(&calls->buckets, number, 0),
	};
	row->high_ns = row->low_ns + BIT_ULL(shift) - 1;
	return row->returns;
}
