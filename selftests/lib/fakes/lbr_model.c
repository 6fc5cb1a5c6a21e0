// SPDX-License-Identifier: GPL-2.0-only
#include "lib/fakes/lbr_model.h"

#include <stdlib.h>
#include <sys/auxv.h>

#include "binary/debugfile.h"

#define FIRST_FUNCTION 10
/* Past the first instruction, which on arm64 may be a landing pad with other rules. */
#define INTO_FUNCTION 8

#define TEN(each, tens)                                                                     \
	each(tens##0) each(tens##1) each(tens##2) each(tens##3) each(tens##4) each(tens##5) \
		each(tens##6) each(tens##7) each(tens##8) each(tens##9)
#define ALL(each) TEN(each, 1) TEN(each, 2) TEN(each, 3) TEN(each, 4) TEN(each, 5) TEN(each, 6)
#define DEFINE(number)                 \
	static void f##number(void)    \
	{                              \
		exit(number + rand()); \
	}
#define LIST(number) f##number,

ALL(DEFINE)

static void (*const functions[])(void) = { ALL(LIST) };

struct perf_file_event lbr_model_event(const char *name)
{
	return (struct perf_file_event){
		.name = name,
		.period = 100000,
		.sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
			       PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES |
			       PERF_SAMPLE_BRANCH_HW_INDEX,
	};
}

void lbr_model_go(struct lbr_model *model, const struct perf_file_branch *calls, uint32_t depth)
{
	uint32_t shared = 0;

	while (shared < depth && shared < model->depth &&
	       !memcmp(&calls[shared], &model->calls[shared], sizeof(*calls)))
		shared++;
	for (; model->depth > shared; model->depth--) {
		model->slots[model->top].from = 0;
		model->top = (model->top + model->size - 1) % model->size;
	}
	for (; model->depth < depth; model->depth++) {
		model->top = (model->top + 1) % model->size;
		model->slots[model->top] = calls[model->depth];
		model->calls[model->depth] = calls[model->depth];
	}
}

size_t lbr_model_read(const struct lbr_model *model, struct perf_file_branch *entries)
{
	size_t count = 0;

	for (; count < model->size; count++) {
		entries[count] = model->slots[(model->top + model->size - count) % model->size];
		if (!entries[count].from)
			break;
	}
	return count;
}

void lbr_model_sample(const struct lbr_model *model, struct perf_file *file, uint32_t event,
		      uint64_t ip)
{
	struct perf_file_branch entries[MODEL_MAX_LBR];
	struct perf_file_sample sample = { event, model->pid, .ip = ip, .branches = entries };

	sample.branch_count = lbr_model_read(model, entries);
	if (model->index != INDEX_ZERO)
		sample.lbr_top = model->index == INDEX_TRUE ? model->top : UINT64_MAX;
	perf_file_sample(file, &sample);
}

void lbr_model_exec(struct perf_file *file, uint32_t pid)
{
	AUTO_FREE char *path = realpath("/proc/self/exe", NULL);

	perf_file_exec(file, pid, "model");
	perf_file_map(file, pid, MODEL_BASE, path);
	perf_file_build_id(file, path, path);
}

uint64_t lbr_model_address(unsigned int function)
{
	static uint64_t entry_offset;

	if (!entry_offset) {
		struct binary *self CLEANUP(binary_close_cleanup) =
			debugfile_open("/proc/self/exe");

		if (!binary_offset_of(self, binary_header(self)->e_entry, &entry_offset))
			abort();
	}
	return MODEL_BASE + entry_offset + INTO_FUNCTION +
	       (function ? (uintptr_t)functions[function - FIRST_FUNCTION] - getauxval(AT_ENTRY) :
			   0);
}

uint64_t lbr_model_own_address(uint64_t address)
{
	return address - lbr_model_address(0) + getauxval(AT_ENTRY) + INTO_FUNCTION;
}

uint64_t lbr_model_enter(struct lbr_model *model, const unsigned int *numbers, uint32_t count)
{
	struct perf_file_branch calls[MODEL_MAX_DEPTH];

	for (uint32_t i = 0; i + 1 < count; i++) {
		calls[i].from = lbr_model_address(numbers[i]);
		calls[i].to = lbr_model_address(numbers[i + 1]) - INTO_FUNCTION;
	}
	lbr_model_go(model, calls, count - 1);
	return lbr_model_address(numbers[count - 1]) + 1;
}
