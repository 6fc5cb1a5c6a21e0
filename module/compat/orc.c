// SPDX-License-Identifier: GPL-2.0-only
/*
 * One real step does not show which register a rule goes by, or where it finds the frame pointer.
 * So the unwinder takes the step again on a ruler: a made-up stack whose words hold their numbers.
 */
#include "compat/orc.h"

#define RULER_WORDS 32

static const unsigned long ruler[RULER_WORDS] = {
	1,  2,	3,  4,	5,  6,	7,  8,	9,  10, 11, 12, 13, 14, 15, 16,
	17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32,
};

static_assert(sizeof(ruler) >= sizeof(struct pt_regs) && RULER_WORDS > KS_ORC_SAVED_WORDS);

static bool step_on_ruler(struct unwind_state *trial, const struct ks_orc_place *from,
			  unsigned long sp, unsigned long bp)
{
	*trial = (struct unwind_state){
		.stack_info = { STACK_TYPE_TASK, (void *)ruler, (void *)(ruler + RULER_WORDS) },
		.task = current,
		.error = true, /* or a step that fails would be logged */
		.signal = from->is_interrupted,
		.sp = sp,
		.bp = bp,
		.ip = from->ip,
	};
	return unwind_next_frame(trial);
}

static bool is_plain_return(const struct ks_orc_place *from, long offset, union ks_orc_rule *rule)
{
	unsigned long caller_sp = (unsigned long)(ruler + KS_ORC_SAVED_WORDS);
	unsigned long sp = rule->kind == KS_ORC_BY_SP ? caller_sp - offset : 0;
	unsigned long bp = rule->kind == KS_ORC_BY_BP ? caller_sp - offset : 0;
	struct unwind_state trial;

	rule->offset = offset;
	if (rule->offset != offset || !step_on_ruler(&trial, from, sp, bp) || trial.regs ||
	    trial.signal || trial.sp != caller_sp || trial.ip != KS_ORC_SAVED_WORDS)
		return false;
	rule->bp_word = trial.bp == bp ? 0 : KS_ORC_SAVED_WORDS + 1 - trial.bp;
	return trial.bp == bp || trial.bp - 1 < KS_ORC_SAVED_WORDS;
}

static bool is_entry(const struct ks_orc_place *from, long offset, union ks_orc_rule *rule)
{
	struct unwind_state trial;

	rule->offset = offset;
	return rule->offset == offset &&
	       step_on_ruler(&trial, from, (unsigned long)ruler - offset, 0) &&
	       trial.regs == (void *)ruler && trial.full_regs;
}

union ks_orc_rule ks_orc_learn(const struct ks_orc_place *from, struct unwind_state *to)
{
	union ks_orc_rule rule = { .address = from->ip, .kind = KS_ORC_ROOT };

	if (unwind_done(to))
		return rule;
	if (to->regs) {
		rule.kind = KS_ORC_ENTRY;
		if (is_entry(from, (unsigned long)to->regs - from->sp, &rule))
			return rule;
	} else {
		for (rule.kind = KS_ORC_BY_SP; rule.kind <= KS_ORC_BY_BP; rule.kind++)
			if (is_plain_return(from,
					    to->sp - (rule.kind == KS_ORC_BY_SP ? from->sp :
										  from->bp),
					    &rule))
				return rule;
	}
	rule.kind = KS_ORC_OTHER;
	return rule;
}

static bool has_no_frame(unsigned long ip)
{
	const struct ks_orc_place place = { .ip = ip, .is_interrupted = true };
	union ks_orc_rule rule = { .kind = KS_ORC_BY_SP };

	return is_plain_return(&place, sizeof(long), &rule);
}

bool ks_orc_starts_a_function(unsigned long ip)
{
	return has_no_frame(ip) && !has_no_frame(ip - 1);
}
