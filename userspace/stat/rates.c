// SPDX-License-Identifier: GPL-2.0-only
/* The most telling rate for each figure, given the others that were counted. */
#include <linux/perf_event.h>

#include "stat/counts.h"

#define CACHE_MISS_BIT (PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

static const struct count_rate cpus = { "cpus_used", " CPUs" };
static const struct count_rate gigahertz = { "ghz", " GHz" };
static const struct count_rate per_cycle = { "per_cycle", " per cycle" };
static const struct count_rate per_second = { "per_second", " per second" };
static const struct count_rate of_cycles = { "percent_of_cycles", "% of cycles" };
static const struct count_rate of_branches = { "percent_of_branches", "% of branches" };
static const struct count_rate of_references = { "percent_of_references", "% of references" };

static const struct ratio {
	uint32_t config;
	uint32_t divisor;
	const struct count_rate *kind;
	double factor;
} ratios[] = {
	{ PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES, &per_cycle, 1 },
	{ PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, &of_branches, 100 },
	{ PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES, &of_references, 100 },
	{ PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, PERF_COUNT_HW_CPU_CYCLES, &of_cycles, 100 },
	{ PERF_COUNT_HW_STALLED_CYCLES_BACKEND, PERF_COUNT_HW_CPU_CYCLES, &of_cycles, 100 },
};

static const struct source_request *request_of(const struct count_result *result)
{
	return result->event->requests.items;
}

/* Without the PMU that a hybrid CPU puts in the upper half. */
static uint32_t config_of(const struct count_result *result)
{
	return request_of(result)->config[0];
}

static uint32_t exclude_of(const struct count_result *result)
{
	const uint32_t levels = KSONDE_EXCLUDE_USER | KSONDE_EXCLUDE_KERNEL |
				KSONDE_EXCLUDE_HYPERVISOR;

	return request_of(result)->exclude & ~(result->is_sum ? levels : 0);
}

/* The figure of @config that was counted in the same places as @like, or 0. */
static double companion(const count_results *results, const struct count_result *like,
			uint32_t config)
{
	vector_for_each(other, results)
		if (request_of(other)->perf_type == request_of(like)->perf_type &&
		    request_of(other)->config[0] ==
			    request_of(like)->config[0] - config_of(like) + config &&
		    other->event->requests.count == like->event->requests.count &&
		    exclude_of(other) == exclude_of(like) && other->quality <= COUNT_ESTIMATE)
			return (double)other->spread.mean;
	return 0;
}

static double cpu_time(const count_results *results)
{
	vector_for_each(result, results)
		if (result->event->kind == EVENT_CLOCK && result->quality <= COUNT_ESTIMATE)
			return (double)result->spread.mean;
	return 0;
}

/* The first that has a divisor holds. */
static void offer(struct count_result *result, const struct count_rate *kind, double factor,
		  double divisor)
{
	if (result->rate_kind || divisor <= 0)
		return;
	result->rate_kind = kind;
	result->rate = factor * (double)result->spread.mean / divisor;
}

static void offer_hardware(const count_results *results, struct count_result *result)
{
	if (config_of(result) == PERF_COUNT_HW_CPU_CYCLES &&
	    !(exclude_of(result) & ~KSONDE_EXCLUDE_GUEST))
		offer(result, &gigahertz, 1, cpu_time(results));
	for (size_t i = 0; i < ARRAY_SIZE(ratios); i++)
		if (ratios[i].config == config_of(result))
			offer(result, ratios[i].kind, ratios[i].factor,
			      companion(results, result, ratios[i].divisor));
}

void count_results_add_rates(count_results *results, double elapsed_ns)
{
	vector_for_each(result, results) {
		uint32_t type = request_of(result)->perf_type;

		if (result->quality > COUNT_ESTIMATE)
			continue;
		if (result->event->kind == EVENT_CLOCK)
			offer(result, &cpus, 1, elapsed_ns);
		if (type == PERF_TYPE_HARDWARE)
			offer_hardware(results, result);
		if (type == PERF_TYPE_HW_CACHE && config_of(result) & CACHE_MISS_BIT)
			offer(result, &of_references, 100,
			      companion(results, result, config_of(result) & ~CACHE_MISS_BIT));
		offer(result, &per_second, result->event->scale * NS_PER_SECOND, elapsed_ns);
	}
}
