// SPDX-License-Identifier: GPL-2.0-only
/* Rules for Go functions, from the stack depths that the runtime's own tracebacks use. */
#include <sys/param.h>

#include "base/text.h"
#include "unwind/rules.h"

#define MAX_DEPTH (1 << 30)
/* Once a frame has its size, this much code may set up the frame pointer, or follow its restore. */
#define PROLOGUE_REST 12
#define EPILOGUE_REST 4
/* On arm64: what a faked call pushes, and the register through which asyncPreempt returns. */
#define ARM64_FAKED_PUSH 16
#define ARM64_RESUME_REGISTER 27

static bool is_runtime(const struct go_function *function, const char *name)
{
	return starts_with(function->name, "runtime.") &&
	       !strcmp(function->name + strlen("runtime."), name);
}

/*
 * Goroutines and threads start in these. So does the scheduler: the last three set their
 * goroutine aside, never return, and go on to another one.
 */
static bool is_root(const struct go_function *function)
{
	static const char *const roots[] = { "goexit", "mstart",      "rt0_go",	    "clone",
					     "mcall",  "goschedImpl", "preemptPark" };

	if (starts_with(function->name, "_rt0_"))
		return !strstr(function->name, "_lib");
	if (!starts_with(function->name, "runtime."))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		if (is_runtime(function, roots[i]))
			return true;
	}
	/* Go's tracebacks stop at a signal handler, but the kernel's frame leads on. */
	return function->is_top_frame && !is_runtime(function, "sigtramp");
}

/* These work for a caller on another stack, which may move meanwhile: no frame pointer holds. */
static bool leaves_its_caller(const struct go_function *function)
{
	return is_runtime(function, "systemstack") || is_runtime(function, "morestack") ||
	       is_runtime(function, "switchToCrashStack0");
}

/* cgocallback calls these from the goroutine's stack, with its frame pointer still in the system's. */
static bool is_called_back(const struct go_function *function)
{
	return is_runtime(function, "cgocallbackg") || is_runtime(function, "needm") ||
	       is_runtime(function, "needAndBindM") || is_runtime(function, "dropm");
}

/* C calls it, so it keeps C's registers, in a frame that its depths do not tell of. */
static bool is_called_from_c(const struct go_function *function)
{
	return !strcmp(function->name, "crosscall2");
}

/* A signal handler fakes the calls of these. */
static bool is_injected(const struct go_function *function)
{
	return is_runtime(function, "asyncPreempt") || is_runtime(function, "sigpanic") ||
	       is_runtime(function, "sigpanic0");
}

/* Below 0 if the function pops what was pushed for it. */
static int32_t least_depth(uint16_t machine, const struct go_function *function)
{
	return machine == KSONDE_MACHINE_ARM64 && is_injected(function) ? -ARM64_FAKED_PUSH : 0;
}

/* Go preserves no register across a call, and only a frame changes the frame pointer. */
static struct ksonde_rule rule_at_depth(uint16_t machine, const struct go_function *function,
					int32_t depth)
{
	bool injected = is_injected(function);
	struct ksonde_rule rule = {
		.kind = injected ? KSONDE_RULE_INJECTED : KSONDE_RULE_STACK,
		.base = machine_registers(machine).sp,
		.cfa_offset = depth + 8,
		.ra_offset = -8,
		.fp_offset = depth > 0 ? KSONDE_SAVED_UNKNOWN : KSONDE_SAVED_UNCHANGED,
		.aux_offset = KSONDE_SAVED_UNKNOWN,
	};

	if (machine == KSONDE_MACHINE_X86_64)
		return rule;
	rule.cfa_offset = depth - least_depth(machine, function);
	if (depth > 0) {
		/* The link register is at the bottom of the frame. */
		rule.ra_offset = -rule.cfa_offset;
	} else {
		rule.kind = injected ? KSONDE_RULE_INJECTED_LINK : KSONDE_RULE_LINK;
		rule.ra_offset = depth ? ARM64_RESUME_REGISTER : ARM64_LR;
	}
	return rule;
}

static struct ksonde_rule rule_by_frame_pointer(uint16_t machine, struct ksonde_rule rule)
{
	rule.kind = KSONDE_RULE_SWITCH;
	rule.base = machine_registers(machine).fp;
	rule.cfa_offset = machine == KSONDE_MACHINE_X86_64 ? 16 : rule.cfa_offset + 8;
	return rule;
}

