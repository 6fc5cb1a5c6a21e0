// SPDX-License-Identifier: GPL-2.0-only
/* The module's walks of runtimes, run here on memory that is made up. */
#include "base/memory.h"
#include "lib/walk/walk_env.h"
#include "stack/runtime/walk.h"

#include "kselftest_harness.h"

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

#define STUB 0x100000
#define STUB_FRAME_SIZE 2048
#define FRAME_SIZE_OFFSET 8
#define STACK 0x7000000
#define OLD_RETURN_ADDRESS 0x400000

static bool read_stub_and_used_stack(struct walk_env *env, u64 address, u64 *value)
{
	*value = address >= STACK		     ? OLD_RETURN_ADDRESS :
		 address == STUB + FRAME_SIZE_OFFSET ? STUB_FRAME_SIZE / sizeof(u64) :
						       0;
	return true;
}

static enum ks_code other_code(struct walk_env *env, u64 address)
{
	return KS_OTHER_CODE;
}

TEST(a_stub_that_is_still_saving_registers_has_no_caller)
{
	struct walk_env *env = env_with(&(struct ksonde_runtime){ KSONDE_JAVA, 17 });
	const struct ksonde_span code = { STUB, STUB + 4096 };

	env->read = read_stub_and_used_stack;
	env->code_at = other_code;
	env->send_place = drop_place;
	for (u64 size = 16; size <= STUB_FRAME_SIZE; size += 8) {
		struct ks_bare_frame frame = { STUB + 100, STACK, STACK + size - 16,
					       .is_interrupted = true };
		u64 frames[4], *next = frames;

		walk_env_begin(env);
		env->walk.jvm =
			(struct ks_jvm){ env->walk.seed,
					 { [KSONDE_JVM_SIZEOF_NMETHOD] = 1,
					   [KSONDE_JVM_BLOB_FRAME_SIZE] = FRAME_SIZE_OFFSET },
					 code,
					 .heaps = { { code, .shift = 12 } } };
		ASSERT_EQ(size == STUB_FRAME_SIZE ? KSONDE_END_NONE : KSONDE_END_RUNTIME,
			  ks_walk_step(&env->walk, &frame, &next, frames + 4));
	}
}

TEST_HARNESS_MAIN
