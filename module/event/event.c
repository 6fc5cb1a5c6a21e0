// SPDX-License-Identifier: GPL-2.0-only
#include "event/event.h"

#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "event/operands.h"
#include "event/sample.h"
#include "event/script.h"
#include "event/spans.h"
#include "stack/uprobes.h"

/* Reading the clock costs as much as two frames. A prime does not fall in step with a loop. */
#define TIME_ONE_IN 7
/* A longer time means that the hypervisor took the CPU away, and says nothing of other hits. */
#define LONGEST_HIT_NS NSEC_PER_MSEC
#define LONGEST_STEP_NS NSEC_PER_USEC
#define GUARD_WINDOW_NS (2 * NSEC_PER_SEC)

/* Of all sessions. Not the context level: a breakpoint counts as an NMI, and one can nest in it. */
static DEFINE_PER_CPU(unsigned int, event_depth);

int ks_pipeline_init(struct ks_pipeline *pipeline)
{
	bool walks = pipeline->unwind == KSONDE_UNWIND_TABLES ||
		     pipeline->unwind == KSONDE_UNWIND_FRAME_POINTER;
	unsigned int number;

	pipeline->cpus = alloc_percpu(struct ks_event_cpu);
	if (!pipeline->cpus)
		return -ENOMEM;
	if (pipeline->calls) {
		pipeline->call_size = offsetof(struct ks_call, timed) +
				      ks_timed_call_size(pipeline->calls);
		return 0;
	}
	pipeline->call_size = offsetofend(struct ks_call, arguments);
	pipeline->record_size = ks_sample_size(pipeline->max_frames);
	for_each_possible_cpu(number) {
		struct ks_event_cpu *cpu = per_cpu_ptr(pipeline->cpus, number);
		int node = cpu_to_node(number);

		cpu->scratch = kvzalloc_node(KS_DEPTHS * pipeline->record_size, GFP_KERNEL, node);
		if (!cpu->scratch)
			return -ENOMEM;
		/* A CPU that is plugged in later walks without a cache. */
		if (!walks || !cpu_present(number))
			continue;
		cpu->rules =
			kvzalloc_node(KS_RULE_CACHE_SIZE * sizeof(*cpu->rules), GFP_KERNEL, node);
		if (!cpu->rules)
			return -ENOMEM;
	}
	return 0;
}

void ks_pipeline_release(struct ks_pipeline *pipeline)
{
	unsigned int number;

	ks_runtimes_destroy(pipeline->runtimes);
	ks_spans_destroy(pipeline->spans);
	if (!pipeline->cpus)
		return;
	for_each_possible_cpu(number) {
		kvfree(per_cpu_ptr(pipeline->cpus, number)->scratch);
		kvfree(per_cpu_ptr(pipeline->cpus, number)->rules);
	}
	free_percpu(pipeline->cpus);
}

u64 ks_pipeline_handler_ns(const struct ks_pipeline *pipeline)
{
	unsigned int number;
	u64 total = 0;

	if (!pipeline->cpus)
		return 0;
	for_each_possible_cpu(number)
		total += READ_ONCE(per_cpu_ptr(pipeline->cpus, number)->busy_ns);
	return total;
}

/* RCU waits neither for an idle CPU nor for one that is offline, where irq_work never runs. */
static bool cpu_is_at_work(void)
{
	return cpu_online(smp_processor_id()) && rcu_is_watching();
}

