// SPDX-License-Identifier: GPL-2.0-only
/* Which file an address belongs to, as spaces change, fork and end; and for how long. */
#include "lib/fakes/resolving.h"
#include "lib/sanitizer.h"

#include "kselftest_harness.h"

FIXTURE(spaces)
{
	struct resolving it;
};

FIXTURE_SETUP(spaces)
{
	resolving_start(&self->it, (struct resolver_options){});
	feed_space(self->it.resolver, 1, 0);
	resolving_map(&self->it, 1, 1, FILE_A, 0x10000, 0x4000, 0);
}

FIXTURE_TEARDOWN(spaces)
{
	resolving_stop(&self->it);
}

static void tick(struct resolving *it, unsigned int times)
{
	while (times--)
		resolver_tick(it->resolver);
}

static bool was_unused(const struct resolving *it, uint32_t file)
{
	vector_for_each(id, &it->unused)
		if (*id == file)
			return true;
	return false;
}

TEST_F(spaces, addresses_become_file_offsets_from_the_root_down)
{
	resolving_map(&self->it, 1, 2, FILE_B, 0x20000, 0x1000, 0x7000);
	EXPECT_STREQ("a+0x0;[unknown]+0x14000;a+0x3fff;b+0x7010",
		     resolving_sample(&self->it, 1, 2, 0x20010, 0x13fff, 0x14000, 0x10000));
}

TEST_F(spaces, a_sample_sees_the_mappings_of_its_generation)
{
	resolving_map(&self->it, 1, 2, FILE_B, 0x10000, 0x4000, 0);
	resolving_map(&self->it, 1, 3, FILE_A, 0x10000, 0x4000, 0x8000);
	for (int round = 0; round < 2; round++) {
		EXPECT_STREQ("b+0x2;b+0x1", resolving_sample(&self->it, 1, 2, 0x10001, 0x10002));
		EXPECT_STREQ("a+0x2;a+0x1", resolving_sample(&self->it, 1, 1, 0x10001, 0x10002));
		EXPECT_STREQ("a+0x8002;a+0x8001",
			     resolving_sample(&self->it, 1, 3, 0x10001, 0x10002));
		EXPECT_STREQ("[unknown]+0x10001", resolving_sample(&self->it, 1, 0, 0x10001));
	}
}

TEST_F(spaces, a_stack_seen_before_is_not_reused_once_its_addresses_are)
{
	EXPECT_STREQ("a+0x2;a+0x1", resolving_sample(&self->it, 1, 1, 0x10001, 0x10002));
	resolving_map(&self->it, 1, 2, FILE_B, 0x10000, 0x4000, 0);
	EXPECT_STREQ("b+0x2;b+0x1", resolving_sample(&self->it, 1, 2, 0x10001, 0x10002));
}

TEST_F(spaces, a_mapping_splits_the_one_it_lands_in)
{
	resolving_map(&self->it, 1, 2, FILE_B, 0x11000, 0x1000, 0);
	EXPECT_STREQ("a+0xfff;b+0x0;b+0xfff;a+0x2000",
		     resolving_sample(&self->it, 1, 2, 0x12000, 0x11fff, 0x11000, 0x10fff));
}

TEST_F(spaces, a_fork_starts_with_its_parents_mappings_and_then_goes_its_own_way)
{
	feed_space(self->it.resolver, 2, 1);
	resolving_map(&self->it, 1, 2, FILE_A, 0x20000, 0x1000, 0x5000);
	resolving_map(&self->it, 2, 1, FILE_B, 0x20000, 0x1000, 0);
	EXPECT_STREQ("a+0x1;[unknown]+0x20000",
		     resolving_sample(&self->it, 2, 0, 0x20000, 0x10001));
	EXPECT_STREQ("a+0x1;b+0x0", resolving_sample(&self->it, 2, 1, 0x20000, 0x10001));
	EXPECT_STREQ("a+0x1;a+0x5000", resolving_sample(&self->it, 1, 2, 0x20000, 0x10001));
}

TEST_F(spaces, a_child_outlives_its_parent)
{
	feed_space(self->it.resolver, 2, 1);
	feed_end(self->it.resolver, KSONDE_RECORD_SPACE_END, 1);
	tick(&self->it, 10);
	EXPECT_STREQ("a+0x1", resolving_sample(&self->it, 2, 0, 0x10001));
	EXPECT_FALSE(was_unused(&self->it, FILE_A));
}

TEST_F(spaces, what_has_ended_or_been_replaced_serves_until_the_next_flush_is_drained)
{
	resolving_map(&self->it, 1, 2, FILE_B, 0x10000, 0x4000, 0);
	feed_end(self->it.resolver, KSONDE_RECORD_SPACE_END, 1);
	feed_end(self->it.resolver, KSONDE_RECORD_FILE_END, FILE_A);
	tick(&self->it, 1);
	EXPECT_STREQ("a+0x1", resolving_sample(&self->it, 1, 1, 0x10001));
	EXPECT_STREQ("b+0x1", resolving_sample(&self->it, 1, 2, 0x10001));
}

TEST_F(spaces, a_file_is_let_go_soon_after_its_last_mapping)
{
	resolving_map_self(&self->it, 1, 2);
	EXPECT_STREQ("was_unused", resolving_sample(&self->it, 1, 2, (uintptr_t)was_unused));
	tick(&self->it, 10);
	EXPECT_FALSE(was_unused(&self->it, FILE_SELF));
	EXPECT_EQ(0, self->it.discards);

	feed_end(self->it.resolver, KSONDE_RECORD_SPACE_END, 1);
	tick(&self->it, 5);
	EXPECT_TRUE(was_unused(&self->it, FILE_SELF));
	EXPECT_EQ(1, self->it.discards);
}

