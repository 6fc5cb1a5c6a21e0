// SPDX-License-Identifier: GPL-2.0-only
#include "stack/runtimes.h"

#include <linux/jiffies.h>
#include <linux/timekeeping.h>

/* After so long, each place is sent again. */
#define EPOCH (16 * HZ)

_Static_assert(KS_MAX_RANGES + 2 < 1 << KS_RUNTIME_INDEX_BITS, "an index fits");

static struct ks_runtime_scratch *create_scratch(const struct ks_runtimes *runtimes,
						 struct ks_memo_entry *memo, unsigned int cpu)
{
	size_t words = runtimes->max_frames;
	struct ks_runtime_scratch *scratch = ks_zeroed_near(
		sizeof(*scratch) + sizeof(*scratch->runs) + 3 * words * sizeof(u64), cpu);

	if (!scratch)
		return NULL;
	scratch->walk.memo = memo;
	scratch->walk.secret = runtimes->secret;
	scratch->runtimes = runtimes;
	scratch->frames = (u64 *)(scratch + 1);
	scratch->sps = scratch->frames + words;
	scratch->runs = (struct ksonde_runs *)(scratch->sps + words);
	return scratch;
}

static bool fill_cpu(struct ks_runtimes *runtimes, unsigned int number)
{
	struct ks_runtime_cpu *cpu = per_cpu_ptr(runtimes->cpus, number);
	unsigned int depth;

	cpu->memo = ks_zeroed_near(sizeof(*cpu->memo) << KS_MEMO_BITS, number);
	for (depth = 0; cpu->memo && depth < KS_DEPTHS; depth++) {
		cpu->scratch[depth] = create_scratch(runtimes, cpu->memo, number);
		if (!cpu->scratch[depth])
			return false;
		cpu->scratch[depth]->depth = depth;
	}
	return cpu->memo;
}

struct ks_runtimes *ks_runtimes_create(struct ks_channel *channel, u32 max_frames)
{
	struct ks_runtimes *runtimes = kzalloc(sizeof(*runtimes), GFP_KERNEL);
	unsigned int cpu;

	if (!runtimes)
		return NULL;
	*runtimes = (struct ks_runtimes){ channel, alloc_percpu(struct ks_runtime_cpu),
					  get_random_u64(), max_frames };
	if (!runtimes->cpus || !ks_can_spare((u64)num_present_cpus() * SZ_1M))
		goto destroy;
	/* A CPU that is plugged in later takes only native frames. */
	for_each_present_cpu(cpu)
		if (!fill_cpu(runtimes, cpu))
			goto destroy;
	return runtimes;
destroy:
	ks_runtimes_destroy(runtimes);
	return NULL;
}

void ks_runtimes_destroy(struct ks_runtimes *runtimes)
{
	unsigned int number, depth;

	if (runtimes && runtimes->cpus) {
		for_each_possible_cpu(number) {
			struct ks_runtime_cpu *cpu = per_cpu_ptr(runtimes->cpus, number);

			for (depth = 0; depth < KS_DEPTHS; depth++)
				kvfree(cpu->scratch[depth]);
			kvfree(cpu->memo);
		}
		free_percpu(runtimes->cpus);
	}
	kfree(runtimes);
}

static u64 size_of(const struct ks_range *range)
{
	return range->end - range->start;
}

/* CPUs that search at once may overwrite a newer answer with an older. The next walk then searches. */
u64 ks_runtimes_search(struct ks_mappings *mappings, u32 bound)
{
	const struct ks_range *found[KS_MAX_RUNTIMES], *range;
	u64 known = (u64)bound << KS_RUNTIME_INDICES;
	u32 count = 0, i;

	for (range = mappings->ranges; range < mappings->ranges + mappings->count; range++) {
		if (!READ_ONCE(range->file->runtime))
			continue;
		for (i = 0; i < count && found[i]->file != range->file;)
			i++;
		/* V8 maps a part of its file a second time. */
		if (i < count ? size_of(range) > size_of(found[i]) : i < KS_MAX_RUNTIMES)
			found[i] = range;
		count += i == count && i < KS_MAX_RUNTIMES;
	}
	for (i = 0; i < count; i++)
		known |= (u64)(found[i] - mappings->ranges + 1) << i * KS_RUNTIME_INDEX_BITS;
	WRITE_ONCE(mappings->runtimes, known);
	return known;
}

struct ks_runtime_scratch *ks_runtimes_enter(const struct ks_runtimes *runtimes,
					     struct ks_mappings *mappings, u32 space,
					     u64 thread_pointer, const struct pt_regs *regs)
{
	unsigned int depth = this_cpu_inc_return(runtimes->cpus->depth) - 1;
	struct ks_runtime_scratch *scratch =
		depth < KS_DEPTHS ? this_cpu_ptr(runtimes->cpus)->scratch[depth] : NULL;
	u64 indices = ks_runtimes_in(runtimes, mappings);

	barrier();
	if (!scratch) {
		this_cpu_write(runtimes->cpus->depth, depth);
		return NULL;
	}
	for (scratch->walk.loaded_count = 0; indices; indices >>= KS_RUNTIME_INDEX_BITS) {
		const struct ks_range *range =
			&mappings->ranges[indices % BIT(KS_RUNTIME_INDEX_BITS) - 1];

		scratch->walk.loaded[scratch->walk.loaded_count++] =
			(struct ks_loaded_runtime){ &READ_ONCE(range->file->runtime)->is,
						    { range->start, range->end },
						    range->bias };
	}
	scratch->mappings = mappings;
	scratch->regs = regs;
	scratch->walk.thread_pointer = thread_pointer;
	scratch->walk.space = space;
	scratch->walk.epoch = (jiffies - INITIAL_JIFFIES) / EPOCH;
	ks_walk_begin(&scratch->walk, ktime_get_mono_fast_ns());
	return scratch;
}

void ks_runtimes_leave(struct ks_runtime_scratch *scratch)
{
	if (unlikely(ks_walk_was_long(&scratch->walk)))
		ks_walk_end_long(&scratch->walk, ktime_get_mono_fast_ns());
	barrier();
	this_cpu_write(scratch->runtimes->cpus->depth, scratch->depth);
}