/* In the handler itself: a CPU that events have swamped may run nothing else. */
static noinline void guard_overhead(struct ks_pipeline *pipeline, struct ks_event_cpu *cpu,
				    u64 start)
{
	u64 now = ktime_get_mono_fast_ns(), percent;
	u64 took = max_t(s64, now - start, 0), longest = LONGEST_HIT_NS;

	if (pipeline->script)
		longest += ks_script_steps_spent(pipeline->script) * LONGEST_STEP_NS;
	cpu->until_timed = TIME_ONE_IN;
	WRITE_ONCE(cpu->busy_ns, cpu->busy_ns + took + min(took, longest) * (TIME_ONE_IN - 1));
	if (!cpu->window_start)
		cpu->window_start = start;
	if ((s64)(now - cpu->window_start) < GUARD_WINDOW_NS)
		return;

	percent = 100 * (cpu->busy_ns - cpu->busy_ns_at_window_start) / (now - cpu->window_start);
	cpu->window_start = now;
	cpu->busy_ns_at_window_start = cpu->busy_ns;
	if (min(percent, 100ULL) <= pipeline->max_overhead || !cpu_online(smp_processor_id()))
		return;
	WRITE_ONCE(pipeline->overhead, min(percent, 100ULL));
	WRITE_ONCE(pipeline->open, false);
	irq_work_queue(pipeline->overloaded);
}

/* A handler's stay on its CPU. */
struct visit {
	struct ks_event_cpu *cpu;
	unsigned int depth;
	u64 start; /* 0 unless the guard times this one */
};

static __always_inline struct visit begin_visit(const struct ks_pipeline *pipeline)
{
	struct visit visit = { .depth = this_cpu_inc_return(event_depth) - 1 };

	barrier();
	visit.cpu = this_cpu_ptr(pipeline->cpus);
	if (unlikely(!visit.depth && --visit.cpu->until_timed <= 0))
		visit.start = ktime_get_mono_fast_ns();
	return visit;
}

static __always_inline void end_visit(struct ks_pipeline *pipeline, struct visit visit)
{
	if (unlikely(visit.start))
		guard_overhead(pipeline, visit.cpu, visit.start);
	barrier();
	this_cpu_write(event_depth, visit.depth);
}

static __always_inline u64 time_of(struct visit visit)
{
	return visit.start ?: ktime_get_mono_fast_ns();
}

static __always_inline struct ksonde_sample *scratch_of(const struct ks_pipeline *pipeline,
							struct visit visit)
{
	return visit.cpu->scratch + visit.depth * pipeline->record_size;
}

static noinline bool lose(const struct ks_origin *origin, enum ksonde_loss cause)
{
	if (origin->pipeline->channel)
		ks_channel_lose(origin->pipeline->channel, cause, origin->accounts);
	else
		this_cpu_inc(origin->accounts->lost[cause]);
	return false;
}

static __always_inline bool keep_if(const struct ks_origin *origin, bool wanted)
{
	if (!wanted)
		this_cpu_inc(origin->accounts->filtered);
	return wanted;
}

/* Whether the hit is to be handled. If not, this counts why. */
static __always_inline bool admit(const struct ks_origin *origin, unsigned int depth,
				  bool in_target)
{
	const struct ks_target *target = origin->pipeline->target;

	if (unlikely(depth >= KS_DEPTHS))
		return lose(origin, KSONDE_LOSS_NESTED);
	if (unlikely(current->flags & (PF_IDLE | PF_KTHREAD)) && !cpu_is_at_work())
		return lose(origin, KSONDE_LOSS_IDLE);
	return keep_if(origin,
		       in_target ? ks_target_has_this_cpu(target) : ks_target_has_current(target));
}

/* A function that returns an int may leave the upper half zero. */
static bool is_error(u64 value)
{
	return IS_ERR_VALUE(value) || (value <= U32_MAX && value >= (u32)-MAX_ERRNO);
}

static __always_inline bool passes_filters(const struct ks_origin *origin, const struct ks_hit *hit)
{
	const struct ks_pipeline *pipeline = origin->pipeline;

	if (hit->returned)
		return keep_if(origin,
			       hit->returned->duration >= pipeline->slower_than &&
				       (!pipeline->only_errors || is_error(hit->returned->value)));
	return !hit->wait || keep_if(origin, hit->weight >= pipeline->slower_than);
}

