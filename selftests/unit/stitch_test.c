// SPDX-License-Identifier: GPL-2.0-only
/* Stitching, on a model of the ring that knows the true stacks. */
#include <stdlib.h>

#include "lib/fakes/lbr_model.h"
#include "lib/folded.h"

#include "kselftest_harness.h"

#define PID 100

struct scene {
	struct perf_file file;
	struct lbr_model model;
	uint32_t event;
};

static struct scene *scene_with(struct perf_file file, enum lbr_index index)
{
	struct scene *scene = xcalloc(1, sizeof(*scene));

	scene->file = file;
	scene->file.events[0] = lbr_model_event("cycles");
	scene->model = (struct lbr_model){ PID, file.lbr_size, index, .top = 2 };
	perf_file_open(&scene->file, scratch_path("ksonde.data"));
	lbr_model_exec(&scene->file, PID);
	return scene;
}

static struct scene *scene_of(uint32_t lbr_size, enum lbr_index index)
{
	return scene_with((struct perf_file){ .lbr_size = lbr_size }, index);
}

/* "10-13 20" is the entry code, f10 to f13, and f20. Returns the same as folded frames. */
static char *go(struct scene *scene, const char *stack, uint64_t *ip)
{
	unsigned int functions[MODEL_MAX_DEPTH] = {}, count = 1;
	char *text = xstrdup("model;_start"), *at = (char *)stack;

	while (*at) {
		unsigned int first = strtoul(at, &at, 10);
		unsigned int last = *at == '-' ? strtoul(at + 1, &at, 10) : first;

		for (; first <= last; first++) {
			AUTO_FREE char *before = text;

			functions[count++] = first;
			text = xasprintf("%s;f%u", before, first);
		}
	}
	*ip = lbr_model_enter(&scene->model, functions, count);
	return text;
}

static void pass_unseen(struct scene *scene, const char *stack)
{
	uint64_t ip;

	free(go(scene, stack, &ip));
}

static char *sample(struct scene *scene, const char *stack)
{
	uint64_t ip;
	char *text = go(scene, stack, &ip);

	lbr_model_sample(&scene->model, &scene->file, scene->event, ip);
	return text;
}

static struct folded stitched(struct scene *scene)
{
	struct folded folded;

	perf_file_close(&scene->file);
	folded = folded_read("--stitch-lbr --weight samples");
	folded.info = json_parse(run_shell("ksonde info --json --stitch-lbr").out);
	return folded;
}

static int64_t stacks(const struct folded *folded, const char *kind)
{
	return json_integer_at(folded->info, "user_stacks/%s", kind);
}

static int64_t ended(const struct folded *folded, const char *cause)
{
	return json_integer_at(folded->info, "truncated_stacks/cause=%s/samples", cause);
}

TEST(a_chain_of_frame_pointers_that_reaches_the_root_is_only_guessed)
{
	const uint64_t chain[] = { PERF_CONTEXT_USER, lbr_model_address(10),
				   lbr_model_address(0) + 1 };
	struct perf_file file = { .events = { { "cycles" } } };
	struct folded folded;

	perf_file_open(&file, scratch_path("ksonde.data"));
	lbr_model_exec(&file, PID);
	perf_file_sample(&file, &(struct perf_file_sample){ .pid = PID, .ip = chain[1], chain, 3 });
	perf_file_close(&file);
	folded = folded_read("--weight samples");
	EXPECT_EQ(1, folded_count(&folded, "model;_start;f10"));
	EXPECT_EQ(0, stacks(&folded, "complete"));
	EXPECT_EQ(1, stacks(&folded, "guessed"));
}

