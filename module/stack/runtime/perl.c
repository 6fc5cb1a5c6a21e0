// SPDX-License-Identifier: GPL-2.0-only
/* Perl 5, built with threads. */
#include "stack/runtime/places.h"

#define CONTEXT_TYPE_MASK 15
#define CONTEXT_SUB 9
#define CONTEXT_EVAL 11
#define CONTEXT_FAKE_SUB 0x80

/* A value is its body, a count, flags and a word of its own. */
#define VALUE_FLAGS 12
#define VALUE_WORD 16
#define STASH_HAS_EXTRA (1 << 25)

/* A key is its hash, its length, its bytes, a NUL and flags. */
#define KEY_BYTES 8
#define KEY_IS_UTF_8 1

static void add_key(struct ks_walk *walk, enum ksonde_text_role role, u64 key)
{
	u32 faults = walk->faults, length = ks_read(walk, key) >> 32;
	bool is_utf_8 = ks_read_part(walk, key + KEY_BYTES + length + 1) & KEY_IS_UTF_8;

	walk->lacks_text |= walk->faults != faults;
	ks_place_add(walk, role, is_utf_8 ? KSONDE_BYTES : KSONDE_LATIN_1, key + KEY_BYTES, length);
}

static void add_package(struct ks_walk *walk, u64 stash)
{
	const struct ksonde_perl *perl = &walk->runtime->perl;
	u64 body, extra, name;

	if (!stash || !(ks_read_part(walk, stash + VALUE_FLAGS) & STASH_HAS_EXTRA))
		return;
	body = ks_read(walk, stash);
	extra = body + perl->stash_extra;
	if (!perl->stash_extra)
		extra = ks_read(walk, stash + VALUE_WORD) +
			(ks_read(walk, body + perl->stash_max) + 1) * sizeof(u64);
	name = ks_read(walk, extra + perl->extra_name);
	/* A package that has aliases has an array of names. */
	if ((u32)ks_read_part(walk, extra + perl->extra_name_count))
		name = ks_read(walk, name);
	if (name)
		add_key(walk, KSONDE_TEXT_SCOPE, name);
}

static void add_names(struct ks_walk *walk, u64 sub)
{
	const struct ksonde_perl *perl = &walk->runtime->perl;
	u64 body = ks_read(walk, sub), name = ks_read(walk, body + perl->sub_glob), stash;

	if (ks_read_part(walk, body + perl->sub_flags) & perl->named_flag) {
		stash = ks_read(walk, body + perl->sub_stash);
	} else {
		body = ks_read(walk, name);
		stash = ks_read(walk, body + perl->glob_stash);
		name = ks_read(walk, body + perl->glob_name);
	}
	add_package(walk, stash);
	add_key(walk, KSONDE_TEXT_NAME, name);
}

/* Without @sub, it is the top level of a file. */
static void add_frame(struct ks_walk *walk, u64 sub, u64 statement)
{
	const struct ksonde_perl *perl = &walk->runtime->perl;

	ks_place_begin(walk);
	if (sub)
		add_names(walk, sub);
	ks_place_add_string(walk, KSONDE_TEXT_FILE,
			    ks_read(walk, statement + perl->statement_file));
	ks_add_frame(walk,
		     ks_place_end(walk, ks_read_part(walk, statement + perl->statement_line)));
}

/* Returns the statement that runs in the context below. */
static u64 add_context(struct ks_walk *walk, u64 context, u64 statement, bool is_top)
{
	const struct ksonde_perl *perl = &walk->runtime->perl;
	u8 flags = ks_read(walk, context), type = flags & CONTEXT_TYPE_MASK;
	u64 caller, sub;

	if (type == CONTEXT_SUB ? flags & CONTEXT_FAKE_SUB :
				  type != CONTEXT_EVAL || flags & perl->block_flags)
		return statement;
	caller = ks_read(walk, context + perl->context_statement);
	/* Until its first statement runs, a context may still hold the sub that last used it. */
	if (is_top && caller == statement)
		return statement;
	sub = type == CONTEXT_SUB ? ks_read(walk, context + perl->context_sub) : 0;
	/* A context lets go of its sub before it is popped. */
	if (sub || type == CONTEXT_EVAL)
		add_frame(walk, sub, statement);
	if (!ks_read(walk, context + perl->context_return))
		ks_end_run(walk, 0);
	return caller;
}

static enum ksonde_stack_end list(struct ks_walk *walk)
{
	const struct ksonde_perl *perl = &walk->runtime->perl;
	u64 interpreter = ks_read(walk, ks_find_root(walk));
	u32 faults = walk->faults;
	u64 statement = ks_read(walk, interpreter + perl->interpreter_statement);
	u64 stack = ks_read(walk, interpreter + perl->interpreter_stack);
	bool is_top = true;

	if (!interpreter || !stack)
		return interpreter && walk->faults != faults ? KSONDE_END_RUNTIME :
							       KSONDE_END_COMPLETE;
	for (; stack; stack = ks_read(walk, stack + perl->stack_previous)) {
		u64 contexts = ks_read(walk, stack + perl->stack_contexts);
		s32 index = ks_read_part(walk, stack + perl->stack_top);

		for (; index >= 0 && !ks_walk_is_spent(walk, 0); index--) {
			statement = add_context(walk, contexts + (u64)index * perl->context_size,
						statement, is_top);
			is_top = false;
		}
		if (!contexts || index >= 0)
			return KSONDE_END_RUNTIME;
	}
	/* Before the program is read and after it has ended, no statement has a line. */
	if ((u32)ks_read_part(walk, statement + perl->statement_line)) {
		add_frame(walk, 0, statement);
		ks_end_run(walk, 0);
	}
	return KSONDE_END_COMPLETE;
}

const struct ks_runtime_type ks_perl = { list };
