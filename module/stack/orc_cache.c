// SPDX-License-Identifier: GPL-2.0-only
/* Fills the cache of the kernel's rules, and clears it of code that goes away. */
#include "compat/symbols.h"
#include "stack/retpoline_x86.h"
#include "stack/unwinder_x86.h"

union ks_orc_rule ks_orc_cache[BIT(KS_ORC_CACHE_BITS)] __read_mostly;

/* Trampolines and init code have rules too, but go away without a word. */
static struct module *live_module_with(unsigned long ip)
{
	struct module *module;

	ks_for_each_module(module)
		if (within_module_core(ip, module))
			return READ_ONCE(module->state) == MODULE_STATE_LIVE ? module : NULL;
	return NULL;
}

static void remember(const struct ks_orc_place *from, struct unwind_state *to)
{
	union ks_orc_rule *slot = ks_orc_slot(from->ip, from->is_interrupted);
	struct module *module;

	/* It may be a retpoline's target the next time. */
	if (!from->is_interrupted && ks_orc_starts_a_function(from->ip))
		return;
	if (from->ip >= __START_KERNEL_map && from->ip < MODULES_VADDR) {
		WRITE_ONCE(slot->word, ks_orc_learn(from, to).word);
		return;
	}
	rcu_read_lock();
	module = live_module_with(from->ip);
	if (module) {
		/* Pairs with on_module(): either that sees the rule, or this sees the module going. */
		smp_store_mb(slot->word, ks_orc_learn(from, to).word);
		if (READ_ONCE(module->state) != MODULE_STATE_LIVE)
			WRITE_ONCE(slot->word, 0);
	}
	rcu_read_unlock();
}

/* Goes on as if the target had been reached. It is a frame only if it was jumped into. */
static noinline void pass_retpoline_target(struct unwind_state *state, const struct pt_regs *regs)
{
	struct unwind_state caller;

	if (unwind_done(state) || state->regs || !unwind_get_return_address(state) ||
	    !ks_is_in_a_register(regs, state->ip))
		return;
	if (ks_follows_a_call(state->ip) && !ks_orc_starts_a_function(state->ip))
		return;
	/* It is looked up as a return address is, less one. */
	state->ip++;
	caller = *state;
	if (unwind_next_frame(&caller) && caller.sp == state->sp + sizeof(long))
		*state = caller;
}

/* ORC has no rule for most of a retpoline. That of any function's first instruction fits. */
#define ANY_FUNCTION ((unsigned long)ks_orc_cache_exit)

void ks_unwinder_ask_kernel(struct ks_unwinder *unwinder)
{
	struct unwind_state *state = &unwinder->state;
	const struct ks_orc_place from = ks_orc_place_of(state);
	const struct pt_regs *regs = from.is_interrupted && state->full_regs ? state->regs : NULL;
	unsigned long *slot = regs ? ks_retpoline_caller(regs) : NULL;

	if (slot) {
		state->ip = ANY_FUNCTION;
		state->sp = (unsigned long)slot;
	}
	unwind_next_frame(state);
	/* Another task may wake, and then a tracer's trampoline can pass for a frame. */
	if (!unwinder->rule.kind && !unwind_error(state) && state->task == current)
		remember(&from, state);
	/* A target never gets the rule of a return address, so the step to one is never replayed. */
	if (regs)
		pass_retpoline_target(state, regs);
	ks_unwinder_find_rule(unwinder);
}

static noinline void start_in_retpoline(struct unwind_state *state, unsigned long bp,
					unsigned long *slot)
{
	struct pt_regs regs = {
		.cs = __KERNEL_CS, .ip = ANY_FUNCTION, .sp = (unsigned long)slot, .bp = bp
	};

	unwind_start(state, current, &regs, NULL);
	/* A step that fails leaves them there. */
	state->regs = NULL;
}

void ks_unwinder_kernel_start(struct ks_unwinder *unwinder, struct pt_regs *regs)
{
	unsigned long *slot = ks_retpoline_caller(regs);

	if (slot)
		start_in_retpoline(&unwinder->state, regs->bp, slot);
	else
		unwind_start(&unwinder->state, current, regs, NULL);
	pass_retpoline_target(&unwinder->state, regs);
	ks_unwinder_find_rule(unwinder);
}

static int on_module(struct notifier_block *notifier, unsigned long state, void *module)
{
	union ks_orc_rule *slot, rule;

	if (state != MODULE_STATE_GOING)
		return NOTIFY_DONE;
	/* Pairs with remember(). */
	smp_mb();
	for (slot = ks_orc_cache; slot < ks_orc_cache + ARRAY_SIZE(ks_orc_cache); slot++) {
		rule.word = READ_ONCE(slot->word);
		if (within_module_core((long)rule.address, module))
			WRITE_ONCE(slot->word, 0);
	}
	return NOTIFY_DONE;
}

static struct notifier_block module_watch = { .notifier_call = on_module };

int ks_orc_cache_init(void)
{
	return register_module_notifier(&module_watch);
}

void ks_orc_cache_exit(void)
{
	unregister_module_notifier(&module_watch);
}
