// SPDX-License-Identifier: GPL-2.0-only
/*
 * The walk reads single words with user memory open throughout. That touches only
 * the cache lines that hold return addresses, however large the frames are.
 */
#include "stack/user.h"

#include <ksonde/unwind_step.h>
#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/nospec.h>

#include "compat/kernel.h"
#include "stack/uprobes.h"

/* In the low bits of a tag, so that one comparison tells that a loop of its own can go on. */
enum rule_class {
	RULE_PLAIN, /* KSONDE_RULE_STACK: nearly all frames without a frame pointer */
	RULE_FRAMED,
	RULE_GUESSED, /* KSONDE_RULE_FRAME_POINTER */
	RULE_ROOT,
	RULE_OTHER,
	RULE_CLASSES = 8
};

struct ksonde_thread {
	const struct pt_regs *regs;
	unsigned long limit;
};

static __always_inline bool ksonde_thread_read(const struct ksonde_thread *thread, u64 address,
					       u64 *value)
{
	/* Anything but a user address becomes 0, also under speculation. */
	address &= array_index_mask_nospec(address, thread->limit);
	unsafe_get_user(*value, (const u64 __user *)address, unreadable);
	return true;
unreadable:
	return false;
}

static __always_inline u64 ksonde_thread_register(const struct ksonde_thread *thread,
						  unsigned int number)
{
	return ks_user_register(thread->regs, number);
}

/* Not a constant to the compiler: x86's mask would take it as an operand that does not fit. */
static __always_inline unsigned long user_word_limit(void)
{
	unsigned long limit = TASK_SIZE_MAX - sizeof(u64) + 1;

	OPTIMIZER_HIDE_VAR(limit);
	return limit;
}

/* What the slow path needs, kept out of the loop's registers. */
struct search {
	const struct ks_user_walk *walk;
	const struct ks_mappings *mappings;
	struct ks_space *space;
	u64 pc;
	u64 sp;
	const struct ksonde_rule *rule;
	bool first;
	bool guessed; /* the frame was found by frame pointer */
};

static int end_outside_code(const struct search *search)
{
	int end = search->first ? KSONDE_END_NO_SPACE :
				  ksonde_end_outside_code(search->pc, search->guessed);

	/* mremap() grows code in place without a word. */
	if (end == KSONDE_END_NO_SPACE || end == KSONDE_END_BAD_FRAME)
		ks_space_request_rescan(search->walk->spaces, search->space);
	return end;
}

static __always_inline s32 plain_ra_offset(const struct ksonde_rule *rule)
{
	return IS_ENABLED(CONFIG_X86_64) ? -(s32)sizeof(u64) : rule->ra_offset;
}

/* A plain rule is known to move up the stack, so this checks less than ksonde_pop(). */
static __always_inline int pop_plain(struct ksonde_cursor *cursor,
				     const struct ksonde_thread *thread,
				     const struct ksonde_rule *rule)
{
	u64 cfa = cursor->sp + (u32)rule->cfa_offset, return_address;

	if (!ksonde_thread_read(thread, cfa + plain_ra_offset(rule), &return_address))
		return KSONDE_END_UNREADABLE;
	return ksonde_return_to(cursor, KS_MACHINE, cfa, return_address);
}

static __always_inline enum rule_class class_of(const struct ksonde_rule *rule)
{
	if (rule->kind == KSONDE_RULE_STACK)
		return rule->cfa_offset > 0 && rule->ra_offset == plain_ra_offset(rule) ?
			       RULE_PLAIN :
			       RULE_OTHER;
	if (ksonde_rule_is_framed(rule, KS_MACHINE))
		return RULE_FRAMED;
	if (rule->kind == KSONDE_RULE_ROOT)
		return RULE_ROOT;
	return rule->kind == KSONDE_RULE_FRAME_POINTER ? RULE_GUESSED : RULE_OTHER;
}

