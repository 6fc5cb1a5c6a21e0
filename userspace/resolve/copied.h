/* SPDX-License-Identifier: GPL-2.0-only */
/* Finishes the user stacks that the module left as a copy. */
#ifndef RESOLVE_COPIED_H
#define RESOLVE_COPIED_H

#include "resolve/spaces.h"

struct copy_walker {
	struct files *files;
	const struct spaces *spaces;
	uint16_t machine;
	uint32_t max_frames;
	struct ksonde_sample *finished;
	uint64_t *native; /* frames and then their stack pointers, for a sample that has runs */
	struct walk_trail trail;
};

void copy_walker_release(struct copy_walker *walker);

/*
 * Gives @sample with the best user stack to be had, and nothing after its frames; valid
 * until the next call. NULL if a file is still being read, which is then put in @awaited.
 * @runs is NULL for a sample that has none.
 */
const struct ksonde_sample *copy_walker_finish(struct copy_walker *walker,
					       const struct ksonde_sample *sample,
					       const struct ksonde_copy *copy, const uint8_t *bytes,
					       const struct ksonde_runs *runs,
					       struct mapped_file **awaited);
/* Likewise, with the caller in @link added, if the user leaf has not saved it in a frame. */
const struct ksonde_sample *copy_walker_link(struct copy_walker *walker,
					     const struct ksonde_sample *sample, uint64_t link);

#endif
