// SPDX-License-Identifier: GPL-2.0-only
/*
 * versus_lbr write|judge FILE SAMPLES SCENE: runs a scene on the model of a 32-entry LBR.
 * "write" makes FILE, a perf.data. "judge" reads FILE, which is what "perf script" or "ksonde
 * export -f perf-script" made of that, and prints how many stacks are whole and true, how many
 * are true but lack their root, and how many are false.
 *
 * A SCENE is "chain", "callers", or a perf.data file whose whole stacks 100 processes replay.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "input/inputs.h"
#include "lib/fakes/lbr_model.h"
#include "profile/builder.h"

#define LBR_SIZE 32
#define FIRST_PID 1000
#define PROCESSES 100
#define TURN 40 /* the samples of one process in a row */
#define ROUND 600 /* about what fits perf's default buffer */
#define FILE_SPACING (32 << 20)

struct stage {
	struct perf_file file;
	FILE *script; /* when judging */
	uint64_t samples, whole, partial, wrong, deep;
	uint64_t seed;
	struct idmap distinct;
};

static uint32_t chance(struct stage *stage, uint32_t below)
{
	stage->seed = stage->seed * 6364136223846793005 + 1442695040888963407;
	return (stage->seed >> 33) % below;
}

/* Both tools print file offsets, and each file is mapped at a multiple of the spacing. */
static void judge(struct stage *stage, const struct lbr_model *model)
{
	uint32_t depth = model->depth;
	bool is_true = true, has_leaf = false;
	char line[4096];

	while (fgets(line, sizeof(line), stage->script) && (*line != '\n' || !has_leaf)) {
		if (*line != '\t' || strstr(line, "(inlined)"))
			continue;
		if (has_leaf)
			is_true &= depth && strtoull(line, NULL, 16) ==
						    model->calls[--depth].from % FILE_SPACING;
		has_leaf = true;
	}
	/* What perf prints for an empty ring is not its stitcher's doing. */
	is_true |= !model->slots[model->top].from;
	stage->wrong += !is_true;
	stage->whole += is_true && !depth && has_leaf;
	stage->partial += is_true && depth;
}

static void sample(struct stage *stage, const struct lbr_model *model, uint64_t ip)
{
	uint64_t hash = ip % FILE_SPACING;

	if (stage->script) {
		judge(stage, model);
		return;
	}
	for (uint32_t i = 0; i < model->depth; i++)
		hash = XXH3_64bits_withSeed(&hash, sizeof(hash),
					    model->calls[i].from % FILE_SPACING);
	idmap_set(&stage->distinct, 0, hash, true);
	stage->deep += model->depth > LBR_SIZE;
	lbr_model_sample(model, &stage->file, 0, ip);
	if (!(++stage->samples % ROUND))
		perf_file_round(&stage->file);
}

/* 43 functions under the entry code. The 31st loops, and its first samples still see the root. */
static void run_chain(struct stage *stage, uint64_t samples)
{
	struct lbr_model model = { FIRST_PID, LBR_SIZE };
	unsigned int functions[44] = {};

	for (unsigned int i = 1; i < ARRAY_SIZE(functions); i++)
		functions[i] = 10 + i;
	lbr_model_exec(&stage->file, model.pid);
	for (uint64_t i = 0; i < samples; i++) {
		uint32_t leaf = chance(stage, 10) ? 43 : 32 + chance(stage, 11);

		sample(stage, &model, lbr_model_enter(&model, functions, 1 + (i < 20 ? 31 : leaf)));
	}
}

/*
 * main calls one of two functions, and each runs the same tail of 40 for about 20 samples.
 * The way down from the caller is sampled in one switch of three.
 */
static void run_callers(struct stage *stage, uint64_t samples)
{
	struct lbr_model model = { FIRST_PID, LBR_SIZE };
	unsigned int functions[43] = { 0, 10, 11 };

	for (unsigned int i = 3; i < ARRAY_SIZE(functions); i++)
		functions[i] = 10 + i;
	lbr_model_exec(&stage->file, model.pid);
	for (uint64_t i = 0; i < samples; i++) {
		uint32_t count = ARRAY_SIZE(functions);

		if (!i || !chance(stage, 20)) {
			functions[2] = functions[2] == 11 ? 12 : 11;
			if (!i || !chance(stage, 3))
				count = 20 + chance(stage, 12);
		}
		sample(stage, &model, lbr_model_enter(&model, functions, count));
	}
}