/* Finds the rule for search->pc, or for the address that it stands for; or ends the stack. */
static noinline int find_rule(struct search *search)
{
	static const struct ksonde_rule by_frame_pointer = { .kind = KSONDE_RULE_FRAME_POINTER };
	const struct ks_range *range = ks_mappings_find(search->mappings, search->pc);
	const struct ksonde_rule *rule = &by_frame_pointer;

	/* The trampoline is the first byte of its page, and any code may end just before it. */
	if (unlikely(PAGE_ALIGNED(search->pc + 1))) {
		const struct ks_range *next = ks_mappings_find(search->mappings, search->pc + 1);

		if (next && next->file->id == KSONDE_FILE_UPROBES) {
			/* A rule cached for this leaf would be taken for the trampoline's. */
			if (search->first)
				return KSONDE_END_NO_INFO;
			search->pc =
				(ks_uretprobe_return_address(search->sp) & ks_user_code_mask()) - 1;
			range = ks_mappings_find(search->mappings, search->pc);
			if (!range)
				return KSONDE_END_BAD_FRAME;
		}
	}
	if (unlikely(range && range->file->id == KSONDE_FILE_UPROBES) && search->first) {
		ks_uprobe_true_place(&search->pc, &search->sp);
		range = ks_mappings_find(search->mappings, search->pc);
		if (!range || range->file->id == KSONDE_FILE_UPROBES)
			return KSONDE_END_NO_INFO;
	}
	if (!range)
		return end_outside_code(search);

	if (search->walk->method == KSONDE_UNWIND_TABLES) {
		/* Pairs with ks_files_bind(). */
		if (!smp_load_acquire(&range->file->bound))
			return KSONDE_END_TABLE_LATE;
		if (range->file->table)
			rule = ks_table_find(range->file->table, search->pc - range->bias);
	}
	search->rule = rule;
	return KSONDE_STEPPED;
}

/* The reads check each address, so the range given here is a formality. */
#define open_user_memory() user_read_access_begin((const void __user *)PAGE_SIZE, 0)

struct rule_cache {
	struct ks_cached_rule *entries;
	u64 tag; /* of these mappings' plain rules */
	bool has_one_entry;
};

/* The tag spreads processes that have their code at the same address. */
static __always_inline struct ks_cached_rule *entry_for(const struct rule_cache *cache, u64 pc)
{
	if (cache->has_one_entry)
		return cache->entries;
	return &cache->entries[hash_32(pc + cache->tag, KS_RULE_CACHE_BITS)];
}

static __always_inline bool holds(const struct rule_cache *cache,
				  const struct ks_cached_rule *entry, u64 pc, enum rule_class class)
{
	return entry->pc == pc && entry->tag == cache->tag + class;
}

/* Where a displaced rule goes, so that two frames of one hot stack do not evict each other. */
static __always_inline struct ks_cached_rule *neighbour_of(const struct rule_cache *cache,
							   struct ks_cached_rule *entry)
{
	return &cache->entries[(entry - cache->entries) ^ 1];
}

static __always_inline bool takes_from_neighbour(const struct rule_cache *cache,
						 struct ks_cached_rule *entry, u64 pc)
{
	struct ks_cached_rule *neighbour = neighbour_of(cache, entry);

	if (cache->has_one_entry || neighbour->pc != pc ||
	    neighbour->tag - cache->tag >= RULE_CLASSES)
		return false;
	swap(*entry, *neighbour);
	return true;
}

/*
 * Few frames need to know where registers were saved, so a run of plain ones does not keep
 * track. This makes up for that, from the run's end back, while its rules are still cached.
 */
static __always_inline void note_skipped_saves(struct ksonde_cursor *cursor,
					       const struct rule_cache *cache, const u64 *run,
					       const u64 *frame)
{
	bool lacks_fp = true, lacks_aux = true;
	u64 cfa = cursor->sp;

	do {
		const struct ksonde_rule *rule = &entry_for(cache, *--frame)->rule;

		if (lacks_fp && rule->fp_offset) {
			cursor->fp_place = cfa + rule->fp_offset;
			lacks_fp = false;
		}
		if (lacks_aux && rule->aux_offset) {
			cursor->aux_place = cfa + rule->aux_offset;
			lacks_aux = false;
		}
		cfa -= rule->cfa_offset;
	} while ((lacks_fp || lacks_aux) && frame != run);
}

