// SPDX-License-Identifier: GPL-2.0-only
/* Walks copies of this program's own stack, and checks how walks end. */
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "lib/walk/live_walk.h"

#include "kselftest_harness.h"

#define APART __attribute__((noinline, noclone))
/* Notes the frame that a walk must give for the caller of this function. */
#define CALL(call)                                                            \
	do {                                                                  \
		callers[depth++] = (uint64_t)__builtin_return_address(0) - 1; \
		call;                                                         \
		asm volatile("" : : : "memory");                              \
	} while (0)

static struct live_process *process;
static uint64_t callers[LIVE_MAX_FRAMES];
static unsigned int depth;

static APART void capture(void)
{
	ucontext_t context;

	process = live_open(getpid());
	CALL(getcontext(&context));
	live_take_context(process, &context);
	live_copy_stack(process, 0, SIZE_MAX);
	live_walk(process, LIVE_MAX_FRAMES);
}

static APART void descend(unsigned int levels) /* NOLINT(misc-no-recursion) */
{
	char ballast[5000];

	asm volatile("" : : "r"(ballast) : "memory");
	CALL(levels ? descend(levels - 1) : capture());
}

static bool starts_with_callers(void)
{
	for (unsigned int i = 0; i < depth; i++) {
		if (process->frames[i + 1] != callers[depth - 1 - i])
			return false;
	}
	return process->result.frame_count > depth;
}

/* Overwrites a return address in the copy, and walks again. */
static void replace_caller(uint64_t frame, uint64_t return_address)
{
	uint64_t *words = (uint64_t *)process->copy->bytes;

	for (size_t i = 0; i < process->copy->size / sizeof(*words); i++) {
		if (words[i] == frame + 1)
			words[i] = return_address;
	}
	live_walk(process, LIVE_MAX_FRAMES);
}

TEST(large_frames_lead_to_the_entry_point)
{
	descend(100);
	EXPECT_TRUE(starts_with_callers());
	EXPECT_EQ(KSONDE_END_COMPLETE, process->result.end);
	EXPECT_FALSE(process->result.guessed);
}

TEST(a_stack_that_just_fits_is_complete)
{
	uint32_t count;

	descend(3);
	count = process->result.frame_count;
	live_walk(process, count);
	EXPECT_EQ(KSONDE_END_COMPLETE, process->result.end);
	live_walk(process, count - 1);
	EXPECT_EQ(KSONDE_END_DEPTH, process->result.end);
	EXPECT_EQ(count - 1, process->result.frame_count);
}

TEST(the_end_of_the_copy_is_a_late_table)
{
	descend(20);
	process->copy->size = 30000;
	live_walk(process, LIVE_MAX_FRAMES);
	EXPECT_EQ(KSONDE_END_TABLE_LATE, process->result.end);
	EXPECT_GT(process->result.frame_count, 4);
	EXPECT_LT(process->result.frame_count, 9);
}

TEST(a_return_outside_all_code_is_a_bad_frame_and_zero_is_no_root)
{
	descend(0);
	replace_caller(callers[0], 0x1234);
	EXPECT_EQ(KSONDE_END_BAD_FRAME, process->result.end);
	EXPECT_EQ(2, process->result.frame_count);
	replace_caller(0x1233, 0);
	EXPECT_EQ(KSONDE_END_ZERO_RETURN, process->result.end);
	EXPECT_EQ(2, process->result.frame_count);
}

TEST(a_frame_pointer_that_leads_nowhere_adds_no_frame)
{
	void *code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t *words;

	capture();
	words = (uint64_t *)process->copy->bytes;
	process->copy->pc = (uint64_t)code;
	for (size_t i = 0; i < ARRAY_SIZE(process->copy->registers); i++)
		process->copy->registers[i] = process->copy->start;
	words[0] = process->copy->start + 16;
	words[1] = (uint64_t)code + 101;
	words[3] = 0x1234;
	live_walk(process, LIVE_MAX_FRAMES);
	EXPECT_EQ(KSONDE_END_NO_INFO, process->result.end);
	EXPECT_EQ(2, process->result.frame_count);
	EXPECT_EQ((uint64_t)code + 100, process->frames[1]);
	EXPECT_TRUE(process->result.guessed);
}

static APART void run_coroutine(void)
{
	CALL(descend(2));
}

TEST(a_coroutine_is_complete_at_its_start)
{
	static char stack[256 << 10];
	ucontext_t coroutine, caller;

	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	coroutine.uc_link = &caller;
	makecontext(&coroutine, run_coroutine, 0);
	swapcontext(&caller, &coroutine);
	/* It is returned into, so there is no call to point at. */
	callers[0]++;
	EXPECT_TRUE(starts_with_callers());
	EXPECT_EQ(depth + 1, process->result.frame_count);
	EXPECT_EQ(KSONDE_END_COMPLETE, process->result.end);
}

TEST(function_starts_come_from_unwind_entries)
{
	const struct live_mapping *mapping;
	uint64_t bias, start;

	descend(0);
	mapping = live_mapping_at(process, process->frames[1]);
	bias = mapping->start - mapping->offset;
	ASSERT_TRUE(unwinder_function_start(mapping->unwinder, process->frames[1] - bias, &start));
	EXPECT_EQ((uint64_t)descend, start + bias);
	EXPECT_FALSE(unwinder_function_start(mapping->unwinder, 1, &start));
}

TEST(an_unwinder_reads_its_file_only_at_first)
{
	uint32_t count;
	uint64_t start;

	descend(1);
	count = process->result.frame_count;
	vector_for_each(mapping, &process->mappings) {
		unwinder_destroy(mapping->unwinder);
		mapping->unwinder = unwinder_create(mapping->binary);
		unwinder_function_start(mapping->unwinder, 0, &start);
		close(binary_fd(mapping->binary));
	}
	live_walk(process, LIVE_MAX_FRAMES);
	EXPECT_EQ(KSONDE_END_COMPLETE, process->result.end);
	EXPECT_EQ(count, process->result.frame_count);
}

TEST_HARNESS_MAIN
