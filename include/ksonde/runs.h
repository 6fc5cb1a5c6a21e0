/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts an interpreter's frames among the native ones. Freestanding: built into the module and the tool. */
#ifndef KSONDE_RUNS_H
#define KSONDE_RUNS_H

#include <ksonde/sample.h>

struct ksonde_native_stack {
	const __u64 *frames;
	const __u64 *sps; /* the stack pointer in each */
	__u32 count;
	enum ksonde_stack_end end;
};

struct ksonde_merger {
	const __u64 *word, *last_word;
	__u64 *frame, *limit;
	_Bool overflowed;
};

static __always_inline _Bool ksonde_span_has(struct ksonde_span span, __u64 address)
{
	return address - span.start < span.end - span.start;
}

static inline _Bool ksonde_in_loop(const struct ksonde_runs *runs, __u64 frame)
{
	return ksonde_span_has(runs->loop[0], frame) || ksonde_span_has(runs->loop[1], frame);
}

static inline void ksonde_merge_frame(struct ksonde_merger *merger, __u64 frame)
{
	if (merger->frame != merger->limit)
		*merger->frame++ = frame;
	else
		merger->overflowed = 1;
}

/* The word that ends the next run. */
static inline const __u64 *ksonde_run_end(const struct ksonde_merger *merger)
{
	const __u64 *word = merger->word;

	while (word != merger->last_word && *word >> KSONDE_FRAME_KIND_SHIFT)
		word++;
	return word;
}

/* Returns the end of the run after it. */
static inline const __u64 *ksonde_merge_run(struct ksonde_merger *merger, const __u64 *end)
{
	while (merger->word != end)
		ksonde_merge_frame(merger, *merger->word++);
	merger->word += end != merger->last_word;
	return ksonde_run_end(merger);
}

/*
 * A call of the loop and its run do not begin at the same instruction, so the innermost of either
 * may lack the other. Where both stacks are whole, they are therefore matched from the root.
 */
static inline __s32 ksonde_loops_without_run(const struct ksonde_runs *runs,
					     const struct ksonde_native_stack *native)
{
	__s32 loops = 0;
	__u32 i;

	if (!runs->loop[0].end || runs->end != KSONDE_END_COMPLETE ||
	    native->end != KSONDE_END_COMPLETE)
		return 0;
	for (i = 0; i < native->count; i++)
		loops += ksonde_in_loop(runs, native->frames[i]);
	return loops - runs->run_count;
}

/* Writes at most @most @frames and returns their number. Runs that find no place go at the root. */
static inline __u32 ksonde_merge_runs(const struct ksonde_runs *runs,
				      const struct ksonde_native_stack *native, __u64 *frames,
				      __u32 most, __u8 *end)
{
	struct ksonde_merger merger = { runs->words, runs->words + runs->word_count, frames,
					frames + most };
	__s32 spare = ksonde_loops_without_run(runs, native);
	const __u64 *run_end = ksonde_run_end(&merger);
	__u32 i;

	*end = runs->end == KSONDE_END_COMPLETE ? native->end : runs->end;
	for (i = 0; i < native->count; i++) {
		__u64 frame = native->frames[i];

		if (merger.word == merger.last_word) {
			if (runs->end != KSONDE_END_COMPLETE)
				break;
		} else if (!ksonde_span_has(runs->code, frame)) {
			/* Only the interpreter's own code runs the language. */
		} else if (runs->loop[0].end) {
			for (; spare < 0; spare++)
				run_end = ksonde_merge_run(&merger, run_end);
			if (ksonde_in_loop(runs, frame) && spare)
				spare--;
			else if (ksonde_in_loop(runs, frame))
				run_end = ksonde_merge_run(&merger, run_end);
		} else if (i + 1 != native->count) {
			while (merger.word != merger.last_word &&
			       (run_end == merger.last_word || *run_end < native->sps[i + 1]))
				run_end = ksonde_merge_run(&merger, run_end);
		}
		ksonde_merge_frame(&merger, frame);
	}
	while (merger.word != merger.last_word)
		run_end = ksonde_merge_run(&merger, run_end);
	if (merger.overflowed)
		*end = KSONDE_END_DEPTH;
	return merger.frame - frames;
}

#endif
