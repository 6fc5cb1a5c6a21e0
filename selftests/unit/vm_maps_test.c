// SPDX-License-Identifier: GPL-2.0-only
/* The module's maps: each kind, at size, from several threads, and interrupted at the worst. */
#include "kselftest_harness.h"
#include "lib/vm/assembly.h"
#include "lib/vm/host.h"
#include "map/cell.h"

#define V FIRST_VARIABLE
#define K(value) assembly_constant(&self->assembly, value)
#define DO(...) EMIT(&self->assembly, __VA_ARGS__)

FIXTURE(maps)
{
	struct assembly assembly;
	struct vm_host *host;
	vm_host_words rows;
	struct ksonde_script_status status;
	uint64_t full[KSONDE_MAX_MAPS];
	unsigned int threads_started;
	unsigned int threads_ended;
};

FIXTURE_SETUP(maps)
{
}

FIXTURE_TEARDOWN(maps)
{
}

/* A program that starts with its first three arguments in variables 0, 4 and 5. */
static void begin(FIXTURE_DATA(maps) * self)
{
	DO(ARGUMENT, V, .imm = 0);
	DO(ARGUMENT, V + 4, .imm = 1);
	DO(ARGUMENT, V + 5, .imm = 2);
}

static bool load(FIXTURE_DATA(maps) * self)
{
	assembly_finish(&self->assembly);
	return !vm_host_load(self->assembly.image.items, self->assembly.image.count, &self->host);
}

static uint64_t hit(FIXTURE_DATA(maps) * self, uint32_t program, uint32_t cpu, uint64_t key,
		    uint64_t value)
{
	return vm_host_run(self->host, program,
			   &(struct vm_host_hit){ cpu, .arguments = { key, value, ~value } });
}

static const uint64_t *rows_of(FIXTURE_DATA(maps) * self, uint32_t map,
			       enum ksonde_map_action action)
{
	vm_host_read_map(self->host, map, action, &self->rows);
	vm_host_status(self->host, &self->status, self->full);
	return self->rows.items;
}

/* Of a histogram whose key is one word. */
static uint64_t in_bucket(FIXTURE_DATA(maps) * self, uint32_t map, uint64_t bucket)
{
	const uint64_t *rows = rows_of(self, map, KSONDE_MAP_READ);

	for (size_t i = 0; i < self->rows.count; i += 3)
		if (rows[i + 1] == bucket)
			return rows[i + 2];
	return 0;
}

TEST_F(maps, each_kind_merges_its_cpus)
{
	static const int64_t values[] = { 0, -5, 7, 4, 10, 9 };
	static const int64_t merged[] = { 9, 6, 25, -5, 10, 6 };

	begin(self);
	for (int kind = 0; kind < KSONDE_MAP_KINDS; kind++) {
		struct ksonde_map *map;

		assembly_map(&self->assembly, kind, 1, 8);
		map = &self->assembly.maps.items[kind];
		map->flags = KSONDE_MAP_SIGNED;
		map->max = 10;
		map->step = 4;
		DO(MAP_UPDATE, 0, V, V + 4, .imm = kind);
	}
	self->assembly.code.items[3].op = KSONDE_OP_MAP_STORE;
	assembly_return(&self->assembly, 0);
	begin(self);
	DO(MAP_DELETE, 0, V, .imm = KSONDE_MAP_HIST);
	DO(MAP_LOAD, V, V, .imm = KSONDE_MAP_STATS);
	assembly_return(&self->assembly, V + 1);
	ASSERT_TRUE(load(self));
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		hit(self, 0, i % VM_HOST_CPUS, 77, values[i]);

	EXPECT_EQ(1, in_bucket(self, KSONDE_MAP_HIST, 0));
	EXPECT_EQ(1, in_bucket(self, KSONDE_MAP_HIST, 1));
	EXPECT_EQ(2, in_bucket(self, KSONDE_MAP_HIST, 4));
	EXPECT_EQ(1, in_bucket(self, KSONDE_MAP_LINEAR, 0));
	EXPECT_EQ(2, in_bucket(self, KSONDE_MAP_LINEAR, 2));
	EXPECT_EQ(1, in_bucket(self, KSONDE_MAP_LINEAR, 3));
	EXPECT_EQ(1, in_bucket(self, KSONDE_MAP_LINEAR, 4));
	EXPECT_EQ(25, hit(self, 1, 0, 77, 0));
	EXPECT_EQ(0, in_bucket(self, KSONDE_MAP_HIST, 4));
	for (int kind = 0; kind < KSONDE_MAP_HIST; kind++) {
		EXPECT_EQ(merged[kind], rows_of(self, kind, KSONDE_MAP_TAKE_VALUES)[1]);
		EXPECT_EQ(0, rows_of(self, kind, KSONDE_MAP_READ)[1]);
		EXPECT_EQ(77, self->rows.items[0]);
	}
	hit(self, 0, 1, 77, INT64_MAX);
	EXPECT_EQ(INT64_MAX, rows_of(self, KSONDE_MAP_MIN, KSONDE_MAP_TAKE)[1]);
	EXPECT_EQ(1, rows_of(self, KSONDE_MAP_COUNT, KSONDE_MAP_TAKE)[1]);
	hit(self, 0, 1, 78, 3);
	EXPECT_EQ(1, rows_of(self, KSONDE_MAP_COUNT, KSONDE_MAP_READ)[1]);
	EXPECT_EQ(2, self->rows.count);
}

