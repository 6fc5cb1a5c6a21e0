/* SPDX-License-Identifier: GPL-2.0-only */
/* The user stack as the CPU itself keeps it: the LBR in call-stack mode. */
#ifndef KS_STACK_LBR_H
#define KS_STACK_LBR_H

#include <ksonde/sample.h>
#include <linux/perf_event.h>

/* The kernel fills in no privilege level for a counter of its own, and refuses any other bit. */
static inline void ks_lbr_request(struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
	attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
				   PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_NO_FLAGS |
				   PERF_SAMPLE_BRANCH_HW_INDEX;
	/* From 6.15 the branches are cut to this, and only the system call has a default for it. */
	attr->sample_max_stack = KSONDE_MAX_LBR;
}

/*
 * In an overflow handler, since the PMU's buffer is the CPU's. Puts the calls after the one user
 * frame of @sample, which is whole otherwise, up to @most frames in all, and appends its part.
 */
static inline void ks_lbr_add(struct ksonde_sample *sample, const struct perf_sample_data *data,
			      u32 most)
{
	u64 *calls = sample->frames + sample->kernel_frames + 1;
	size_t parts_size = (void *)sample + sample->header.size - (void *)calls;
	const struct perf_branch_stack *branches;
	struct ksonde_lbr *lbr;
	u32 count, i;

	if (!data || !(data->sample_flags & PERF_SAMPLE_BRANCH_STACK) || !data->br_stack)
		return;
	branches = data->br_stack;
	count = min_t(u64, branches->nr, min_t(u32, most - 1, KSONDE_MAX_LBR));
	if (count < branches->nr)
		sample->user_end = KSONDE_END_DEPTH;
	memmove(calls + count, calls, parts_size);
	for (i = 0; i < count; i++)
		calls[i] = branches->entries[i].from;
	sample->user_frames += count;
	sample->header.size += count * sizeof(*calls);
	lbr = ksonde_add_part(sample, KSONDE_SAMPLE_PART_LBR, sizeof(*lbr));
	*lbr = (struct ksonde_lbr){ .top = min_t(u64, branches->hw_idx, KSONDE_NO_LBR_TOP) };
}

#endif
