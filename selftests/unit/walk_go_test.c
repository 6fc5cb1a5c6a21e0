// SPDX-License-Identifier: GPL-2.0-only
/* Stops the threads of a stripped Go program at random moments, and walks them. */
#include <dirent.h>
#include <fcntl.h>
#include <ksonde/unwind_step.h>
#include <sys/ptrace.h>

#include "binary/go.h"
#include "lib/run.h"
#include "lib/walk/live_walk.h"
#include "unwind/instruction.h"

#include "kselftest_harness.h"

#define ROUNDS 400
#define INTERRUPTED 0x401234
#define ITS_LINK 0x405678

struct survey {
	struct live_process *process;
	struct go_table *functions;
	unsigned int stacks, complete, guessed, in_clock, clock_with_callers;
};

static const char *name_at(struct survey *survey, uint64_t address)
{
	const struct live_mapping *mapping = live_mapping_at(survey->process, address);
	struct go_function function;

	if (!mapping || binary_fd(mapping->binary) < 0)
		return "[vdso]";
	survey->functions = survey->functions ?: go_table_open(mapping->binary);
	binary_address_of(mapping->binary, address - mapping->start + mapping->offset, &address);
	for (uint32_t i = 0; survey->functions && i < survey->functions->function_count; i++) {
		if (go_table_function(survey->functions, i, &function) && address < function.end)
			return function.name;
	}
	return "?";
}

static void judge(struct survey *survey)
{
	const struct live_process *process = survey->process;
	AUTO_FREE char *names = xstrdup("");

	for (uint32_t i = 0; i < process->result.frame_count && i < 16; i++) {
		AUTO_FREE char *before = names;

		names = xasprintf("%s %s", before, name_at(survey, process->frames[i]));
	}
	survey->stacks++;
	survey->complete += process->result.end == KSONDE_END_COMPLETE;
	survey->guessed += process->result.guessed;
	if (process->result.end != KSONDE_END_COMPLETE && survey->stacks - survey->complete < 10)
		printf("# end %d:%s\n", process->result.end, names);
	if (!strstr(names, "[vdso]") || (!strstr(names, "time.now") && !strstr(names, "walltime")))
		return;
	survey->in_clock++;
	survey->clock_with_callers += !!strstr(
		names,
		" time.now time.Now main.readClock main.tick main.main runtime.main runtime.goexit");
}

static void sample(struct survey *survey, pid_t thread)
{
	int status;

	if (ptrace(PTRACE_SEIZE, thread, 0, 0) || ptrace(PTRACE_INTERRUPT, thread, 0, 0) ||
	    waitpid(thread, &status, __WALL) != thread)
		return;
	live_take_registers(survey->process, thread);
	live_walk_by_table(survey->process);
	ptrace(PTRACE_DETACH, thread, 0, status >> 16 ? 0 : WSTOPSIG(status));
	judge(survey);
}

static void survey_program(struct __test_metadata *_metadata, const char *program)
{
	struct started started = start_shell("%s", program);
	struct survey survey = { .process = live_open(started.pid) };
	AUTO_FREE char *path = xasprintf("/proc/%d/task", started.pid);
	const struct dirent *thread;
	DIR *threads;

	ASSERT_TRUE(started_says(&started, "ready"));
	threads = opendir(path);
	ASSERT_NE(NULL, threads);
	for (int i = 0; i < ROUNDS; i++) {
		for (rewinddir(threads); (thread = readdir(threads));)
			sample(&survey, (pid_t)strtol(thread->d_name, NULL, 10));
		usleep(300);
	}
	closedir(threads);
	TH_LOG("%u of %u complete; %u of %u in the clock have their callers", survey.complete,
	       survey.stacks, survey.clock_with_callers, survey.in_clock);
	EXPECT_GE(survey.stacks, ROUNDS);
	EXPECT_GE(survey.complete * 100, survey.stacks * 99);
	EXPECT_EQ(0, survey.guessed);
	EXPECT_GT(survey.in_clock, 0);
	EXPECT_GE(survey.clock_with_callers * 100, survey.in_clock * 95);
}

TEST(stripped_program_has_complete_stacks)
{
	survey_program(_metadata, "walk_go-stripped");
}

TEST(position_independent_program_has_complete_stacks)
{
	survey_program(_metadata, "walk_go-pie");
}

struct ksonde_thread {
	__u64 registers[32];
};

static bool ksonde_thread_read(const struct ksonde_thread *thread, __u64 address, __u64 *value)
{
	*value = *(const __u64 *)address;
	return true;
}

static __u64 ksonde_thread_register(const struct ksonde_thread *thread, unsigned int number)
{
	return thread->registers[number];
}

