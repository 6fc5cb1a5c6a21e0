// SPDX-License-Identifier: GPL-2.0-only
#include "resolve/threads.h"

#include <xxhash.h>

_Static_assert(THREAD_KEY_START + sizeof(uint64_t[THREAD_KEY_WORDS]) ==
		       offsetof(struct ksonde_sample, source),
	       "the key ends with the comm");

void threads_forget_map_versions(struct threads *threads)
{
	memset(threads->recent, 0, sizeof(threads->recent));
}

void threads_forget(struct threads *threads)
{
	idmap_clear(&threads->numbers);
	threads_forget_map_versions(threads);
}

static uint32_t number_thread(struct threads *threads, const struct ksonde_sample *sample,
			      uint32_t rank)
{
	size_t length = strnlen(sample->comm, sizeof(sample->comm));
	uint64_t ids = (uint64_t)sample->pid << 32 | sample->tid;
	uint64_t births = (uint64_t)sample->process_birth << 32 | sample->thread_birth;
	uint64_t rest = (XXH3_64bits_withSeed(sample->comm, length, sample->cgroup) ^ births) +
			rank;
	uint32_t number = idmap_get(&threads->numbers, ids, rest);
	char comm[sizeof(sample->comm) + 1] = "";
	struct sink_thread thread = { .pid = sample->pid, .tid = sample->tid, .comm = comm };

	if (number)
		return number;
	memcpy(comm, sample->comm, length);
	thread.cgroup = cgroups_path(threads->cgroups, sample->cgroup);
	thread.process_birth = sample->process_birth;
	thread.thread_birth = sample->thread_birth;
	thread.has_rank = rank != NO_RANK;
	thread.rank = thread.has_rank ? rank : 0;
	threads->sink->thread(threads->sink, &thread);
	number = threads->numbers.count + 1;
	idmap_set(&threads->numbers, ids, rest, number);
	return number;
}

const struct thread_slot *threads_fill(struct threads *threads, struct thread_slot *slot,
				       const struct ksonde_sample *sample)
{
	uint32_t rank = ranks_find(&threads->ranks, sample);

	if (rank == RANK_AWAITED)
		return NULL;
	memcpy(slot->key, (const char *)sample + THREAD_KEY_START, sizeof(slot->key));
	slot->thread = number_thread(threads, sample, rank);
	slot->map_version =
		space_map_version(spaces_find(threads->spaces, sample->space), sample->generation);
	return slot;
}
