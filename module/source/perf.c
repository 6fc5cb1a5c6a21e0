// SPDX-License-Identifier: GPL-2.0-only
/* Samples a perf counter: a PMU event, a clock, a software event or a tracepoint. */
#include <linux/random.h>

#include "compat/perf_period.h"
#include "source/jitter.h"
#include "source/parking.h"
#include "source/stagger.h"
#include "stack/lbr.h"

struct perf_cpu {
	u64 throttled;
	struct ks_jitter jitter;
};

struct perf_source {
	struct ks_source source;
	struct ks_origin in_guest; /* the source's, with another site */
	struct ks_counter counter;
	/* A target of tasks needs one of these: the first for a counter on CPUs, else the second. */
	bool is_parked;
	struct ks_parking parking;
	struct ks_stagger stagger;
	bool is_jittered;
	struct perf_cpu __percpu *cpus;
};

static struct perf_source *perf_of(struct ks_source *source)
{
	return container_of(source, struct perf_source, source);
}

/* NULL if the event leaves this place out. A PMU sees to that by itself, and a clock does not. */
static const struct ks_origin *origin_of(const struct perf_source *perf,
					 const struct perf_event *event, struct pt_regs *regs)
{
	const struct perf_event_attr *attr = &event->attr;

	if (likely(!ks_perf_in_guest(regs)))
		return attr->exclude_host && ks_perf_is_clock(event) ? NULL : &perf->source.origin;
	if (ks_perf_is_clock(event))
		return attr->exclude_guest ? NULL : &perf->in_guest;
	/* Other events in the kernel's own code come from the host, on its way to or from a guest. */
	if (attr->exclude_guest || ks_perf_is_kernels_own(event))
		return &perf->source.origin;
	return &perf->in_guest;
}

static void vary_period(struct ks_jitter *jitter, struct perf_event *event)
{
	u64 length;

	if (ks_perf_is_clock(event))
		length = ks_jitter_clock(jitter, event->attr.sample_period);
	else if (event->attr.freq && !ks_perf_is_kernels_own(event))
		length = ks_jitter_frequency(jitter, ks_perf_period_length(event));
	else
		return;
	ks_perf_set_period_length(event, length);
}

/* @event may be an inherited copy of ours. */
static void on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	struct perf_source *perf = event->overflow_handler_context;
	const struct ks_origin *origin = origin_of(perf, event, regs);
	struct ks_hit hit = { regs, data->period, data };

	if (unlikely(ks_perf_throttled(event)))
		this_cpu_inc(perf->cpus->throttled);
	if (perf->is_parked && !ks_parking_overflowed(&perf->parking, event))
		return;
	/* When the kernel adjusts a period it may cut it short, and still report all of it. */
	if (event->attr.freq) {
		hit.weight = ks_perf_events_since_overflow(event);
		ks_perf_apply_period(event);
		if (perf->counter.per_task)
			ks_stagger_note_period(&perf->stagger, event);
	} else if (event->attr.type == PERF_TYPE_TRACEPOINT) {
		hit.weight = 1;
		hit.record = data->raw ? data->raw->frag.data : NULL;
		hit.record_size = data->raw ? data->raw->frag.size : 0;
	}
	if (perf->is_jittered)
		vary_period(this_cpu_ptr(&perf->cpus->jitter), event);
	if (likely(origin))
		ks_event(origin, &hit);
}

static bool counts_misses(const struct ks_source_config *config)
{
	u32 event = config->perf_config[0];

	if (config->perf_type == PERF_TYPE_HW_CACHE)
		return (event >> 16 & 0xff) == PERF_COUNT_HW_CACHE_RESULT_MISS;
	return config->perf_type == PERF_TYPE_HARDWARE &&
	       (event == PERF_COUNT_HW_CACHE_MISSES || event == PERF_COUNT_HW_BRANCH_MISSES);
}

/* The kernel throttles neither a clock nor the first overflows in a tick. */
static int check_rate(const struct ks_source_config *config, struct netlink_ext_ack *why)
{
	u64 period = config->period;

	if (!period == !config->frequency)
		return ks_refuse(why, -EINVAL, "give either a period or a frequency");
	if (config->frequency > KSONDE_MAX_FREQUENCY)
		return ks_refuse(why, -ERANGE,
				 KS_LIMIT("the highest frequency", KSONDE_MAX_FREQUENCY, "Hz"));
	if (!period)
		return 0;
	if (period > S64_MAX / 2)
		return ks_refuse(why, -ERANGE, "the longest period is 2^62 - 1");
	if (config->perf_type == PERF_TYPE_SOFTWARE) {
		if (config->perf_config[0] > PERF_COUNT_SW_TASK_CLOCK ||
		    period >= KSONDE_MIN_CLOCK_PERIOD)
			return 0;
		return ks_refuse(why, -ERANGE,
				 KS_LIMIT("a clock's shortest period", KSONDE_MIN_CLOCK_PERIOD,
					  "ns"));
	}
	if (counts_misses(config) && period < KSONDE_MIN_PMU_PERIOD)
		return ks_refuse(why, -ERANGE,
				 KS_LIMIT("the shortest period", KSONDE_MIN_PMU_PERIOD, "misses"));
	if (!counts_misses(config) && period < KSONDE_MIN_BUSY_PERIOD)
		return ks_refuse(why, -ERANGE,
				 KS_LIMIT("the shortest period", KSONDE_MIN_BUSY_PERIOD, "events"));
	return 0;
}