/* Returns the end of the frames that it wrote from @frame on. */
static __always_inline u64 *walk_frames(const struct ks_user_walk *walk, struct search *search,
					struct ksonde_sample *sample, u64 *frame,
					struct ks_cached_rule *entries, const bool has_one_entry)
{
	const struct rule_cache cache = { entries, search->mappings->serial * RULE_CLASSES,
					  has_one_entry };
	const struct ksonde_thread thread = { walk->regs, user_word_limit() };
	struct ksonde_cursor cursor = ksonde_cursor_at(instruction_pointer(walk->regs),
						       user_stack_pointer(walk->regs),
						       ks_user_code_mask());
	u64 *const first = frame, *const limit = frame + walk->most, *guess = NULL;
	struct ks_cached_rule *entry = entry_for(&cache, cursor.pc);
	int end = KSONDE_END_UNREADABLE;

	if (!open_user_memory())
		goto closed;
	for (;;) {
		if (holds(&cache, entry, cursor.pc, RULE_PLAIN) &&
		    ksonde_knows_sp(&cursor, KS_MACHINE)) {
			const u64 *run = frame;

			do {
				*frame++ = cursor.pc;
				end = pop_plain(&cursor, &thread, &entry->rule);
				if (unlikely(end || frame == limit))
					goto done;
				entry = entry_for(&cache, cursor.pc);
			} while (likely(holds(&cache, entry, cursor.pc, RULE_PLAIN)));
			if (holds(&cache, entry, cursor.pc, RULE_ROOT)) {
				*frame++ = cursor.pc;
				end = KSONDE_END_COMPLETE;
				break;
			}
			note_skipped_saves(&cursor, &cache, run, frame);
		}
		if (holds(&cache, entry, cursor.pc, RULE_FRAMED)) {
			*frame++ = cursor.pc;
			end = ksonde_step_framed(&cursor, &entry->rule, &thread, KS_MACHINE);
		} else if (holds(&cache, entry, cursor.pc, RULE_GUESSED)) {
			*frame++ = cursor.pc;
			end = ksonde_step_frame_pointer(&cursor, &thread, KS_MACHINE);
			if (!end)
				guess = frame;
		} else if (entry->pc == cursor.pc && entry->tag - cache.tag < RULE_CLASSES) {
			bool guesses = ksonde_step_guesses(&cursor, &entry->rule);

			*frame++ = ksonde_frame_address(&cursor, &entry->rule);
			end = ksonde_step(&cursor, &entry->rule, &thread, KS_MACHINE);
			if (!end && guesses)
				guess = frame;
		} else if (takes_from_neighbour(&cache, entry, cursor.pc)) {
			continue;
		} else {
			user_read_access_end();
			search->pc = cursor.pc;
			search->sp = cursor.sp;
			search->first = frame == first;
			search->guessed = guess && frame == guess;
			end = find_rule(search);
			cursor.pc = search->pc;
			cursor.sp = search->sp;
			if (end) {
				if (search->first || end == KSONDE_END_TABLE_LATE)
					*frame++ = cursor.pc;
				goto closed;
			}
			entry = entry_for(&cache, cursor.pc);
			if (!has_one_entry && entry->tag - cache.tag < RULE_CLASSES)
				*neighbour_of(&cache, entry) = *entry;
			*entry = (struct ks_cached_rule){ cursor.pc,
							  cache.tag + class_of(search->rule),
							  *search->rule };
			end = KSONDE_END_UNREADABLE;
			if (!open_user_memory())
				goto closed;
			continue;
		}
		if (end || frame == limit)
			break;
		entry = entry_for(&cache, cursor.pc);
	}
done:
	user_read_access_end();
closed:
	sample->user_end = end ?: KSONDE_END_DEPTH;
	if (guess)
		sample->header.flags |= KSONDE_SAMPLE_GUESSED;
	return frame;
}