TEST_F(maps, a_program_goes_through_a_map_and_clears_it)
{
	assembly_map(&self->assembly, KSONDE_MAP_SUM, 1, 10);
	begin(self);
	DO(MAP_UPDATE, 0, V, V + 4);
	assembly_return(&self->assembly, 0);
	DO(COPY, V, .n = 8);
	DO(MAP_NEXT, V + 2, V, V + 1);
	DO(JUMP_ZERO, 0, V + 1, .imm = 10);
	DO(ADD, V + 4, V + 4, V + 3);
	DO(JUMP, .imm = 6);
	DO(MAP_CLEAR);
	assembly_return(&self->assembly, V + 4);
	ASSERT_TRUE(load(self));
	for (int round = 1; round <= 3; round++) {
		for (int key = 1; key <= 12; key++)
			hit(self, 0, round, key * round, key);
		EXPECT_EQ(55, hit(self, 1, 0, 0, 0));
		rows_of(self, 0, KSONDE_MAP_READ);
		EXPECT_EQ(0, self->rows.count);
		EXPECT_EQ(2 * round, self->full[0]);
	}
}

TEST_F(maps, a_map_holds_a_million_integers_or_strings)
{
	const uint64_t million = 1000000;
	uint64_t sum = 0, wrong = 0;
	const uint64_t *rows;

	assembly_map(&self->assembly, KSONDE_MAP_VALUE, 1, million);
	assembly_map(&self->assembly, KSONDE_MAP_COUNT, 2, million);
	begin(self);
	DO(MAP_STORE, 0, V, V + 5);
	DO(COMM, V);
	DO(MAP_UPDATE, 0, V, .imm = 1);
	assembly_return(&self->assembly, 0);
	ASSERT_TRUE(load(self));
	for (uint64_t key = 0; key <= million; key++) {
		struct vm_host_hit one = { .arguments = { key << 12, 0, key } };

		snprintf(one.comm, sizeof(one.comm), "name-%lu", key);
		vm_host_run(self->host, 0, &one);
	}
	rows = rows_of(self, 0, KSONDE_MAP_READ);
	ASSERT_EQ(2 * million, self->rows.count);
	for (size_t i = 0; i < million; i++)
		wrong += rows[2 * i] != rows[2 * i + 1] << 12;
	rows = rows_of(self, 1, KSONDE_MAP_READ);
	ASSERT_EQ(3 * million, self->rows.count);
	for (size_t i = 0; i < million; i++)
		sum += strtoul((const char *)&rows[3 * i] + 5, NULL, 10) * rows[3 * i + 2];
	EXPECT_EQ(0, wrong);
	EXPECT_EQ(million * (million - 1) / 2, sum);
	EXPECT_EQ(1, self->full[0]);
	EXPECT_EQ(1, self->full[1]);
}

#define HITS 150000

static void *hit_often(void *data)
{
	FIXTURE_DATA(maps) *self = data;
	uint32_t cpu = __atomic_fetch_add(&self->threads_started, 1, __ATOMIC_RELAXED);
	uintptr_t torn = 0;

	for (uint64_t i = 0; i < HITS; i++)
		torn += hit(self, 0, cpu, i % 13, i * VM_HOST_CPUS + cpu) != 0;
	__atomic_fetch_add(&self->threads_ended, 1, __ATOMIC_RELEASE);
	return torn ? self : NULL;
}

static uint64_t take_total(FIXTURE_DATA(maps) * self, uint32_t map, enum ksonde_map_action action,
			   uint64_t *twice)
{
	const uint64_t *rows = rows_of(self, map, action);
	uint64_t total = 0, keys = 0;

	for (size_t i = 0; i < self->rows.count; i += 2) {
		*twice += keys >> rows[i] & 1;
		keys |= 1 << rows[i];
		total += rows[i + 1];
	}
	return total;
}

