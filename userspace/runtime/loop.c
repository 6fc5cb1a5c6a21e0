// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/loop.h"

#include <stdlib.h>

#include "unwind/input.h"
#include "unwind/instruction.h"

#define MAX_LOOP_SIZE (4 << 20)
/* A function may also reach another by a branch, but seldom from so many places. */
#define LEAST_BRANCHES_TO_COLD_PART 3

/* Its code is to be freed, and is NULL if it cannot be read. */
static struct piece read_function(const struct image *image, uint64_t address, uint64_t size)
{
	uint64_t offset = address - image->code_bias;

	return (struct piece){ binary_header(image->exports.binary)->e_machine, offset, size,
			       binary_load(image->exports.binary, offset, size, MAX_LOOP_SIZE) };
}

static struct ksonde_span function_at(struct unwind_input *input, uint64_t offset)
{
	size_t count = unwind_input_entries_up_to(input, offset);
	struct entry entry = {};

	if (count)
		unwind_input_read_entry(input, count - 1, &entry);
	if (offset - entry.piece.start >= entry.piece.size)
		return (struct ksonde_span){};
	return (struct ksonde_span){ entry.piece.start, entry.piece.start + entry.piece.size };
}

/* The other function that most of the conditional branches out of @piece go to. */
static struct ksonde_span find_cold_part(struct unwind_input *input, const struct piece *piece)
{
	uint64_t most = LEAST_BRANCHES_TO_COLD_PART - 1;
	struct idmap branches = {};
	struct ksonde_span cold = {};
	struct instruction at;

	for (uint32_t position = 0; piece->code && position < piece->size; position += at.length) {
		struct ksonde_span target;
		uint64_t count;

		at = decode(piece, position);
		if (at.flow != FLOW_BRANCH || at.target < piece->size)
			continue;
		target = function_at(input, piece->start + at.target);
		count = idmap_get(&branches, 0, target.start) + 1;
		idmap_set(&branches, 0, target.start, count);
		if (count > most) {
			most = count;
			cold = target;
		}
	}
	idmap_clear(&branches);
	return cold;
}

bool loop_find(const struct image *image, uint64_t address, struct ksonde_span loop[2])
{
	CLEANUP(unwind_input_close_cleanup) struct unwind_input *input = NULL;
	struct piece piece;

	error_free(unwind_input_open(image->exports.binary, NULL, &input));
	if (!input || !address)
		return false;
	loop[0] = function_at(input, address - image->code_bias);
	piece = read_function(image, loop[0].start + image->code_bias, loop[0].end - loop[0].start);
	loop[1] = find_cold_part(input, &piece);
	free((void *)piece.code);
	return loop[0].end;
}

uint64_t loop_tail_call_of(const struct image *image, const char *name)
{
	struct exported function = exports_find(&image->exports, name);
	struct piece piece = read_function(image, function.value, function.size);
	struct instruction at;
	uint64_t target = 0;

	for (uint32_t position = 0; piece.code && position < piece.size && !target;
	     position += at.length) {
		at = decode(&piece, position);
		if (at.flow == FLOW_JUMP && at.target >= piece.size)
			target = function.value + (int32_t)at.target;
	}
	free((void *)piece.code);
	return target;
}