static struct profile *read_stacks(const char *path)
{
	struct profile *profile = profile_create();
	struct profile_builder *builder = profile_builder_create(profile);
	const struct names_options names = { .recording = true };
	struct inputs inputs CLEANUP(inputs_release) = { profile_builder_sink(builder),
							 { &names } };
	struct recording_outcome outcome;
	struct error *error;
	size_t kept = 0;

	profile->keeps_samples = true;
	error = inputs_read(&inputs, path, &outcome);
	profile_builder_finish(builder);
	vector_for_each(taken, &profile->samples)
		if (!taken->truncated && taken->site)
			profile->samples.items[kept++] = *taken;
	profile->samples.count = kept;
	if (error || !kept) {
		fprintf(stderr, "%s\n", error ? error->message : "there are no whole stacks");
		exit(1);
	}
	return profile;
}

static uint64_t base_of(const struct lbr_model *model, uint32_t file)
{
	return MODEL_BASE + ((uint64_t)model->pid << 32) + (uint64_t)file * FILE_SPACING;
}

static void replay(struct stage *stage, const struct profile *profile, struct lbr_model *model,
		   size_t index)
{
	const struct profile_site *sites = profile->sites.items;
	uint32_t site = profile->samples.items[index % profile->samples.count].site;
	const struct profile_frame *callee = &profile->frames.items[sites[site].frame];
	uint64_t ip = base_of(model, callee->file) + callee->address;
	struct perf_file_branch calls[MODEL_MAX_DEPTH];
	size_t first = MODEL_MAX_DEPTH;

	while ((site = sites[site].caller) && first) {
		const struct profile_frame *frame = &profile->frames.items[sites[site].frame];

		calls[--first] = (struct perf_file_branch){
			base_of(model, frame->file) + frame->address,
			base_of(model, callee->file) + callee->function_start,
		};
		callee = frame;
	}
	lbr_model_go(model, calls + first, MODEL_MAX_DEPTH - first);
	sample(stage, model, ip);
}

/* Each process starts with an empty ring, somewhere else in the recording. */
static void run_program(struct stage *stage, uint64_t samples, const char *path)
{
	struct profile *profile CLEANUP(profile_destroy_cleanup) = read_stacks(path);
	AUTO_FREE struct lbr_model *models = xcalloc(PROCESSES, sizeof(*models));

	for (uint32_t i = 0; i < PROCESSES; i++) {
		models[i] = (struct lbr_model){ FIRST_PID + i, LBR_SIZE, .top = i % LBR_SIZE };
		perf_file_exec(&stage->file, models[i].pid, "model");
		vector_for_each(file, &profile->files) {
			if (!file->path || *file->path != '/')
				continue;
			perf_file_map(&stage->file, models[i].pid,
				      base_of(&models[i], file - profile->files.items), file->path);
			if (!i)
				perf_file_build_id(&stage->file, file->path, file->path);
		}
	}
	for (uint64_t i = 0; i < samples; i++) {
		size_t process = i / TURN % PROCESSES;

		replay(stage, profile, &models[process],
		       process * profile->samples.count / PROCESSES + i / TURN / PROCESSES * TURN +
			       i % TURN);
	}
}

int main(int argc, char **argv)
{
	struct stage stage = { { { lbr_model_event("cycles") }, .lbr_size = LBR_SIZE } };
	uint64_t samples;

	if (argc != 5)
		return 2;
	if (strcmp(argv[1], "write") != 0) {
		stage.script = fopen(argv[2], "re");
		if (!stage.script)
			return 1;
	}
	samples = strtoull(argv[3], NULL, 10);
	perf_file_open(&stage.file, stage.script ? "/dev/null" : argv[2]);
	if (!strcmp(argv[4], "chain"))
		run_chain(&stage, samples);
	else if (!strcmp(argv[4], "callers"))
		run_callers(&stage, samples);
	else
		run_program(&stage, samples, argv[4]);
	perf_file_close(&stage.file);
	if (stage.script)
		printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", stage.whole, stage.partial,
		       stage.wrong);
	else
		printf("%zu %" PRIu64 "\n", stage.distinct.count, stage.deep);
	return 0;
}