TEST(every_lbr_is_stitched_with_and_without_an_index)
{
	for (uint32_t size = 8; size <= 32; size *= 2) {
		for (enum lbr_index index = INDEX_TRUE; index <= INDEX_NONE; index++) {
			struct scene *scene = scene_of(size, index);
			char *truths[30];
			struct folded folded;
			size_t count = 0;

			/* Down to twice the largest ring and back, each sample overlapping the last. */
			for (int last = 14; last <= 69; last += 5)
				truths[count++] = sample(scene, xasprintf("10-%d", last));
			truths[count++] = sample(scene, "10-67");
			folded = stitched(scene);
			for (size_t i = 0; i < count; i++)
				EXPECT_EQ(1, folded_count(&folded, "%s", truths[i]))
			TH_LOG("size %u, index %d:\n%s", size, index, folded.lines_text);
			EXPECT_EQ(count, stacks(&folded, "complete"));
		}
	}
}

TEST(without_the_option_an_lbr_that_lost_its_root_is_truncated)
{
	struct scene *scene = scene_of(8, INDEX_TRUE);
	char *whole = sample(scene, "10-16");
	struct folded folded;

	sample(scene, "10-19");
	/* Fewer calls than slots, and yet no root. */
	sample(scene, "10-14");
	perf_file_close(&scene->file);
	folded = folded_read("--weight samples");
	EXPECT_EQ(1, folded_count(&folded, "%s", whole));
	EXPECT_EQ(1, folded_count(&folded, "model;[truncated];f11;f12;f13;f14"));
	EXPECT_EQ(2, ended(&folded, "lbr_ended"));
}

TEST(an_overlap_that_agrees_in_part_or_in_one_call_is_not_joined)
{
	struct scene *scene = scene_of(8, INDEX_TRUE);
	struct folded folded;

	sample(scene, "10-17");
	/* Its oldest two calls agree, and the third does not. */
	sample(scene, "10-13 30-35");
	/* Only f16's call is in both. */
	sample(scene, "10-24");
	folded = stitched(scene);
	EXPECT_EQ(1, folded_count(&folded, "model;[truncated];f11;f12;f13;f30;...;f35"));
	EXPECT_EQ(1, folded_count(&folded, "model;[truncated];f16;...;f24"));
	EXPECT_EQ(0, stacks(&folded, "stitched"));
	EXPECT_EQ(2, stacks(&folded, "left_unstitched"));
}

TEST(the_root_outlasts_a_return_below_the_lbr_and_a_stray_lbr)
{
	struct scene *scene = scene_of(8, INDEX_TRUE);
	struct folded folded;
	char *again;

	sample(scene, "10-12 30-32");
	sample(scene, "10-17");
	sample(scene, "10-21");
	sample(scene, "10-12 40-59");
	/* Below the ring that the dive left, and on by another call. */
	again = sample(scene, "10-12 30-33");
	folded = stitched(scene);
	EXPECT_EQ(1, folded_count(&folded, "%s", again));
	EXPECT_EQ(4, stacks(&folded, "complete"));
}

static void lose(struct scene *scene)
{
	perf_file_record(&scene->file,
			 &(struct perf_file_record){ PERF_RECORD_LOST, .words = { 1, 3 }, 2 });
}

static void exec(struct scene *scene)
{
	lbr_model_exec(&scene->file, PID);
}

static void be_another_thread(struct scene *scene)
{
	perf_file_fork(&scene->file, PID, PID + 1, PID + 1);
	scene->model.pid++;
}

TEST(a_loss_an_exec_and_another_thread_start_afresh)
{
	void (*const breaks[])(struct scene *) = { lose, exec, be_another_thread };

	for (size_t i = 0; i < ARRAY_SIZE(breaks); i++) {
		struct scene *scene = scene_of(8, INDEX_TRUE);
		struct folded folded;
		char *deep;

		sample(scene, "10-16");
		deep = sample(scene, "10-19");
		breaks[i](scene);
		sample(scene, "10-19");
		folded = stitched(scene);
		EXPECT_EQ(1, folded_count(&folded, "%s", deep));
		EXPECT_EQ(1, ended(&folded, "lbr_no_overlap"));
	}
}