/* The program says whether there is a sample, and may add to it. */
static noinline void act_by_filter(const struct ks_origin *origin, const struct ks_hit *given,
				   struct visit visit, u64 time)
{
	const struct ks_pipeline *pipeline = origin->pipeline;
	struct ks_vm_shape *shape = &ks_vm_run_at(&pipeline->script->vm, visit.depth)->shape;
	struct ksonde_sample *sample = scratch_of(pipeline, visit);
	struct ksonde_return returned;
	struct ks_hit hit;

	*shape = (struct ks_vm_shape){ given->weight, .fields = shape->fields };
	if (!keep_if(origin, ks_script_run(pipeline->script, origin, given, visit.depth)))
		return;
	hit = *given;
	hit.weight = shape->weight;
	hit.fields = shape->fields;
	hit.fields_size = shape->fields_size;
	if (shape->has_lasted) {
		returned = (struct ksonde_return){ shape->duration, shape->value,
						   hit.returned ? hit.returned->user_function : 0 };
		hit.returned = &returned;
		if (!passes_filters(origin, &hit))
			return;
	}
	sample->time = time ?: time_of(visit);
	if (shape->has_no_stacks)
		ks_sample_write_bare(origin, &hit, sample);
	else
		ks_sample_write(origin, &hit, sample, visit.depth ? NULL : visit.cpu->rules);
}

static __always_inline void act(const struct ks_origin *origin, const struct ks_hit *hit,
				struct visit visit, u64 time)
{
	const struct ks_pipeline *pipeline = origin->pipeline;
	struct ksonde_sample *sample;

	if (pipeline->runs_scripts) {
		if (keep_if(origin, !READ_ONCE(pipeline->script->vm.exited))) {
			this_cpu_inc(origin->accounts->delivered);
			ks_script_run(pipeline->script, origin, hit, visit.depth);
		}
		return;
	}
	if (!passes_filters(origin, hit))
		return;
	if (origin->program) {
		act_by_filter(origin, hit, visit, time);
		return;
	}
	sample = scratch_of(pipeline, visit);
	sample->time = time ?: time_of(visit);
	ks_sample_write(origin, hit, sample, visit.depth ? NULL : visit.cpu->rules);
}

static noinline void keep_operands(const struct ks_origin *origin, const struct pt_regs *regs,
				   struct ks_call *call)
{
	u32 i;

	for (i = 0; i < origin->pipeline->kept_arguments; i++)
		if (!ks_operand(origin, regs, i, &call->arguments[i]))
			call->unread |= BIT(i);
}

static __always_inline void keep_arguments(const struct ks_origin *origin,
					   const struct pt_regs *regs, struct ks_call *call)
{
	u32 i, count = origin->pipeline->kept_arguments;

	call->unread = 0;
	if (unlikely(origin->operands))
		keep_operands(origin, regs, call);
	else
		for (i = 0; i < count; i++)
			call->arguments[i] = ks_argument(regs, i);
}

/* @call has its origin. @origin is that of the hit, which in a span may be another. */
static __always_inline void begin_call(const struct ks_origin *origin, struct pt_regs *regs,
				       struct ks_call *call, struct ks_call *caller)
{
	struct ks_pipeline *pipeline = origin->pipeline;
	struct visit visit;

	if (pipeline->kept_arguments)
		keep_arguments(origin, regs, call);
	if (pipeline->skips_entry_time)
		return;
	visit = begin_visit(pipeline);
	call->entered = time_of(visit);
	if (pipeline->calls) {
		call->timed.source = call->origin->source;
		call->timed.in_user = !call->origin->function;
		call->timed.caller = caller ? &caller->timed : NULL;
		ks_calls_enter(pipeline->calls, call->origin->totals, &call->timed, call->entered);
	}
	end_visit(pipeline, visit);
}

