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

static const struct source_request *request_of(const struct count_figure *figure)
{
	return figure->event->requests.items;
}

/* Without the PMU that a hybrid CPU puts in the upper half. */
static uint32_t config_of(const struct count_figure *figure)
{
	return request_of(figure)->config[0];
}

static uint32_t exclude_of(const struct count_figure *figure)
{
	const uint32_t levels = KSONDE_EXCLUDE_USER | KSONDE_EXCLUDE_KERNEL |
				KSONDE_EXCLUDE_HYPERVISOR;

	return request_of(figure)->exclude & ~(figure->is_sum ? levels : 0);
}

/* The figure of @config that was counted in the same places as @like, or 0. */
static double companion(const count_figures *figures, const struct count_figure *like,
			uint32_t config)
{
	vector_for_each(other, figures)
		if (request_of(other)->perf_type == request_of(like)->perf_type &&
		    request_of(other)->config[0] ==
			    request_of(like)->config[0] - config_of(like) + config &&
		    other->event->requests.count == like->event->requests.count &&
		    exclude_of(other) == exclude_of(like) && other->quality <= COUNT_ESTIMATE)
			return (double)other->spread.mean;
	return 0;
}

static double cpu_time(const count_figures *figures)
{
	vector_for_each(figure, figures)
		if (figure->event->kind == EVENT_CLOCK && figure->quality <= COUNT_ESTIMATE)
			return (double)figure->spread.mean;
	return 0;
}

/* The first that has a divisor holds. */
static void offer(struct count_figure *figure, const struct count_rate *kind, double factor,
		  double divisor)
{
	if (figure->rate_kind || divisor <= 0)
		return;
	figure->rate_kind = kind;
	figure->rate = factor * (double)figure->spread.mean / divisor;
}

static void offer_hardware(const count_figures *figures, struct count_figure *figure)
{
	if (config_of(figure) == PERF_COUNT_HW_CPU_CYCLES &&
	    !(exclude_of(figure) & ~KSONDE_EXCLUDE_GUEST))
		offer(figure, &gigahertz, 1, cpu_time(figures));
	for (size_t i = 0; i < ARRAY_SIZE(ratios); i++)
		if (ratios[i].config == config_of(figure))
			offer(figure, ratios[i].kind, ratios[i].factor,
			      companion(figures, figure, ratios[i].divisor));
}

void count_figures_add_rates(count_figures *figures, double elapsed_ns)
{
	vector_for_each(figure, figures) {
		uint32_t type = request_of(figure)->perf_type;

		if (figure->quality > COUNT_ESTIMATE)
			continue;
		if (figure->event->kind == EVENT_CLOCK)
			offer(figure, &cpus, 1, elapsed_ns);
		if (type == PERF_TYPE_HARDWARE)
			offer_hardware(figures, figure);
		if (type == PERF_TYPE_HW_CACHE && config_of(figure) & CACHE_MISS_BIT)
			offer(figure, &of_references, 100,
			      companion(figures, figure, config_of(figure) & ~CACHE_MISS_BIT));
		offer(figure, &per_second, figure->event->scale * NS_PER_SECOND, elapsed_ns);
	}
}