/* The code of a function in a workload, and the table of that. */
static struct piece load_code(const char *workload, const char *name, struct unwind_table **table)
{
	const char *path = beside_test(workload);
	struct go_function function = { .name = "" };
	struct go_table *functions;
	struct binary *binary;
	struct cache_key key;
	uint64_t offset, size;

	if (binary_open(open(path, O_RDONLY), path, &binary) ||
	    unwind_table_key(binary, NULL, &key) || unwind_table_get(binary, &key, NULL, table))
		abort();
	functions = go_table_open(binary);
	for (uint32_t i = 0; strcmp(function.name, name); i++) {
		if (i == functions->function_count || !go_table_function(functions, i, &function))
			abort();
	}
	if (!binary_offset_of(binary, function.start, &offset))
		abort();
	size = function.end - function.start;
	return (struct piece){ binary_header(binary)->e_machine, offset, size,
			       binary_load(binary, offset, size, size) };
}

/* The byte before it may belong to an instruction that moved the stack pointer. */
TEST(preempted_code_is_looked_up_at_the_interrupted_instruction)
{
	const __u64 stack[] = { INTERRUPTED };
	struct ksonde_cursor cursor = ksonde_cursor_at(0, (uintptr_t)stack, ~0ULL);
	struct unwind_table *table;
	struct piece code = load_code("workloads/walk_go-stripped", "runtime.asyncPreempt", &table);

	EXPECT_EQ(KSONDE_STEPPED, ksonde_step(&cursor, ksonde_table_find(&table->parts, code.start),
					      NULL, KSONDE_MACHINE_X86_64));
	EXPECT_EQ(INTERRUPTED, cursor.pc);
}

TEST(morestack_has_its_caller_until_it_changes_stacks_and_its_goroutine_after)
{
	const __u64 stack[] = { INTERRUPTED };
	struct unwind_table *table;
	struct piece code = load_code("workloads/walk_go-stripped", "runtime.morestack", &table);
	struct instruction instruction = {};
	uint32_t at = 0;

	for (; !instruction.loses_sp; at += instruction.length) {
		const struct ksonde_rule *rule = ksonde_table_find(&table->parts, code.start + at);
		struct ksonde_cursor cursor = ksonde_cursor_at(0, (uintptr_t)stack, ~0ULL);

		ASSERT_EQ(KSONDE_RULE_STACK, rule->kind)
		TH_LOG("at +%u", at);
		ASSERT_EQ(KSONDE_STEPPED, ksonde_step(&cursor, rule, NULL, code.machine));
		ASSERT_EQ((uintptr_t)(stack + 1), cursor.sp);
		instruction = decode(&code, at);
	}
	EXPECT_EQ(KSONDE_RULE_GOROUTINE, ksonde_table_find(&table->parts, code.start + at)->kind);
}

/* The handler pushed the link register, and put the interrupted address there instead. */
TEST(each_instruction_of_arm64_preemption_leads_to_the_interrupted_registers)
{
	__u64 stack[256] = { [254] = ITS_LINK }, top = (uintptr_t)(stack + 256), sp = top - 16,
	      link;
	struct ksonde_thread thread = { .registers[ARM64_LR] = INTERRUPTED };
	struct unwind_table *table;
	struct piece code = load_code("workloads/walk_go-arm64", "runtime.asyncPreempt", &table);
	struct instruction instruction = {};

	for (uint32_t at = 0; instruction.flow == FLOW_NEXT || instruction.flow == FLOW_CALL;
	     at += instruction.length) {
		const struct ksonde_rule *rule = ksonde_table_find(&table->parts, code.start + at);
		struct ksonde_cursor cursor = ksonde_cursor_at(0, sp, ~0ULL);

		ASSERT_EQ(KSONDE_STEPPED, ksonde_step(&cursor, rule, &thread, code.machine))
		TH_LOG("at +%u", at);
		ASSERT_EQ(INTERRUPTED, cursor.pc);
		ASSERT_EQ(top, cursor.sp);
		ASSERT_EQ(KSONDE_STEPPED,
			  ksonde_cursor_register(&cursor, &thread, code.machine, ARM64_LR, &link));
		ASSERT_EQ(ITS_LINK, link);

		instruction = decode(&code, at);
		sp += instruction.sp_change;
		/* The address moves to the bottom of the frame, and from there to x27. */
		if (instruction.sp_change < 0) {
			*(__u64 *)sp = INTERRUPTED;
			thread.registers[ARM64_LR] = 0;
		} else if (instruction.sp_change) {
			thread.registers[27] = INTERRUPTED;
		}
	}
	EXPECT_EQ(top, sp);
}

TEST_HARNESS_MAIN