/* An interrupt belongs to no thread, and a thread that exits would keep its span for ever. */
static bool can_have_spans(void)
{
	return in_task() && !(current->flags & PF_EXITING) && !this_cpu_read(event_depth);
}

static noinline void open_span(const struct ks_origin *origin, struct pt_regs *regs)
{
	struct ks_spans *spans = origin->pipeline->spans;
	u32 wanted = ks_event_wanted(origin);
	struct ks_call *call, *outer;
	struct visit visit;

	if (!can_have_spans()) {
		this_cpu_add(origin->accounts->hits, wanted);
		this_cpu_add(origin->accounts->filtered, wanted);
		return;
	}
	/* So that a probe which fires meanwhile finds no half-made span. */
	visit = begin_visit(origin->pipeline);
	call = wanted ? ks_span_open(spans, &outer) : NULL;
	if (call) {
		call->origin = origin->first_of_span;
		begin_call(origin, regs, call, outer);
	} else {
		ks_span_skip(spans, origin->first_of_span);
		this_cpu_add(*origin->missed_returns, wanted);
	}
	end_visit(origin->pipeline, visit);
}

static noinline void close_span(const struct ks_origin *origin, const struct ks_hit *given)
{
	struct ks_pipeline *pipeline = origin->pipeline;
	struct ks_call *call =
		can_have_spans() ? ks_span_take(pipeline->spans, origin->first_of_span) : NULL;
	struct ksonde_return returned = given->returned ? *given->returned :
							  (struct ksonde_return){};
	struct visit visit = begin_visit(pipeline);
	u64 now = time_of(visit);
	struct ks_hit hit = *given;

	this_cpu_inc(origin->accounts->hits);
	if (!call) {
		this_cpu_inc(origin->accounts->filtered);
	} else if (pipeline->calls) {
		ks_calls_leave(pipeline->calls, call->origin->totals, &call->timed, now);
		this_cpu_inc(origin->accounts->delivered);
	} else if (admit(origin, visit.depth, true)) {
		returned.duration = max_t(s64, now - call->entered, 0);
		hit.call = call;
		hit.returned = &returned;
		act(origin, &hit, visit, now);
	}
	end_visit(pipeline, visit);
	if (call)
		ks_span_free(pipeline->spans, call);
}

static void hit_in_span(const struct ks_origin *origin, const struct ks_hit *hit)
{
	if (origin->span_role == KS_OPENS_SPAN)
		open_span(origin, hit->regs);
	else
		close_span(origin, hit);
}

void ks_event(const struct ks_origin *origin, const struct ks_hit *hit)
{
	struct ks_pipeline *pipeline = origin->pipeline;
	struct visit visit;

	if (unlikely(!READ_ONCE(pipeline->open)))
		return;
	if (unlikely(origin->span_role)) {
		hit_in_span(origin, hit);
		return;
	}
	visit = begin_visit(pipeline);
	this_cpu_inc(origin->accounts->hits);
	if (admit(origin, visit.depth, origin->only_in_target)) {
		if (pipeline->calls) {
			this_cpu_inc(origin->totals->calls);
			this_cpu_inc(origin->accounts->delivered);
		} else {
			bool is_rewound = ks_uprobe_rewind(pipeline->spaces, hit->regs);

			act(origin, hit, visit, 0);
			if (unlikely(is_rewound))
				ks_uprobe_restore();
		}
	}
	end_visit(pipeline, visit);
}

void ks_event_of_sleeper(const struct ks_origin *origin, const struct ks_hit *hit,
			 struct task_struct *task)
{
	struct ks_pipeline *pipeline = origin->pipeline;
	struct visit visit = begin_visit(pipeline);

	this_cpu_inc(origin->accounts->hits);
	if (keep_if(origin, ks_target_has_sleeper(pipeline->target, task)) &&
	    passes_filters(origin, hit)) {
		struct ksonde_sample *sample = scratch_of(pipeline, visit);

		sample->time = time_of(visit);
		ks_sample_write_sleeper(origin, hit, sample, task);
	}
	end_visit(pipeline, visit);
}

