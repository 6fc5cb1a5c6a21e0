/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A sampling counter's period. The perf core shares these fields with its drivers, and exports
 * only a call that sleeps. docs/module.md lists what is assumed here, with the tests of it.
 */
#ifndef KS_COMPAT_PERF_PERIOD_H
#define KS_COMPAT_PERF_PERIOD_H

#include "compat/perf.h"

/* Years at any rate, and small enough for the core's arithmetic. */
#define KS_ENDLESS_PERIOD BIT_ULL(56)

/* How far a counter is in its period. */
struct ks_perf_period {
	u64 length;
	u64 last_length;
	s64 left;
	u64 since_overflow;
	u64 since_tick; /* the core adjusts a frequency by this */
};

/* Clocks, software events and tracepoints. */
static inline bool ks_perf_is_kernels_own(const struct perf_event *event)
{
	return event->pmu->task_ctx_nr == perf_sw_context;
}

/* Not by its type, which newer kernels replace with that of the clock's own PMU. */
static inline bool ks_perf_is_clock(const struct perf_event *event)
{
	return ks_perf_is_kernels_own(event) && event->attr.type != PERF_TYPE_TRACEPOINT &&
	       event->attr.config <= PERF_COUNT_SW_TASK_CLOCK;
}

/* Such an event counts up to 0 from minus its period. Clocks and PMUs count down. */
static inline bool ks_perf_counts_up(const struct perf_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && !ks_perf_is_clock(event);
}

/*
 * In an overflow handler: the events since its last call. An inherited counter has
 * no room for a module's data, so this borrows a field that only sigtrap uses.
 */
static inline u64 ks_perf_events_since_overflow(struct perf_event *event)
{
	u64 count = local64_read(&event->count);
	u64 before = event->pending_addr;

	event->pending_addr = count;
	return count - before;
}

/* The length of the periods to come. */
static inline u64 ks_perf_period_length(const struct perf_event *event)
{
	return event->hw.sample_period;
}

/* In an overflow handler. */
static inline void ks_perf_set_period_length(struct perf_event *event, u64 length)
{
	event->hw.sample_period = length;
}

/*
 * In an overflow handler. The core arms a software event with the period before last, yet
 * adjusts to a frequency as if it were the last, and so overshoots wildly when a burst starts.
 */
static inline void ks_perf_apply_period(struct perf_event *event)
{
	if (!ks_perf_counts_up(event))
		return;
	event->hw.last_period = event->hw.sample_period;
	local64_set(&event->hw.period_left, -event->hw.sample_period);
}

/* A period of @length of which @gone, a fraction of 2^32, has passed. */
static inline struct ks_perf_period ks_perf_period_begun(const struct perf_event *event, u64 length,
							 u32 gone)
{
	u64 passed = mul_u64_u32_shr(length, gone, 32);
	s64 left = length - passed;

	return (struct ks_perf_period){ length, length, ks_perf_counts_up(event) ? -left : left,
					passed };
}

/* These two take a counter that is paused, or switched out. */
static inline struct ks_perf_period ks_perf_get_period(const struct perf_event *event)
{
	u64 count = local64_read(&event->count);
	s64 left = local64_read(&event->hw.period_left);

	/* A PMU's driver would start anew, and drop an overflow whose interrupt is still to come. */
	if (!ks_perf_is_kernels_own(event))
		left = max_t(s64, left, 1);
	return (struct ks_perf_period){ event->hw.sample_period, event->hw.last_period, left,
					count - event->pending_addr,
					count - event->hw.freq_count_stamp };
}

static inline void ks_perf_set_period(struct perf_event *event, const struct ks_perf_period *period)
{
	u64 count = local64_read(&event->count);

	event->hw.sample_period = period->length;
	event->hw.last_period = period->last_length;
	local64_set(&event->hw.period_left, period->left);
	event->pending_addr = count - period->since_overflow;
	event->hw.freq_count_stamp = count - period->since_tick;
}

/*
 * Stops a counter of this CPU as the core's tick does to change its period, with interrupts off.
 * Returns whether it was running, and so needs ks_perf_resume().
 */
static inline bool ks_perf_pause(struct perf_event *event)
{
	if (READ_ONCE(event->state) != PERF_EVENT_STATE_ACTIVE || ks_perf_throttled(event))
		return false;
	event->pmu->pmu_disable(event->pmu);
	event->pmu->stop(event, PERF_EF_UPDATE);
	return true;
}

static inline void ks_perf_resume(struct perf_event *event)
{
	/* An NMI may have throttled it just before the pause, and then the tick starts it. */
	if (!ks_perf_throttled(event))
		event->pmu->start(event, PERF_EF_RELOAD);
	event->pmu->pmu_enable(event->pmu);
}

#endif
