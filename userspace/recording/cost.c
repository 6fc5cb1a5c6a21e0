// SPDX-License-Identifier: GPL-2.0-only
#include "recording/cost.h"

#include <sys/param.h>

#include "base/units.h"

uint64_t cost_while_measuring(const struct sink_end *end, uint32_t cpus)
{
	uint64_t outside = end->preparing_cpu_ns + end->finishing_cpu_ns, capacity;
	uint64_t cost = end->collector_cpu_ns - MIN(outside, end->collector_cpu_ns) +
			end->handler_ns;

	/*
	 * The handlers' time is an estimate, and a handler that interrupts the collector is in both
	 * terms, so on a swamped machine the sum can pass what all its CPUs had to give.
	 */
	return __builtin_mul_overflow(end->measured_ns, cpus, &capacity) ? cost :
									   MIN(cost, capacity);
}

char *cost_describe(const struct sink_end *end, uint32_t cpus)
{
	uint64_t cost = cost_while_measuring(end, cpus);
	AUTO_FREE char *share = NULL;

	if (!end->has_phases)
		return xasprintf("%s of CPU, with preparing and finishing",
				 units_duration(end->collector_cpu_ns + end->handler_ns).text);
	/* In a short run, reading the symbols outweighs all that a share would tell. */
	if (end->measured_ns >= NS_PER_SECOND)
		share = xasprintf(" (%.1f%% of one)",
				  100.0 * (double)cost / (double)end->measured_ns);
	if (!end->preparing_cpu_ns && !end->finishing_cpu_ns)
		return xasprintf("%s of CPU%s", units_duration(cost).text, share ?: "");
	return xasprintf("%s of CPU%s, plus %s to prepare and %s to finish",
			 units_duration(cost).text, share ?: "",
			 units_duration(end->preparing_cpu_ns).text,
			 units_duration(end->finishing_cpu_ns).text);
}