/* Enough samples that they wait in a file. */
TEST(a_second_root_at_the_very_end_undoes_every_join)
{
	struct scene *scene = scene_of(8, INDEX_TRUE);
	struct folded folded;

	sample(scene, "10 20-25");
	for (int i = 0; i < 20000; i++)
		free(sample(scene, "10 20-29"));
	pass_unseen(scene, "10");
	sample(scene, "11 20-25");
	folded = stitched(scene);
	EXPECT_EQ(20000, folded_count(&folded, "model;[truncated];f21;...;f29"));
	EXPECT_EQ(20000, ended(&folded, "lbr_ambiguous"));
	EXPECT_CONTAINS(run_shell("TMPDIR=/nowhere ksonde info --stitch-lbr").err,
			"temporary file in /nowhere");
}

TEST(only_an_index_tells_apart_two_roots_of_different_depth)
{
	for (enum lbr_index index = INDEX_TRUE; index <= INDEX_NONE; index++) {
		struct scene *scene = scene_of(8, index);
		struct folded folded;
		char *first, *second;

		sample(scene, "10 20-25");
		first = sample(scene, "10 20-29");
		pass_unseen(scene, "10");
		sample(scene, "11-12 20-25");
		second = sample(scene, "11-12 20-29");
		folded = stitched(scene);
		EXPECT_EQ(index == INDEX_TRUE, folded_count(&folded, "%s", first));
		EXPECT_EQ(index == INDEX_TRUE, folded_count(&folded, "%s", second));
	}
}

TEST(a_thread_keeps_its_root_across_core_types)
{
	struct scene *scene = scene_with((struct perf_file){ { {}, lbr_model_event("atom") },
							     .lbr_size = 8,
							     .is_hybrid = true },
					 INDEX_TRUE);
	struct folded folded;
	char *deep;

	sample(scene, "10-16");
	scene->event = 1;
	scene->model.index = INDEX_ZERO;
	sample(scene, "10-20");
	scene->event = 0;
	scene->model.index = INDEX_TRUE;
	deep = sample(scene, "10-24");
	folded = stitched(scene);
	EXPECT_EQ(1, folded_count(&folded, "%s", deep));
	EXPECT_EQ(3, stacks(&folded, "complete"));
}

TEST(stitching_changes_nothing_but_the_stacks)
{
	struct scene *scene = scene_of(8, INDEX_TRUE);
	const char *const headers = "ksonde export -f perf-script %s | grep ^model";

	for (int i = 0; i < 9000; i++) {
		scene->file.time += i % 1000 ? 0 : 1ULL << 33;
		scene->file.events[0].period = i % 7 ? i : 1ULL << 40;
		free(sample(scene, i ? "10-19" : "10-16"));
	}
	perf_file_close(&scene->file);
	EXPECT_EQ(9000, count_lines(run_shell(headers, "").out));
	EXPECT_EQ(0, strcmp(run_shell(headers, "").out, run_shell(headers, "--stitch-lbr").out));
}

/* Each leaf is a new frame and a new node, so the resolver starts a new window on the way. */
TEST(a_root_outlasts_a_window)
{
	struct scene *scene = scene_of(8, INDEX_TRUE);

	sample(scene, "10-16");
	pass_unseen(scene, "10-19");
	for (int i = 0; i < 1010000; i++)
		lbr_model_sample(&scene->model, &scene->file, 0, MODEL_BASE + (8 << 20) + i);
	perf_file_close(&scene->file);
	EXPECT_CONTAINS(run_shell("ksonde info --stitch-lbr").out, "complete    1,010,001 ");
}

TEST(the_benchmarks_scenes_get_no_false_root)
{
	const char *const judged =
		"versus_lbr write x 5000 %s >/dev/null && ksonde export "
		"--stitch-lbr -f perf-script x | versus_lbr judge /dev/stdin 5000 %s";

	EXPECT_STREQ("5000 0 0\n", run_shell(judged, "chain", "chain").out);
	EXPECT_CONTAINS(run_shell(judged, "callers", "callers").out, " 0\n");
}

TEST_HARNESS_MAIN