TEST_F(maps, no_update_is_lost_while_threads_race_and_a_reader_takes)
{
	static const enum ksonde_map_action actions[] = { KSONDE_MAP_TAKE, KSONDE_MAP_TAKE_VALUES };
	uint64_t totals[2] = {}, twice = 0;
	pthread_t threads[VM_HOST_CPUS];
	bool last = false;

	assembly_map(&self->assembly, KSONDE_MAP_COUNT, 1, 16);
	assembly_map(&self->assembly, KSONDE_MAP_VALUE, 1, 16);
	assembly_map(&self->assembly, KSONDE_MAP_VALUE, 0, 0);
	self->assembly.maps.items[2].value_words = 2;
	begin(self);
	DO(MAP_UPDATE, 0, V, .imm = 0);
	DO(MAP_ADD, V + 1, V, K(1), .imm = 1);
	DO(MAP_STORE, 0, 0, V + 4, .imm = 2);
	DO(MAP_LOAD, V, .imm = 2);
	DO(XOR, V, V, V + 1);
	DO(NE, V, V, K(-1));
	assembly_return(&self->assembly, V);
	ASSERT_TRUE(load(self));
	for (int i = 0; i < VM_HOST_CPUS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, hit_often, self));
	for (int round = 0; !last; round++) {
		last = __atomic_load_n(&self->threads_ended, __ATOMIC_ACQUIRE) == VM_HOST_CPUS;
		for (int map = 0; map < 2; map++)
			totals[map] += take_total(self, map, actions[round % 2], &twice);
	}
	for (int i = 0; i < VM_HOST_CPUS; i++) {
		void *torn;

		pthread_join(threads[i], &torn);
		EXPECT_EQ(NULL, torn);
	}
	EXPECT_EQ(VM_HOST_CPUS * HITS, totals[0] + self->full[0]);
	EXPECT_EQ(VM_HOST_CPUS * HITS, totals[1] + self->full[1]);
	EXPECT_EQ(0, twice);
}

#define KEYS 12

/* Whatever is added is taken in the end. Few chains make the keys share them. */
static struct {
	struct ks_map map;
	unsigned int depth;
	u64 added[KEYS], taken[KEYS], full;
} history;

static void operate(void)
{
	u64 key = random() % KEYS, amount = 1 + random() % 9, value;

	if (random() % 2 == 0)
		history.taken[key] += ks_map_take(&history.map, &key, &value) ? value : 0;
	else if (ks_map_add(&history.map, &key, amount, &value, history.depth))
		history.added[key] += amount;
	else
		history.full++;
}

static void interrupt(void)
{
	if (history.depth == KS_DEPTHS - 1 || random() % 6)
		return;
	history.depth++;
	for (int i = random() % 4; i >= 0; i--)
		operate();
	history.depth--;
}

TEST(an_interrupt_before_any_compare_and_swap_does_no_harm)
{
	const struct ks_map_shape shape = { KEYS, 1, .cell_words = 1 };
	u64 value;

	srandom(3);
	ASSERT_EQ(0, ks_map_init(&history.map, &shape));
	history.map.head_mask = 1;
	stand_in_interrupt = interrupt;
	for (int i = 0; i < 200000; i++)
		operate();
	stand_in_interrupt = NULL;
	for (u64 key = 0; key < KEYS; key++) {
		history.taken[key] += ks_map_take(&history.map, &key, &value) ? value : 0;
		EXPECT_EQ(history.added[key], history.taken[key]);
		EXPECT_FALSE(ks_map_has(&history.map, &key));
	}
	/* No entry has leaked, and no two have one cell. */
	for (u64 key = 0; key <= KEYS; key++)
		EXPECT_EQ(key < KEYS, ks_map_store(&history.map, &key, &key, key % KS_DEPTHS));
	for (u64 key = 0; key < KEYS; key++)
		EXPECT_TRUE(ks_map_load(&history.map, &key, &value) && value == key);
}

static unsigned int swaps_tried;

/* As other CPUs do that keep storing and deleting in the chain. */
static void change_the_chain(void)
{
	/* Every second swap would unlink the entry. */
	if (++swaps_tried % 2 == 0 && swaps_tried < 10000)
		history.map.heads[0] += KS_MAP_CHANGE;
}

TEST(a_chain_that_never_rests_holds_no_remover_and_strands_no_entry)
{
	const struct ks_map_shape shape = { 1, 1, .cell_words = 1 };
	u64 key = 7, value;

	ASSERT_EQ(0, ks_map_init(&history.map, &shape));
	ASSERT_TRUE(ks_map_store(&history.map, &key, &key, 0));
	stand_in_interrupt = change_the_chain;
	EXPECT_NE(0, ks_map_remove(&history.map, &key));
	stand_in_interrupt = NULL;
	EXPECT_LT(swaps_tried, 100);
	EXPECT_NE(0, (u32)history.map.heads[0]);
	EXPECT_FALSE(ks_map_load(&history.map, &key, &value));
	EXPECT_TRUE(ks_map_store(&history.map, &key, &key, 0));
}

TEST_HARNESS_MAIN