#define MODEL_PAGES 24
#define MODEL_GENERATIONS 300

TEST_F(spaces, random_mappings_agree_with_a_table_of_pages)
{
	static char names[MODEL_GENERATIONS][MODEL_PAGES][32];
	const uint64_t base = 0x100000;
	unsigned int seed = 1;

	feed_space(self->it.resolver, 2, 0);
	for (uint64_t page = 0; page < MODEL_PAGES; page++)
		sprintf(names[0][page], "[unknown]+0x%jx", (uintmax_t)(base + page * 4096));
	for (uint32_t generation = 1; generation < MODEL_GENERATIONS; generation++) {
		uint64_t first = rand_r(&seed) % (MODEL_PAGES - 5), count = 1 + rand_r(&seed) % 6;
		uint64_t shift = rand_r(&seed) % 2;
		uint32_t file = FILE_A + rand_r(&seed) % 2;

		resolving_map(&self->it, 2, generation, file, base + first * 4096, count * 4096,
			      (first + shift) * 4096);
		memcpy(names[generation], names[generation - 1], sizeof(names[0]));
		for (uint64_t page = first; page < first + count; page++)
			sprintf(names[generation][page], "%c+0x%jx", 'a' + file - FILE_A,
				(uintmax_t)(page + shift) * 4096);
	}
	for (uint32_t generation = 0; generation < MODEL_GENERATIONS; generation++)
		for (uint64_t page = 0; page < MODEL_PAGES; page++)
			ASSERT_STREQ(names[generation][page],
				     resolving_sample(&self->it, 2, generation,
						      base + page * 4096));
}

TEST(stacks_stay_true_across_windows)
{
	struct resolving it;

	resolving_start(&it, (struct resolver_options){ .window_size = 20 });
	feed_space(it.resolver, 1, 0);
	resolving_map(&it, 1, 1, FILE_A, 0x10000, 0x4000, 0);
	for (unsigned int i = 0; i < 200; i++) {
		AUTO_FREE char *expected = xasprintf("a+0x1;a+0x%x;a+0x%x", i % 7, i % 31);

		ASSERT_STREQ(expected, resolving_sample(&it, 1, 1, 0x10000 + i % 31,
							0x10000 + i % 7, 0x10001));
		ASSERT_LT(it.out.nodes.count + it.out.frames.count, 30);
	}
	EXPECT_GT(it.out.windows, 10);
	resolving_stop(&it);
}

TEST_F(spaces, a_stack_is_given_once_in_a_window)
{
	feed_space(self->it.resolver, 2, 0);
	resolving_map(&self->it, 2, 1, FILE_A, 0x50000, 0x4000, 0);
	resolving_sample(&self->it, 1, 1, 0x10001, 0x10002, 0x10003);
	resolving_sample(&self->it, 1, 1, 0x10001, 0x10002, 0x10003);
	resolving_sample(&self->it, 2, 1, 0x50001, 0x50002, 0x50003);
	EXPECT_EQ(3, self->it.out.nodes.count);
	resolving_sample(&self->it, 1, 1, 0x10002, 0x10002, 0x10003);
	EXPECT_EQ(4, self->it.out.nodes.count);
	EXPECT_EQ(3, self->it.out.frames.count);
	EXPECT_EQ(1, self->it.out.objects.count);
}

TEST_F(spaces, stacks_of_the_same_addresses_in_another_order_stay_apart)
{
	EXPECT_STREQ("a+0x3;a+0x2;a+0x1",
		     resolving_sample(&self->it, 1, 1, 0x10001, 0x10002, 0x10003));
	EXPECT_STREQ("a+0x2;a+0x3;a+0x1",
		     resolving_sample(&self->it, 1, 1, 0x10001, 0x10003, 0x10002));
}

static void skip_sample(struct sink *sink, const struct sink_sample *sample)
{
}

/* Each process has a file of its own, and the parent remaps its code all the time. */
static size_t run_processes(struct resolving *it, uint32_t first, uint32_t count)
{
	size_t peak = 0;

	for (uint32_t id = first; id < first + count; id++) {
		feed_space(it->resolver, id, 1);
		feed_file(it->resolver, id, "/tmp/built/just/now");
		resolving_map(it, id, 1, id, 0x20000, 0x4000, 0);
		resolving_map(it, 1, id, FILE_A, 0x30000, 0x1000, id * 4096ULL);
		resolving_sample(it, id, 1, 0x20001, 0x20002, 0x10003);
		feed_end(it->resolver, KSONDE_RECORD_SPACE_END, id);
		feed_end(it->resolver, KSONDE_RECORD_FILE_END, id);
		if (id % 100)
			continue;
		resolver_tick(it->resolver);
		peak = heap_in_use() > peak ? heap_in_use() : peak;
	}
	return peak;
}

TEST_F(spaces, memory_does_not_grow_through_endless_short_processes)
{
	size_t early, late;

	self->it.out.sink.sample = skip_sample;
	early = run_processes(&self->it, 100, 80000);
	late = run_processes(&self->it, 80100, 240000);
	EXPECT_GT(self->it.out.windows, 5);
	EXPECT_LT(late, early + early / 20);
	/* What the resolver alone holds is what goes with it. */
	resolver_destroy(TAKE(self->it.resolver));
	EXPECT_LT(late - heap_in_use(), 24 << 20);
}

TEST_HARNESS_MAIN
