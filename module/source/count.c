// SPDX-License-Identifier: GPL-2.0-only
/* Counts a perf event without sampling it. */
#include "source/switch.h"

struct count_source {
	struct ks_source source;
	struct ks_counter counter;
};

static struct ks_counter *counter_of(struct ks_source *source)
{
	return &container_of(source, struct count_source, source)->counter;
}

static int prepare(struct ks_source *source, const struct ks_source_config *config,
		   struct netlink_ext_ack *why)
{
	struct ks_switch_counts *switch_counts = source->context->switch_counts;
	struct ks_counter *counter = counter_of(source);
	int error;

	if (config->period || config->frequency)
		return ks_refuse(why, -EINVAL, "a counting session takes no period or frequency");
	if (source->context->mode == KSONDE_MODE_CALLS && !switch_counts)
		return ks_refuse(why, -EINVAL, "the session was created without room for counters");
	if (source->context->mode == KSONDE_MODE_CALLS &&
	    ks_switch_counts_count(switch_counts) == KSONDE_MAX_CALL_COUNTERS)
		return ks_refuse(why, -ERANGE,
				 KS_LIMIT("the most that calls are charged with",
					  KSONDE_MAX_CALL_COUNTERS, "counters"));
	counter->target = source->context->target;
	counter->per_task = counter->target->by_task && !switch_counts;
	/* Multiplexing could not be scaled for one thread's share. */
	counter->attr.pinned = switch_counts != NULL;
	error = ks_counter_prepare(counter, config, why);
	return error || !switch_counts ? error : ks_switch_counts_add(switch_counts, counter, why);
}

static int start(struct ks_source *source, struct netlink_ext_ack *why)
{
	return ks_counter_start(counter_of(source), why);
}

static void stop(struct ks_source **sources, u32 count)
{
	u32 i;

	for (i = 0; i < count; i++)
		ks_counter_stop(counter_of(sources[i]));
}

static int resume_on_cpu(struct ks_source *source, unsigned int cpu)
{
	return ks_counter_cpu_online(counter_of(source), cpu);
}

static void count(struct ks_source *source, struct ksonde_count *count)
{
	struct ks_switch_counts *switch_counts = source->context->switch_counts;
	struct ks_reading reading;
	unsigned int cpu;

	if (switch_counts) {
		for_each_possible_cpu(cpu)
			if (count->cpu == KSONDE_COUNT_ALL_CPUS || count->cpu == cpu)
				ks_run_counts_read(ks_switch_counts_of_cpu(switch_counts, cpu),
						   count);
		return;
	}
	reading = ks_counter_read(counter_of(source), count->cpu);
	count->value += reading.value;
	count->enabled_ns += reading.enabled_ns;
	count->running_ns += reading.running_ns;
}

static void release(struct ks_source *source)
{
	ks_counter_release(counter_of(source));
}

const struct ks_source_type ks_count_type = {
	.size = sizeof(struct count_source),
	.prepare = prepare,
	.start = start,
	.stop = stop,
	.cpu_online = resume_on_cpu,
	.count = count,
	.release = release,
};
