// SPDX-License-Identifier: GPL-2.0-only
/* An input is a struct walk_tape: a runtime's description, and memory that may say anything. */
#include <assert.h>
#include <stdlib.h>

#include "fuzz/fuzzer.h"
#include "lib/walk/walk_env.h"
#include "resolve/places.h"
#include "stack/runtime/walk.h"

#define MOST_FRAMES 48
/* A unit of the budget pays for a few reads. */
#define MOST_QUESTIONS (8 * KS_BUDGET)

static struct walk_env env;
static struct places places;
static const struct walk_tape *tape;
static size_t answers, questions;

/* The answers go round, as a circle in memory would. */
static u64 next_answer(void)
{
	assert(questions < MOST_QUESTIONS);
	return tape->answers[questions++ % answers];
}

static bool read_word(struct walk_env *unused, u64 address, u64 *value)
{
	*value = next_answer();
	return *value != TAPE_FAULT;
}

static enum ks_code code_at(struct walk_env *unused, u64 address)
{
	return next_answer() % (KS_OTHER_CODE + 1);
}

/* The tool would end the run over a record that it takes for damaged. */
static bool send_place(struct walk_env *unused)
{
	assert(places_add(&places, &env.walk.place));
	return true;
}

static void walk_once(u64 *frames, u64 *merged, struct ksonde_runs *runs)
{
	struct ks_bare_frame frame = { tape->pc, tape->sp, tape->fp,
				       .is_interrupted = tape->flags & TAPE_INTERRUPTED,
				       .has_registers = tape->flags & TAPE_HAS_REGISTERS };
	const u64 loop = tape->bias + tape->runtime.loop[0].start;
	const struct ksonde_native_stack native = { (u64[]){ loop, 1, loop }, tape->registers, 3,
						    KSONDE_END_COMPLETE };
	u64 *next = frames;
	u8 end;

	questions = 0;
	walk_env_begin(&env);
	if (frame.pc)
		while (!ks_walk_step(&env.walk, &frame, &next, frames + MOST_FRAMES))
			;
	if (ks_walk_list(&env.walk, &native, runs, MOST_FRAMES))
		ksonde_merge_runs(runs, &native, merged, MOST_FRAMES, &end);
}

void fuzz_one(const uint8_t *bytes, size_t size)
{
	AUTO_FREE struct walk_tape *copy = memcpy(xmalloc(size), bytes, size);
	AUTO_FREE u64 *frames = xmalloc(MOST_FRAMES * sizeof(u64));
	AUTO_FREE u64 *merged = xmalloc(MOST_FRAMES * sizeof(u64));
	AUTO_FREE struct ksonde_runs *runs = xmalloc(sizeof(*runs) + MOST_FRAMES * sizeof(u64));
	struct spaces spaces = {};

	if (size < sizeof(*tape) + sizeof(u64) || ks_runtime_fault(&copy->runtime))
		return;
	tape = copy;
	answers = (size - sizeof(*tape)) / sizeof(u64);
	places = (struct places){ &spaces };
	memset(&env, 0, sizeof(env));
	env.read = read_word;
	env.code_at = code_at;
	env.send_place = send_place;
	env.walk.memo = env.memo;
	env.walk.space = 1;
	env.walk.thread_pointer = tape->thread_pointer;
	*env.walk.loaded = (struct ks_loaded_runtime){ &tape->runtime, { 0, U64_MAX }, tape->bias };
	env.walk.loaded_count = 1;
	memcpy(env.registers, tape->registers, sizeof(env.registers));
	/* The second walk meets what the first has remembered. */
	walk_once(frames, merged, runs);
	walk_once(frames, merged, runs);
	places_release(&places);
}

/* An answer means something only in its place. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned int seed)
{
	size_t skipped = rand_r(&seed) % 4 ? offsetof(struct walk_tape, pc) : 0;

	if (size <= skipped || rand_r(&seed) % 8 == 0)
		return LLVMFuzzerMutate(bytes, size, room);
	fuzz_mutate_in_place(bytes + skipped, size - skipped, &seed);
	return size;
}
