// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12-parallel debug newest */
/* NMIs, a timer and a probe write on the same CPUs at once, into the smallest buffers. */
#include <linux/perf_event.h>
#include <pthread.h>

#include "kselftest_harness.h"
#include "lib/guest/bare_script.h"
#include "lib/guest/modules.h"
#include "lib/run.h"

#define CPUS 2
enum {
	NMI,
	TIMER,
	PROBE,
	SOURCES
};

/* What was read from one CPU. */
struct seen {
	uint64_t samples;
	uint64_t by_source[SOURCES];
	uint64_t torn;
	uint64_t repeated;
	uint8_t *serials;
	uint64_t probe_frames[2]; /* the kernel's and the user's leaf, as first seen */
};

struct storm {
	struct bare bare;
	struct seen seen[CPUS];
	uint64_t most_serials;
	bool over;
};

struct stormer {
	struct storm *storm;
	int cpu;
	pthread_t thread;
};

static bool is_whole_probe_hit(const struct ksonde_sample *sample, struct seen *seen)
{
	uint64_t leaves[] = { sample->frames[0], sample->frames[sample->kernel_frames] };

	if (!seen->probe_frames[0])
		memcpy(seen->probe_frames, leaves, sizeof(leaves));
	return sample->weight == 1 && sample->pid == getpid() && sample->user_frames &&
	       sample->kernel_end == KSONDE_END_COMPLETE && !strcmp(sample->comm, "storm") &&
	       !memcmp(seen->probe_frames, leaves, sizeof(leaves));
}

static void check(const struct ksonde_sample *sample, int cpu, void *context)
{
	struct storm *storm = context;
	struct seen *seen = &storm->seen[cpu];

	seen->samples++;
	if (sample->source >= SOURCES) {
		seen->torn++;
		return;
	}
	seen->by_source[sample->source]++;
	if (sample->source == PROBE)
		seen->torn += !is_whole_probe_hit(sample, seen);
	else if (sample->source == TIMER)
		seen->torn += sample->weight != 1000000;
	else if (sample->weight >= storm->most_serials)
		seen->torn++;
	else
		seen->repeated += seen->serials[sample->weight]++;
}

/* Each thread reads the other's CPU, so that reads race with a live writer. */
static void *make_storm(void *context)
{
	struct stormer *stormer = context;
	struct storm *storm = stormer->storm;

	pin_to_cpu(stormer->cpu);
	pthread_setname_np(pthread_self(), "storm");
	while (!__atomic_load_n(&storm->over, __ATOMIC_RELAXED)) {
		for (int i = 0; i < 4; i++)
			getppid();
		bare_drain(&storm->bare, CPUS - 1 - stormer->cpu, check, storm);
	}
	return NULL;
}

static struct source_request source_of_kind(int kind)
{
	struct ran type = run_shell("cat /sys/bus/event_source/devices/nmi_pmu/type");
	const struct source_request sources[SOURCES] = {
		[NMI] = { .name = "nmi",
			  .perf_type = strtol(type.out, NULL, 10),
			  .period = KSONDE_MIN_BUSY_PERIOD },
		[TIMER] = { .name = "cpu-clock",
			    .perf_type = PERF_TYPE_SOFTWARE,
			    .period = 1000000 },
		[PROBE] = { .kind = KSONDE_SOURCE_KPROBE, .name = SYSCALL_FUNCTION("getppid") },
	};

	return sources[kind];
}

static void start_session(struct storm *storm)
{
	struct session_request request = {
		.unwind = KSONDE_UNWIND_FRAME_POINTER,
		.buffer_size = KSONDE_MIN_BUFFER_SIZE,
		.max_overhead = 100,
	};

	for (int cpu = 0; cpu < CPUS; cpu++)
		*vector_add(&request.cpus) = cpu;
	storm->bare = bare_create(request, false);
	for (int kind = 0; kind < SOURCES; kind++)
		bare_add(&storm->bare, source_of_kind(kind));
	bare_command(&storm->bare, KSONDE_CMD_SCAN);
	bare_command(&storm->bare, KSONDE_CMD_START);
}

