// SPDX-License-Identifier: GPL-2.0-only
/* The module's walks of runtimes, run here on real programs that ptrace stops. */
#include "lib/chains.h"
#include "lib/walk/language_walk.h"
#include "lib/walk/walk_env.h"
#include "stack/runtime/walk.h"

#include "kselftest_harness.h"

#define STOPS 600
#define STOPS_FOR_SEEDS 10

/* 0 unless exactly one is running. */
static pid_t running_thread(pid_t pid)
{
	const char *threads =
		run_shell("grep -l ') R ' /proc/%d/task/*/stat | cut -d/ -f5", pid).out;

	return count_lines(threads) == 1 ? strtol(threads, NULL, 10) : 0;
}

static struct folded stop_often(const char *command)
{
	struct started program = start_shell("%s", command);
	pid_t pid = chain_await(&program), thread;
	struct language_walker *walker;
	struct folded folded = {};

	/* By then it has been compiled, and only one thread is at work. */
	usleep(500000);
	while (!(thread = running_thread(pid)))
		usleep(10000);
	walker = language_walker_open(pid);
	for (int stop = 0; stop < STOPS; stop++, usleep(200))
		*vector_add(&folded.lines) = (struct folded_line){
			xstrdup((stop < STOPS_FOR_SEEDS ? language_walk_for_seeds :
							  language_walk)(walker, thread)),
			1
		};
	started_finish(&program, SIGKILL);
	return folded;
}

TEST(each_language_gives_its_chain)
{
	const struct chain *const chains[] = { &python_chain, &java_chain, &node_chain,
					       &php_chain,    &ruby_chain, &perl_chain };

	for (size_t i = 0; i < ARRAY_SIZE(chains); i++) {
		struct folded folded = stop_often(chain_command(chains[i]));

		EXPECT_TRUE(
			chain_holds(&folded, chain_lines(chains[i]->source, chains[i]->frames)));
	}
}

TEST(interpreted_java_is_followed_through_method_handles)
{
	struct folded folded = stop_often(
		xasprintf("%s -Xint -cp %s Handles", java_chain.program, beside_test("workloads")));

	EXPECT_TRUE(chain_holds(&folded, "[root];...;Handles.main:*;..."));
	EXPECT_GT(folded_count(&folded, "...;*invoke*;...;java.lang.StringConcatHelper.*;..."), 0);
}

FIXTURE(tables){};

FIXTURE_VARIANT(tables)
{
	const char *language;
	const struct chain *chain;
};

#define TABLES_OF(language)                   \
	FIXTURE_VARIANT_ADD(tables, language) \
	{                                     \
#language, &language##_chain  \
	}

TABLES_OF(python);
TABLES_OF(php);
TABLES_OF(ruby);
TABLES_OF(perl);

FIXTURE_SETUP(tables)
{
}

FIXTURE_TEARDOWN(tables)
{
}

TEST_F(tables, agree_with_the_headers)
{
	struct started program = start_shell("%s", chain_command(variant->chain));
	const void *runtime = language_walker_runtime(language_walker_open(chain_await(&program)));
	struct ran facts = run_shell("${KSONDE_LAYOUT:-layout-%s}", variant->language);

	started_finish(&program, SIGKILL);
	ASSERT_TRUE(runtime != NULL);
	ASSERT_STATUS(0, facts);
	ASSERT_GT(count_lines(facts.out), 10);
	for (char *name = strtok(facts.out, " "); name; name = strtok(NULL, " ")) {
		const uint16_t *field = runtime + strtoul(strtok(NULL, " "), NULL, 10);

		EXPECT_EQ(strtoul(strtok(NULL, "\n"), NULL, 10), *field) TH_LOG("of %s", name);
	}
}

static size_t reads;

/* Each word leads to itself. */
static bool read_circle(struct walk_env *env, u64 address, u64 *value)
{
	reads++;
	*value = 0x10000;
	return true;
}

/* The reads of one sample of @space, which takes @took_ns if it is long. Samples are 1 ms apart. */
static size_t reads_of_circle(struct walk_env *env, u32 space, u64 took_ns)
{
	const struct ksonde_native_stack native = { .end = KSONDE_END_NO_INFO };
	struct ksonde_runs runs;

	reads = 0;
	env->walk.space = space;
	env->now_ns += 1000000;
	walk_env_begin(env);
	ks_walk_list(&env->walk, &native, &runs, 0);
	if (ks_walk_was_long(&env->walk))
		ks_walk_end_long(&env->walk, env->now_ns + took_ns);
	return reads;
}

static struct walk_env *env_with(const struct ksonde_runtime *runtime)
{
	struct walk_env *env = xcalloc(1, sizeof(*env));

	walk_env_init(env);
	*env->walk.loaded = (struct ks_loaded_runtime){ runtime, .bias = 0x10000 };
	env->walk.loaded_count = 1;
	return env;
}

TEST(slow_walks_get_a_quarter_of_the_cpu_and_cost_no_other_process_its_own)
{
	struct walk_env *env = env_with(&(struct ksonde_runtime){ KSONDE_PYTHON, 13 });
	size_t long_walks = 0;

	env->read = read_circle;
	for (int round = 0; round < 5000; round++) {
		long_walks += reads_of_circle(env, 1, 1000000) > KS_LEAST_BUDGET;
		ASSERT_EQ(KS_BUDGET, reads_of_circle(env, 2, 1000));
	}
	/* That was ten seconds, and each took a millisecond. */
	EXPECT_GT(long_walks, 2400);
	EXPECT_LT(long_walks, 2600);

	long_walks = 0;
	for (u32 forked = 3; forked < 10003; forked++)
		long_walks += reads_of_circle(env, forked, 1000000) > KS_LEAST_BUDGET;
	EXPECT_LT(long_walks, 2600);
}

static bool read_zero(struct walk_env *env, u64 address, u64 *value)
{
	*value = 0;
	return true;
}

static enum ks_code no_code(struct walk_env *env, u64 address)
{
	if (++reads > KS_BUDGET)
		abort();
	return KS_NO_CODE;
}

static bool drop_place(struct walk_env *env)
{
	return false;
}

TEST(a_stub_at_the_top_of_the_address_space_ends_the_walk)
{
	struct walk_env *env = env_with(&(struct ksonde_runtime){ KSONDE_JAVA, 17 });
	const struct ksonde_span code = { 0x100000, 0x200000 };

	env->read = read_zero;
	env->code_at = no_code;
	env->send_place = drop_place;
	for (u64 sp = -64; sp; sp++) {
		struct ks_bare_frame frame = { code.start, sp, .is_interrupted = true };
		u64 frames[4], *next = frames;

		walk_env_begin(env);
		env->walk.jvm = (struct ks_jvm){ env->walk.seed,
						 { [KSONDE_JVM_SIZEOF_NMETHOD] = 1 },
						 code,
						 .heaps = { { code } } };
		EXPECT_EQ(KSONDE_END_RUNTIME, ks_walk_step(&env->walk, &frame, &next, frames + 4));
	}
	EXPECT_GT(reads, 64);
}

TEST_HARNESS_MAIN