static void release(struct ks_source *source)
{
	ks_parking_release(&perf_of(source)->parking);
	ks_counter_release(&perf_of(source)->counter);
	free_percpu(perf_of(source)->cpus);
}

static int prepare_with_lbr(struct ks_counter *counter, const struct ks_source_config *config,
			    struct netlink_ext_ack *why)
{
	int error;

	/* For a counter on a CPU, the kernel wipes the LBR at each context switch. */
	if (!counter->per_task)
		return ks_refuse(why, -EINVAL,
				 "the LBR is kept only for threads; give those, or --unwind auto");
	ks_lbr_request(&counter->attr);
	error = ks_counter_prepare(counter, config, why);
	if (error == -EOPNOTSUPP)
		return ks_refuse(why, error,
				 "this CPU has no LBR call stack for the event; use --unwind auto");
	return error;
}

static int prepare(struct ks_source *source, const struct ks_source_config *config,
		   struct netlink_ext_ack *why)
{
	struct perf_source *perf = perf_of(source);
	struct ks_counter *counter = &perf->counter;
	bool has_lbr = source->context->pipeline->unwind == KSONDE_UNWIND_LBR;
	unsigned int cpu;
	int error;

	counter->handler = on_overflow;
	counter->handler_context = perf;
	counter->target = source->context->target;
	if (config->perf_type == PERF_TYPE_TRACEPOINT) {
		/* Without PERIOD, one that adds nanoseconds to its count would fire for each. */
		counter->attr.sample_type = PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW;
		counter->attr.sample_period = 1;
		source->origin.synchronous = true;
	} else {
		error = check_rate(config, why);
		if (error)
			return error;
		counter->attr.freq = config->frequency != 0;
		counter->attr.sample_period = config->frequency ?: config->period;
		counter->per_task = counter->target->by_task && has_lbr;
		perf->is_parked = counter->target->by_task && !has_lbr;
		/* A script's interval is a clock on one CPU, and has to keep time. */
		perf->is_jittered =
			!counter->per_task &&
			!(source->context->pipeline->runs_scripts && config->cpus.count == 1);
	}
	source->origin.site = KS_SITE_COUNTER;
	source->origin.only_in_target = counter->per_task;
	perf->cpus = alloc_percpu(struct perf_cpu);
	if (!perf->cpus)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		per_cpu_ptr(perf->cpus, cpu)->jitter.place = get_random_u32();
	if (has_lbr)
		return prepare_with_lbr(counter, config, why);
	error = ks_counter_prepare(counter, config, why);
	return error || !perf->is_parked ? error : ks_parking_init(&perf->parking, counter);
}

static int start(struct ks_source *source, struct netlink_ext_ack *why)
{
	struct perf_source *perf = perf_of(source);
	int error;

	/* Only now is a script's program bound to it. */
	perf->in_guest = source->origin;
	perf->in_guest.site = KS_SITE_GUEST;
	error = ks_counter_start(&perf->counter, why);
	if (error)
		return error;
	if (perf->counter.per_task)
		return ks_stagger_start(&perf->stagger, &perf->counter, why);
	return perf->is_parked ? ks_parking_start(&perf->parking, why) : 0;
}

static void stop(struct ks_source **sources, u32 count)
{
	while (count--) {
		struct perf_source *perf = perf_of(sources[count]);

		if (perf->is_parked)
			ks_parking_stop(&perf->parking);
		ks_stagger_stop(&perf->stagger);
		ks_counter_stop(&perf->counter);
	}
}

static void mute(struct ks_source *source)
{
	stop(&source, 1);
}

static int resume_on_cpu(struct ks_source *source, unsigned int cpu)
{
	struct perf_source *perf = perf_of(source);
	int error;

	if (!perf->is_parked)
		return ks_counter_cpu_online(&perf->counter, cpu);
	ks_parking_forget(&perf->parking, cpu);
	error = ks_counter_cpu_online(&perf->counter, cpu);
	ks_parking_adopt(&perf->parking, cpu);
	return error;
}

static void status(struct ks_source *source, struct ksonde_source_status *status)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		status->throttled += READ_ONCE(per_cpu_ptr(perf_of(source)->cpus, cpu)->throttled);
}

const struct ks_source_type ks_perf_type = {
	.size = sizeof(struct perf_source),
	.prepare = prepare,
	.start = start,
	.stop = stop,
	.mute = mute,
	.cpu_online = resume_on_cpu,
	.status = status,
	.release = release,
};