static int32_t frame_size(const struct go_table *table, struct go_function function)
{
	struct go_depth depth = {};
	int32_t size = 0;

	while (go_next_depth(table, &function, &depth))
		size = MAX(size, depth.bytes);
	return size;
}

/* @switch_depth is the size of the frame if the function goes on to change stacks, or -1. */
static void follow_depths(const struct piece *piece, const struct go_table *table,
			  struct go_function function, int32_t switch_depth, struct spans *spans)
{
	int32_t usual_depth = is_called_back(&function) ? frame_size(table, function) : -1;
	uint64_t prologue = PROLOGUE_REST;
	struct go_depth depth = {};

	while (go_next_depth(table, &function, &depth)) {
		uint64_t start = piece->start + (depth.start - function.start);
		uint64_t end = piece->start + (depth.end - function.start);
		struct ksonde_rule rule;

		if (depth.bytes < least_depth(piece->machine, &function) || depth.bytes > MAX_DEPTH)
			continue;
		rule = rule_at_depth(piece->machine, &function, depth.bytes);
		spans_put(spans, start, end, rule);
		if (switch_depth >= 0 && depth.bytes == switch_depth) {
			spans_put(spans, start + prologue, end - EPILOGUE_REST,
				  rule_by_frame_pointer(piece->machine, rule));
			prologue = 0;
		} else if (depth.bytes == usual_depth) {
			rule.fp_offset = piece->machine == KSONDE_MACHINE_X86_64 ?
						 -16 :
						 -rule.cfa_offset - 8;
			spans_put(spans, start + prologue, end, rule);
			prologue = 0;
		}
	}
}

bool go_rules_need_code(const struct go_function *function)
{
	return is_runtime(function, "clone") || is_runtime(function, "systemstack") ||
	       is_runtime(function, "morestack") || is_runtime(function, "asmcgocall") ||
	       is_called_from_c(function);
}

/* Where it is not known how to get to the goroutine, these functions stay a dead end. */
static void follow_to_goroutine(const struct piece *piece, const struct go_table *table,
				struct go_function function, uint32_t goroutine_offset,
				struct spans *spans)
{
	struct span away;

	if (is_runtime(&function, "morestack") ?
		    go_switch_in_morestack(piece, goroutine_offset, &away) :
		    go_switch_in_systemstack(piece, &away)) {
		follow_depths(piece, table, function, -1, spans);
		spans_put(spans, away.start, away.end, away.rule);
	}
}

void rules_from_go(const struct piece *piece, const struct go_table *table,
		   struct go_function function, uint32_t goroutine_offset, struct spans *spans)
{
	int32_t switch_depth = function.writes_sp ? frame_size(table, function) : -1;

	if (starts_with(function.name, "runtime.sigreturn")) {
		rules_for_trampoline(piece, spans);
		return;
	}
	if (piece->code && is_called_from_c(&function)) {
		struct piece in_go = *piece;

		in_go.is_go = true;
		rules_from_flow(&in_go, spans);
		return;
	}
	if (piece->code && is_runtime(&function, "asmcgocall") && function.writes_sp) {
		follow_depths(piece, table, function, -1, spans);
		go_switch_in_cgo_call(piece, rule_at_depth(piece->machine, &function, switch_depth),
				      spans);
		return;
	}
	/* Only the runtime's own assembly is known to keep its frame pointer as it moves sp. */
	if (function.writes_sp && !starts_with(function.name, "runtime.") &&
	    !starts_with(function.name, "time.") && strcmp(function.name, "gogo") != 0)
		return;
	if (is_root(&function))
		spans_put(spans, piece->start, piece->start + piece->size,
			  rule_of_kind(KSONDE_RULE_ROOT));
	/* A function that changes stacks without a frame leaves no way back either. */
	else if (leaves_its_caller(&function) || !switch_depth)
		spans_put(spans, piece->start, piece->start + piece->size,
			  rule_of_kind(KSONDE_RULE_OTHER_STACK));
	else
		follow_depths(piece, table, function, switch_depth, spans);
	if (piece->code && leaves_its_caller(&function))
		follow_to_goroutine(piece, table, function, goroutine_offset, spans);
	else if (piece->code && !frame_size(table, function))
		rules_for_clone(piece, spans);
}