void ks_event_on_request(struct ks_pipeline *pipeline, const struct ksonde_instruction *program)
{
	static struct pt_regs no_registers;
	const struct ks_origin origin = { pipeline, .program = program, .name = "",
					  .source = KSONDE_NO_SOURCE };

	preempt_disable();
	this_cpu_write(event_depth, 1);
	barrier();
	ks_script_run(pipeline->script, &origin, &(struct ks_hit){ &no_registers }, 0);
	barrier();
	this_cpu_write(event_depth, 0);
	preempt_enable();
}

bool ks_event_wanted(const struct ks_origin *origin)
{
	if (unlikely(!READ_ONCE(origin->pipeline->open)))
		return false;
	if (admit(origin, this_cpu_read(event_depth), false))
		return true;
	this_cpu_inc(origin->accounts->hits);
	return false;
}

void ks_event_enter(const struct ks_origin *origin, struct pt_regs *regs, struct ks_call *call,
		    struct ks_call *caller)
{
	call->origin = origin;
	/* Only the return of such a call counts, so those inside it get its caller for theirs. */
	if (unlikely(origin->pipeline->spans) && origin->pipeline->calls) {
		if (caller && caller->origin->span_role)
			caller = caller->timed.caller ?
					 container_of(caller->timed.caller, struct ks_call, timed) :
					 NULL;
		call->timed.caller = caller ? &caller->timed : NULL;
	}
	if (likely(!origin->span_role))
		begin_call(origin, regs, call, caller);
}

static noinline void return_in_span(const struct ks_origin *origin, struct pt_regs *regs,
				    unsigned long user_function)
{
	const struct ksonde_return returned = { 0, regs_return_value(regs), user_function };

	hit_in_span(origin, &(struct ks_hit){ regs, 1, .returned = &returned });
}

static __always_inline void act_on_return(const struct ks_call *call, struct pt_regs *regs,
					  unsigned long user_function, struct visit visit)
{
	u64 now = call->origin->pipeline->skips_entry_time ? 0 : time_of(visit);
	struct ksonde_return returned = {
		.duration = max_t(s64, now - call->entered, 0),
		.value = regs_return_value(regs),
		.user_function = user_function,
	};
	struct ks_hit hit = { regs, 1, .call = call, .returned = &returned };

	act(call->origin, &hit, visit, now);
}

void ks_event_leave(struct ks_call *call, struct pt_regs *regs, unsigned long user_function)
{
	const struct ks_origin *origin = call->origin;
	struct ks_pipeline *pipeline = origin->pipeline;
	struct visit visit;

	if (unlikely(!READ_ONCE(pipeline->open)))
		return;
	if (unlikely(origin->span_role)) {
		return_in_span(origin, regs, user_function);
		return;
	}
	visit = begin_visit(pipeline);
	this_cpu_inc(origin->accounts->hits);
	/* A timed call needs neither scratch nor RCU, and counts wherever it ends. */
	if (pipeline->calls) {
		ks_calls_leave(pipeline->calls, origin->totals, &call->timed, time_of(visit));
		this_cpu_inc(origin->accounts->delivered);
	} else if (admit(origin, visit.depth, true)) {
		act_on_return(call, regs, user_function, visit);
	}
	end_visit(pipeline, visit);
}

void ks_event_abandon(struct ks_call *call, bool was_unwound)
{
	const struct ks_calls *calls = call->origin->pipeline->calls;

	if (!calls || call->origin->span_role)
		return;
	ks_calls_abandon(calls, &call->timed);
	if (was_unwound)
		this_cpu_inc(call->origin->totals->unwound);
}

void ks_event_discount(struct ks_call *call, u64 ns)
{
	call->entered += ns;
	if (call->origin->pipeline->calls)
		call->timed.meters[0].entered += ns;
}
