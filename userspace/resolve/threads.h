/* SPDX-License-Identifier: GPL-2.0-only */
/* Numbers the threads of a window, and knows each recent one's map version. */
#ifndef RESOLVE_THREADS_H
#define RESOLVE_THREADS_H

#include <string.h>

#include "resolve/cgroups.h"
#include "resolve/ranks.h"
#include "resolve/spaces.h"

#define THREAD_SLOTS 256
/* The fields of a sample from its births to its comm. */
#define THREAD_KEY_START offsetof(struct ksonde_sample, process_birth)
#define THREAD_KEY_WORDS 6

struct thread_slot {
	uint64_t key[THREAD_KEY_WORDS];
	uint64_t map_version;
	uint32_t thread; /* 0 in a free slot */
};

struct threads {
	struct sink *sink;
	const struct spaces *spaces;
	struct cgroups *cgroups;
	struct ranks ranks;
	struct idmap numbers;
	struct thread_slot recent[THREAD_SLOTS];
};

/* For a new window, or to free the memory. */
void threads_forget(struct threads *threads);
void threads_forget_map_versions(struct threads *threads);
const struct thread_slot *threads_fill(struct threads *threads, struct thread_slot *slot,
				       const struct ksonde_sample *sample);

/* NULL while its rank is awaited. */
static inline const struct thread_slot *threads_find(struct threads *threads,
						     const struct ksonde_sample *sample)
{
	struct thread_slot *slot = &threads->recent[sample->tid % THREAD_SLOTS];

	if (memcmp(slot->key, (const char *)sample + THREAD_KEY_START, sizeof(slot->key)) != 0 ||
	    !slot->thread)
		return threads_fill(threads, slot, sample);
	return slot;
}

#endif