TEST(no_record_is_torn_and_every_hit_is_accounted_for)
{
	uint64_t wanted = strtoull(getenv("KSONDE_NMIS") ?: "100000", NULL, 10);
	struct storm storm = { .most_serials = 4 * wanted };
	struct stormer stormers[CPUS];
	struct ksonde_source_status nmi;

	ASSERT_EQ(0, load_module("nmi_pmu"));
	start_session(&storm);
	for (int cpu = 0; cpu < CPUS; cpu++)
		storm.seen[cpu].serials = xcalloc(storm.most_serials, 1);
	for (int cpu = 0; cpu < CPUS; cpu++) {
		stormers[cpu] = (struct stormer){ &storm, cpu };
		ASSERT_EQ(0,
			  pthread_create(&stormers[cpu].thread, NULL, make_storm, &stormers[cpu]));
	}
	while (bare_source(&storm.bare, NMI).accounts.hits < wanted) {
		bare_command(&storm.bare, KSONDE_CMD_FLUSH);
		usleep(20000);
	}
	bare_command(&storm.bare, KSONDE_CMD_STOP);
	__atomic_store_n(&storm.over, true, __ATOMIC_RELAXED);
	for (int cpu = 0; cpu < CPUS; cpu++)
		pthread_join(stormers[cpu].thread, NULL);

	for (int cpu = 0; cpu < CPUS; cpu++) {
		struct ksonde_accounts accounts = bare_cpu_accounts(&storm.bare, cpu);
		const struct seen *seen = &storm.seen[cpu];

		bare_drain(&storm.bare, cpu, check, &storm);
		TH_LOG("cpu %d: %llu hits, %llu delivered, %llu filtered, %llu lost full, %llu nested",
		       cpu, accounts.hits, accounts.delivered, accounts.filtered,
		       accounts.lost[KSONDE_LOSS_FULL], accounts.lost[KSONDE_LOSS_NESTED]);
		EXPECT_EQ(0, seen->torn);
		EXPECT_EQ(0, seen->repeated);
		EXPECT_EQ(accounts.delivered, seen->samples);
		EXPECT_EQ(accounts.hits,
			  accounts.delivered + accounts.filtered + all_lost(&accounts));
		/* Or the test has not reached what it is for. */
		EXPECT_GT(accounts.lost[KSONDE_LOSS_NESTED], 0);
		for (int source = 0; source < SOURCES; source++)
			EXPECT_GT(seen->by_source[source], 0);
	}
	nmi = bare_source(&storm.bare, NMI);
	TH_LOG("%llu NMIs, %llu delivered", nmi.accounts.hits, nmi.accounts.delivered);
	EXPECT_EQ(nmi.accounts.delivered,
		  storm.seen[0].by_source[NMI] + storm.seen[1].by_source[NMI]);

	ASSERT_EQ(0, unload_module("nmi_pmu"));
}

/* Each hit counts in both kinds of map. Its read of user memory calls for the NMIs. */
static void load_counting_script(const struct bare *bare)
{
	const uint16_t key = FIRST_VARIABLE, sum = key + 1;
	struct assembly code = {};

	assembly_map(&code, KSONDE_MAP_COUNT, 1, 12);
	assembly_map(&code, KSONDE_MAP_VALUE, 1, 12);
	EMIT(&code, READ, key, assembly_constant(&code, (uintptr_t)bare), .n = 1);
	EMIT(&code, RANDOM, key);
	EMIT(&code, AND, key, key, assembly_constant(&code, 7));
	EMIT(&code, MAP_UPDATE, 0, key, .imm = 0);
	EMIT(&code, MAP_ADD, sum, key, assembly_constant(&code, 1), .imm = 1);
	assembly_return(&code, 0);
	bare_load_script(bare, &code);
	for (int kind = 0; kind < SOURCES; kind++)
		bare_add_bound(bare, source_of_kind(kind), 0);
}

TEST(maps_lose_no_count_to_nmis_while_they_are_taken)
{
	/* KASAN makes each NMI many times as slow. */
	uint64_t wanted = access("/sys/kernel/debug/kmemleak", F_OK) ? 200000 : 20000,
		 totals[2] = {};
	struct session_request request = { KSONDE_MODE_SCRIPT, .unwind = KSONDE_UNWIND_NONE,
					   .buffer_size = KSONDE_MIN_BUFFER_SIZE,
					   .max_overhead = 100 };
	struct stormer stormers[CPUS];
	struct storm storm = {};
	struct ksonde_accounts accounts;

	ASSERT_EQ(0, load_module("nmi_pmu"));
	storm.bare = bare_create(request, false);
	load_counting_script(&storm.bare);
	bare_command(&storm.bare, KSONDE_CMD_START);
	for (int cpu = 0; cpu < CPUS; cpu++) {
		stormers[cpu] = (struct stormer){ &storm, cpu };
		ASSERT_EQ(0,
			  pthread_create(&stormers[cpu].thread, NULL, make_storm, &stormers[cpu]));
	}
	for (int round = 0; !storm.over; round++) {
		if (bare_source(&storm.bare, NMI).accounts.hits >= wanted) {
			bare_command(&storm.bare, KSONDE_CMD_STOP);
			__atomic_store_n(&storm.over, true, __ATOMIC_RELAXED);
		}
		for (int map = 0; map < 2; map++)
			totals[map] += bare_take_total(&storm.bare, map,
						       round % 2 ? KSONDE_MAP_TAKE_VALUES :
								   KSONDE_MAP_TAKE);
	}
	for (int cpu = 0; cpu < CPUS; cpu++) {
		pthread_join(stormers[cpu].thread, NULL);
		EXPECT_GT(bare_cpu_accounts(&storm.bare, cpu).delivered, 0);
	}
	accounts = bare_status(&storm.bare).accounts;
	EXPECT_EQ(accounts.hits, accounts.delivered + all_lost(&accounts));
	for (int map = 0; map < 2; map++) {
		uint64_t full = bare_script_status(&storm.bare).full[map];

		TH_LOG("map %d: %llu hits, %lu counted, %lu found it full", map, accounts.delivered,
		       totals[map], full);
		EXPECT_EQ(accounts.delivered, totals[map] + full);
	}
	ASSERT_EQ(0, unload_module("nmi_pmu"));
}

TEST_HARNESS_MAIN