static noinline u64 *walk_uncached(const struct ks_user_walk *walk, struct search *search,
				   struct ksonde_sample *sample, u64 *frame)
{
	struct ks_cached_rule only = {};

	return walk_frames(walk, search, sample, frame, &only, true);
}

static noinline u64 *walk_32_bit(const struct ks_user_walk *walk,
				 const struct ks_mappings *mappings, struct ksonde_sample *sample,
				 u64 *frame)
{
	u64 fp = ks_user_frame_pointer_32(walk->regs), below = 0;
	u64 *const limit = frame + walk->most;
	struct {
		u32 fp;
		u32 return_address;
	} saved;

	*frame++ = instruction_pointer(walk->regs);
	while (frame != limit && fp > below &&
	       !copy_from_user_nofault(&saved, (const void __user *)fp, sizeof(saved)) &&
	       ks_mappings_find(mappings, saved.return_address - 1)) {
		*frame++ = saved.return_address - 1;
		below = fp;
		fp = saved.fp;
	}
	sample->user_end = frame == limit ? KSONDE_END_DEPTH : KSONDE_END_32_BIT;
	sample->header.flags |= KSONDE_SAMPLE_GUESSED;
	return frame;
}

static u64 *only_the_leaf(const struct ks_user_walk *walk, struct ksonde_sample *sample, u64 *frame,
			  enum ksonde_stack_end end)
{
	sample->user_end = end;
	*frame = instruction_pointer(walk->regs);
	return frame + 1;
}

void ks_user_stack(const struct ks_user_walk *walk, struct ksonde_sample *sample)
{
	u64 *first = sample->frames + sample->kernel_frames, *last;
	struct search search ks_unzeroed;

	search.walk = walk;
	search.space = ks_space_find(walk->spaces, current->mm);
	if (unlikely(!user_mode(walk->regs))) {
		sample->user_frames = 0;
		sample->user_end = ks_regs_are_mixed(walk->regs) ? KSONDE_END_MIXED_REGISTERS :
								   KSONDE_END_ENTRY_CODE;
		return;
	}
	search.mappings = search.space ? rcu_dereference_sched(search.space->mappings) : NULL;
	if (unlikely(!search.mappings)) {
		ks_space_request_rescan(walk->spaces, search.space);
		sample->user_frames = only_the_leaf(walk, sample, first, KSONDE_END_NO_SPACE) -
				      first;
		return;
	}
	sample->space = search.space->id;
	sample->generation = search.mappings->generation;

	pagefault_disable();
	if (unlikely(ks_regs_are_mixed(walk->regs)))
		last = only_the_leaf(walk, sample, first, KSONDE_END_MIXED_REGISTERS);
	else if (unlikely(!ks_user_memory_is_current()))
		last = only_the_leaf(walk, sample, first, KSONDE_END_UNREADABLE);
	else if (unlikely(ks_user_is_32_bit(walk->regs)))
		last = walk_32_bit(walk, search.mappings, sample, first);
	else if (ks_uretprobe_is_half_undone(search.mappings, walk->regs, walk->event))
		last = only_the_leaf(walk, sample, first, KSONDE_END_NO_INFO);
	else if (unlikely(walk->method == KSONDE_UNWIND_COPY))
		last = only_the_leaf(walk, sample, first, KSONDE_END_COPY);
	else if (likely(walk->cache))
		last = walk_frames(walk, &search, sample, first, walk->cache, false);
	else if (walk->method == KSONDE_UNWIND_LBR)
		last = only_the_leaf(walk, sample, first, KSONDE_END_LBR);
	else
		last = walk_uncached(walk, &search, sample, first);
	pagefault_enable();
	sample->user_frames = last - first;
}
