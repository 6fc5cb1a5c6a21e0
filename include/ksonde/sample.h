/* SPDX-License-Identifier: GPL-2.0-only */
/* Builds and reads the variable end of a sample: its frames and its parts. */
#ifndef KSONDE_SAMPLE_H
#define KSONDE_SAMPLE_H

#include <ksonde/records.h>

#define KSONDE_SAMPLE_PART_SIZE(contents) (sizeof(struct ksonde_sample_part) + sizeof(contents))

static inline __u64 ksonde_frame_of_kind(enum ksonde_frame_kind kind)
{
	return (__u64)kind << KSONDE_FRAME_KIND_SHIFT;
}

static inline enum ksonde_frame_kind ksonde_kind_of_frame(__u64 frame)
{
	__u8 top = frame >> KSONDE_FRAME_KIND_SHIFT;

	return top == 0xff ? KSONDE_FRAME_NATIVE : top;
}

static inline __u64 ksonde_unnamed_frame(enum ksonde_language language)
{
	return ksonde_frame_of_kind(KSONDE_FRAME_LANGUAGE) | (__u64)language
								     << KSONDE_FRAME_LANGUAGE_SHIFT;
}

static inline enum ksonde_language ksonde_language_of_frame(__u64 frame)
{
	return frame << 8 >> (KSONDE_FRAME_LANGUAGE_SHIFT + 8);
}

/* The size of @sample without its parts. */
static inline __u32 ksonde_frames_end(const struct ksonde_sample *sample)
{
	return sizeof(*sample) +
	       (sample->kernel_frames + sample->user_frames) * sizeof(*sample->frames);
}

/* Returns where its @size bytes go. The sample's own size must be set, and it must have room. */
static inline void *ksonde_add_part(struct ksonde_sample *sample, enum ksonde_sample_part_type type,
				    __u32 size)
{
	struct ksonde_sample_part *part = (void *)sample + sample->header.size;

	*part = (struct ksonde_sample_part){ sizeof(*part) + size, type };
	sample->header.size += part->size;
	return part + 1;
}

#endif
