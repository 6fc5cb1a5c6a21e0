// SPDX-License-Identifier: GPL-2.0-only
#include "profile/groups.h"

#include <stdlib.h>

struct key {
	uint64_t high;
	uint64_t low;
};

struct grouper {
	const struct profile *profile;
	enum grouping by;
	VECTOR(struct group) groups;
	struct idmap numbers; /* by key, an index plus one */
	struct idmap members; /* the set of each group's threads */
	struct idmap leaves; /* by group and function, the self weight plus one */
};

/* Waits end in frames of no real file, but they all happen in the kernel. */
static uint32_t file_of(const struct profile *profile, const struct profile_sample *sample)
{
	uint32_t frame = profile->sites.items[sample->site].frame;

	return sample->site ? profile->frames.items[frame].file : PROFILE_NONE;
}

static struct key key_of(const struct grouper *grouper, const struct profile_sample *sample)
{
	const struct profile *profile = grouper->profile;
	const struct profile_thread *thread = &profile->threads.items[sample->thread];
	uintptr_t host = (uintptr_t)profile->runs.items[thread->run].facts.host;

	/* Idle threads, interrupts and tasks outside the pid namespace differ only by name. */
	if (grouper->by <= BY_PROCESS && !thread->pid)
		return (struct key){ host + 1, (uintptr_t)thread->comm };
	switch (grouper->by) {
	case BY_THREAD:
		return (struct key){ host,
				     (uint64_t)thread->process.number << 32 | thread->task.number };
	case BY_PROCESS:
		return (struct key){ host, thread->process.number };
	case BY_RANK:
		return (struct key){ 0, thread->rank };
	case BY_CGROUP:
		return (struct key){ 0, thread->cgroup };
	case BY_HOST:
		return (struct key){ host, 0 };
	case BY_CPU:
		return (struct key){ host, sample->cpu };
	default:
		return (struct key){ 0, file_of(profile, sample) };
	}
}

static void take_thread(struct grouper *grouper, struct group *group,
			const struct profile_sample *sample)
{
	const struct profile *profile = grouper->profile;
	const struct profile_thread *thread = &profile->threads.items[sample->thread];
	uintptr_t host = (uintptr_t)profile->runs.items[thread->run].facts.host;
	uint64_t member = (uint64_t)(group - grouper->groups.items) << 32 | thread->task.number;
	bool was_first = group->thread && group->thread->pid == group->thread->tid;
	bool is_first = thread->pid == thread->tid;

	if (!idmap_get(&grouper->members, host, member)) {
		idmap_set(&grouper->members, host, member, true);
		group->threads++;
	}
	if (thread->rank != PROFILE_NO_RANK)
		group->rank = thread->rank;
	if (is_first == was_first ? sample->time >= group->named_at : is_first) {
		group->thread = thread;
		group->named_at = sample->time;
	}
}

static void take_leaf(struct grouper *grouper, struct group *group, uint32_t node, uint64_t weight)
{
	uint32_t function = grouper->profile->nodes.items[node].function;
	size_t index = group - grouper->groups.items;
	uint64_t sum = (idmap_get(&grouper->leaves, index, function) ?: 1) - 1 + weight;

	idmap_set(&grouper->leaves, index, function, sum + 1 ?: sum);
	if (sum > group->hottest_weight) {
		group->hottest = function;
		group->hottest_weight = sum;
	}
}

static void take_sample(struct grouper *grouper, const struct profile_sample *sample,
			uint64_t weight)
{
	const struct profile_span *span = &grouper->profile->spans.items[sample->span];
	struct key key = key_of(grouper, sample);
	uint64_t number = idmap_get(&grouper->numbers, key.high, key.low);
	struct group *group;

	if (!number) {
		*vector_add(&grouper->groups) = (struct group){
			.rank = PROFILE_NO_RANK,
			.cpu = sample->cpu,
			.file = file_of(grouper->profile, sample),
			.hottest = NO_FUNCTION,
		};
		number = grouper->groups.count;
		idmap_set(&grouper->numbers, key.high, key.low, number);
	}
	group = &grouper->groups.items[number - 1];
	cost_add(&group->cost, (struct cost){ weight, 1 });
	if (span->is_wait && span->reason == KSONDE_WAIT_PREEMPTED) {
		group->preempted += weight;
	} else if (span->is_wait) {
		group->waiting += weight;
		group->runnable += span->runnable_ns;
	}
	take_thread(grouper, group, sample);
	if (sample->node)
		take_leaf(grouper, group, sample->node, weight);
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	if (a->cost.weight != b->cost.weight)
		return a->cost.weight < b->cost.weight ? 1 : -1;
	if (a->thread != b->thread)
		return a->thread < b->thread ? -1 : 1;
	return (a->cpu > b->cpu) - (a->cpu < b->cpu) ?: (a->file > b->file) - (a->file < b->file);
}

struct group *groups_find(const struct selection *selection, enum grouping by, size_t *count)
{
	struct grouper grouper = { selection->profile, by };

	vector_extend(&grouper.groups, 0);
	vector_for_each(pick, &selection->picks) {
		const struct profile_sample *sample = &selection->profile->samples.items[*pick];

		take_sample(&grouper, sample, selection_weight(selection, sample));
	}
	idmap_clear(&grouper.numbers);
	idmap_clear(&grouper.members);
	idmap_clear(&grouper.leaves);
	*count = grouper.groups.count;
	qsort(grouper.groups.items, *count, sizeof(struct group), compare_groups);
	return grouper.groups.items;
}
