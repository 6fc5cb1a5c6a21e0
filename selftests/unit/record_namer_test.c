// SPDX-License-Identifier: GPL-2.0-only
/* Frames are named on a worker, and the stream keeps its order. */
#include "lib/fakes/resolving.h"
#include "loader/namer.h"

#include "kselftest_harness.h"

static const struct sink_place unnamed = { "", "" }, in_kernel = { "schedule", "" };
static struct captured out;
static size_t samples_at_action;

static void note_samples(void *context, void *subject)
{
	samples_at_action = out.samples.count;
}

FIXTURE(namer)
{
	struct workers *workers;
	struct file_reader *reader;
	struct namer *namer;
};

/* One frame for the worker, and behind it a frame with a name and a sample of both. */
FIXTURE_SETUP(namer)
{
	struct sink_frame entry = { 1, .places = &unnamed, .place_count = 1 };
	struct sink *sink;

	captured_init(&out);
	ASSERT_EQ(NULL, workers_create(&self->workers));
	self->reader = resolving_read_self();
	ASSERT_TRUE(binary_offset_of(self->reader->binary,
				     binary_header(self->reader->binary)->e_entry, &entry.address));
	self->namer = namer_create(&out.sink, self->workers);
	sink = namer_sink(self->namer);
	sink->object(sink, &(struct sink_object){ OBJECT_FILE, .path = "self" });
	namer_add(self->namer, self->reader, &entry);
	sink->node(sink, &(struct sink_node){ .frame = 1 });
	namer_send(self->namer);
	sink->frame(sink, &(struct sink_frame){ 1, .places = &in_kernel, .place_count = 1 });
	sink->node(sink, &(struct sink_node){ .caller = 1, .frame = 2 });
	sink->thread(sink, &(struct sink_thread){ 1, 1, "app", "" });
	sink->sample(sink, &(struct sink_sample){ .stack = 2, .thread = 1 });
	samples_at_action = SIZE_MAX;
	namer_then(self->namer, note_samples, NULL, NULL);
}

FIXTURE_TEARDOWN(namer)
{
	namer_close(self->namer);
	workers_destroy(self->workers);
	namer_destroy(self->namer);
	file_reader_destroy(self->reader);
	captured_clear(&out);
}

TEST_F(namer, all_that_follows_a_frame_waits_for_its_name)
{
	EXPECT_EQ(0, out.frames.count);
	EXPECT_EQ(SIZE_MAX, samples_at_action);
	namer_settle(self->namer);
	ASSERT_EQ(1, out.samples.count);
	EXPECT_STREQ("_start;schedule", out.samples.items[0].stack);
	EXPECT_EQ(1, samples_at_action);
	EXPECT_EQ(0, namer_held_bytes(self->namer));
}

TEST_F(namer, once_closed_it_gives_the_sink_nothing_but_still_runs_actions)
{
	namer_close(self->namer);
	namer_settle(self->namer);
	EXPECT_EQ(0, out.frames.count);
	EXPECT_EQ(0, samples_at_action);
}

TEST_HARNESS_MAIN
