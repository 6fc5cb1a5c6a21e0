// SPDX-License-Identifier: GPL-2.0-only
/* What goes into a recording comes out again, and the reader believes nothing else. */
#include <errno.h>
#include <fcntl.h>
#include <zstd.h>

#include "lib/fakes/synthetic.h"
#include "lib/json_path.h"
#include "lib/run.h"
#include "profile/builder.h"
#include "recording/format.h"
#include "recording/reader.h"

#include "kselftest_harness.h"

struct bytes {
	const char *data;
	size_t size;
};

#define BYTES(text) ((struct bytes){ text, sizeof(text) - 1 })

/* Records, spelled out as docs/recording-format.md has them. */
#define RUN "\1\x08\0\0\0\0\0\0\1\0"
#define EVENT "\2\x07x\0ns\0\0\0"
#define STRING "\4\5main\0"
#define OBJECT "\5\7\0\0p\0\0\0\0"
#define FRAME "\6\7\1\0\0\1\1\0\0"
#define NODE "\7\2\1\1"
#define THREAD "\x08\5\1\1t\0\0"
#define SAMPLE "\x09\5\x0c\2\1\1\x0a"
#define END "\x0c\4\0\0\0\0"
#define AFTER_ONE_SAMPLE(records) BYTES(RUN EVENT STRING OBJECT FRAME NODE THREAD SAMPLE records)

/* As a later release might write them. */
#define NEW_TYPES "\x7f\3new\xff\x01\0"
#define NEW_NODE "\7\4\1\1\x55\x55"
#define NEW_SAMPLE "\x09\x0b\x3c\2\1\1\x0a\x63\0\x40\x7f\1\x55"

/* One chunk with good checksums, whatever its records are. */
static void write_records(struct bytes records)
{
	struct format_header header = { .version = FORMAT_VERSION };
	FILE *file = fopen(scratch_path("ksonde.data"), "w");
	struct format_chunk chunk = { .size = records.size };
	char packed[1024];

	memcpy(header.magic, FORMAT_MAGIC, sizeof(header.magic));
	header.check = format_header_check(&header);
	chunk.packed_size = ZSTD_compress(packed, sizeof(packed), records.data, records.size, 1);
	chunk.packed_check = format_check(packed, chunk.packed_size);
	chunk.check = format_chunk_check(&chunk);
	fwrite(&header, sizeof(header), 1, file);
	fwrite(&chunk, sizeof(chunk), 1, file);
	fwrite(packed, chunk.packed_size, 1, file);
	fclose(file);
}

static VECTOR(struct sink_sample) samples_read;
static struct sink_object object_read;
static struct sink_frame frame_read;
static char *places_read;

static void keep_sample(struct sink *sink, const struct sink_sample *sample)
{
	*vector_add(&samples_read) = *sample;
}

static void keep_object(struct sink *sink, const struct sink_object *object)
{
	object_read = *object;
	object_read.path = xstrdup(object->path);
}

static void keep_frame(struct sink *sink, const struct sink_frame *frame)
{
	frame_read = *frame;
	places_read = "";
	for (const struct sink_place *at = frame->places; at < frame->places + frame->place_count;
	     at++)
		places_read =
			xasprintf("%s%s@%s:%u ", places_read, at->function, at->source, at->line);
}

static struct sink *new_profile_sink(void)
{
	return profile_builder_sink(profile_builder_create(profile_create()));
}

static bool reads_whole(struct sink *sink)
{
	struct recording_outcome outcome;

	return !recording_read(scratch_path("ksonde.data"), sink, &outcome) && !outcome.flaw;
}

TEST(every_field_of_a_sample_survives)
{
	const uint8_t all_flags = SINK_SAMPLE_RETURN | SINK_SAMPLE_GUESSED | SINK_SAMPLE_IN_KERNEL;
	const struct sink_sample samples[] = {
		{ UINT64_MAX, UINT64_MAX, 5, -EINVAL, 1, 4095, 2, 1, KSONDE_END_32_BIT,
		  KSONDE_END_DEPTH, all_flags },
		{ .time = 7, .thread = 1 },
		{ .time = 3, .weight = 1ULL << 63, .thread = 1, .kernel_end = KSONDE_END_COMPLETE },
		{ .time = 3, .weight = 1ULL << 63, .thread = 1, .kernel_end = KSONDE_END_COMPLETE },
	};
	struct synthetic recording = synthetic_start("ksonde.data");
	struct sink *sink = new_profile_sink();

	recording.sink->event(recording.sink, &(struct sink_event){ "kretprobe:f", "hits" });
	synthetic_thread(&recording, "other", "/");
	synthetic_node(&recording, 0, synthetic_frame(&recording, SYNTHETIC_APP, "f"));
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		recording.sink->sample(recording.sink, &samples[i]);
		if (i == 1)
			synthetic_window(&recording);
	}
	synthetic_finish(&recording);

	sink->sample = keep_sample;
	ASSERT_TRUE(reads_whole(sink));
	ASSERT_EQ(ARRAY_SIZE(samples), samples_read.count);
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++)
		EXPECT_EQ(0, memcmp(&samples[i], &samples_read.items[i],
				    offsetof(struct sink_sample, flags) + 1));
}

TEST(addresses_lines_and_build_ids_survive)
{
	const struct sink_place places[] = { { "outer", "a.c", 1 }, { "inner", "", UINT32_MAX } };
	const struct sink_frame frame = { 6, 0xffffffff81000123,	0xffffffff81000100, places,
					  2, .kind = KSONDE_FRAME_GUEST };
	struct sink_object object = { OBJECT_KERNEL,
				      UNNAMED_KERNEL_HIDDEN,
				      "[ext4]",
				      .build_id_size = SINK_MAX_BUILD_ID,
				      .has_code_bias = true,
				      .code_bias = -0x1000 };
	struct synthetic recording = synthetic_start("ksonde.data");
	struct sink *sink = new_profile_sink();

	memset(object.build_id, 0xb1, sizeof(object.build_id));
	recording.sink->object(recording.sink, &object);
	recording.sink->frame(recording.sink, &frame);
	synthetic_finish(&recording);

	sink->object = keep_object;
	sink->frame = keep_frame;
	ASSERT_TRUE(reads_whole(sink));
	EXPECT_STREQ("[ext4]", object_read.path);
	EXPECT_EQ(OBJECT_KERNEL, object_read.kind);
	EXPECT_EQ(UNNAMED_KERNEL_HIDDEN, object_read.unnamed_cause);
	EXPECT_EQ(SINK_MAX_BUILD_ID, object_read.build_id_size);
	EXPECT_EQ(0, memcmp(object.build_id, object_read.build_id, SINK_MAX_BUILD_ID));
	EXPECT_TRUE(object_read.has_code_bias);
	EXPECT_EQ(object.code_bias, object_read.code_bias);
	EXPECT_EQ(frame.kind, frame_read.kind);
	EXPECT_EQ(frame.address, frame_read.address);
	EXPECT_EQ(frame.function_start, frame_read.function_start);
	EXPECT_STREQ("outer@a.c:1 inner@:4294967295 ", places_read);
}

TEST(names_past_the_limit_are_cut_and_not_fatal)
{
	struct synthetic recording = synthetic_start("ksonde.data");
	char *name = xcalloc(1, 1 << 20);
	struct ran ran;

	for (int i = 0; i < 10; i++) {
		memset(name, 'a' + i, (1 << 20) - 1);
		synthetic_sample(&recording, name, 1);
	}
	synthetic_finish(&recording);
	ran = run_shell("ksonde export -f folded");
	EXPECT_STREQ("", ran.err);
	EXPECT_EQ(10 * (strlen("app; 1\n") + FORMAT_MAX_STRING), strlen(ran.out));
}

TEST(long_names_are_stored_once_and_compressed)
{
	struct synthetic recording = synthetic_start("ksonde.data");
	const char *prefix = "std::__detail::_Hashtable<std::basic_string<char>>::_M_find_before";
	uint64_t size;

	for (int i = 0; i < 4000; i++) {
		synthetic_frame(&recording, SYNTHETIC_APP, xasprintf("%s%d", prefix, i % 1000));
		if (i % 1000 == 999)
			synthetic_flush(&recording);
	}
	size = synthetic_finish(&recording);
	EXPECT_LT(size, 1000 * strlen(prefix));
}

TEST(the_documented_bytes_are_read)
{
	struct ran ran;

	write_records(AFTER_ONE_SAMPLE(END));
	ran = run_shell("ksonde export -f folded");
	EXPECT_STREQ("", ran.err);
	EXPECT_STREQ("t;main 5\n", ran.out);
}

TEST(later_record_types_fields_and_causes_are_passed_over)
{
	struct ran ran;

	write_records(
		BYTES(RUN NEW_TYPES EVENT STRING OBJECT FRAME NEW_NODE THREAD NEW_SAMPLE END));
	ran = run_shell("ksonde export -f folded");
	EXPECT_STREQ("", ran.err);
	EXPECT_STREQ("t;[truncated];main 5\n", ran.out);
	EXPECT_STREQ("other", json_string_at(json_parse(run_shell("ksonde info --json").out),
					     "truncated_stacks/0/cause"));
}

TEST(records_that_break_the_format_are_damage)
{
	const struct bytes broken[] = {
		AFTER_ONE_SAMPLE("\x09\3\0\0\2" END), /* no such node */
		AFTER_ONE_SAMPLE("\x09\4\1\0\1\1" END), /* no such event */
		AFTER_ONE_SAMPLE("\x09\4\4\0\1\2" END), /* no such thread */
		AFTER_ONE_SAMPLE("\3\0\x09\3\0\0\0" END), /* no thread in the new window */
		AFTER_ONE_SAMPLE(
			"\x09\6\0\0\1\1\2\0" END), /* a part that is longer than its sample */
		AFTER_ONE_SAMPLE("\7\2\0\1" END), /* its own caller */
		AFTER_ONE_SAMPLE("\7\2\3\1" END), /* a caller before the root */
		AFTER_ONE_SAMPLE("\7\2\1\0" END), /* no frame */
		AFTER_ONE_SAMPLE("\6\7\2\0\0\1\1\0\0" END), /* no such object */
		AFTER_ONE_SAMPLE("\6\7\1\0\0\1\2\0\0" END), /* no such string */
		AFTER_ONE_SAMPLE("\6\4\1\0\0\0" END), /* no places */
		AFTER_ONE_SAMPLE("\6\x08\1\0\0\xff\xff\xff\xff\x0f" END), /* too many */
		AFTER_ONE_SAMPLE("\5\5\0\0p\0\x7f" END), /* a long build ID */
		AFTER_ONE_SAMPLE("\4\2no" END), /* a string without an end */
		AFTER_ONE_SAMPLE("\4\xff\xff\xff\xff\xff\xff\xff\xff\xff\1"), /* too long */
		AFTER_ONE_SAMPLE(RUN END),
	};

	for (size_t i = 0; i < ARRAY_SIZE(broken); i++) {
		struct ran ran;

		write_records(broken[i]);
		ran = run_shell("ksonde export -f folded");
		EXPECT_STREQ("t;main 5\n", ran.out);
		EXPECT_CONTAINS(ran.err, "is damaged");
	}
}

TEST(no_changed_byte_in_a_record_crashes_the_reader)
{
	static char records[] = RUN EVENT STRING OBJECT FRAME NODE THREAD SAMPLE END;
	static const uint8_t values[] = { 0, 1, 2, 3, 9, 0x7f, 0x80, 0xff };
	size_t whole = 0, flawed = 0;

	for (size_t at = 0; at < sizeof(records) - 1; at++) {
		char original = records[at];

		for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
			records[at] = (char)values[i];
			write_records(BYTES(records));
			if (reads_whole(new_profile_sink()))
				whole++;
			else
				flawed++;
		}
		records[at] = original;
	}
	EXPECT_GT(whole, 0);
	EXPECT_GT(flawed, whole);
}

TEST(a_stack_past_the_depth_limit_is_damage)
{
	struct synthetic recording = synthetic_start("ksonde.data");
	uint32_t frame = synthetic_frame(&recording, SYNTHETIC_APP, "f"), node = 0;
	struct ran ran;

	for (int depth = 1; depth <= FORMAT_MAX_DEPTH + 1; depth++) {
		node = synthetic_node(&recording, node, frame);
		synthetic_sample_at(&recording, node, 1);
	}
	synthetic_finish(&recording);
	ran = run_shell("ksonde info --json");
	EXPECT_CONTAINS(ran.err, "is damaged");
	EXPECT_EQ(FORMAT_MAX_DEPTH, json_integer_at(json_parse(ran.out), "samples"));
}

TEST(a_failed_write_keeps_the_whole_chunks_and_says_so)
{
	struct synthetic recording = synthetic_start("ksonde.data");
	int full = open("/dev/full", O_WRONLY);
	struct error *error;

	synthetic_sample(&recording, "main saved", 1);
	synthetic_sample(&recording, "main saved", 1);
	synthetic_flush(&recording);
	ASSERT_EQ(recording.fd, dup2(full, recording.fd));
	for (int i = 0; i < 100000; i++)
		synthetic_sample(&recording, "main lost", 1);
	error = recording.sink->flush(recording.sink);
	ASSERT_NE(NULL, error);
	EXPECT_CONTAINS(error->message, "ksonde.data: No space left on device; free some space");
	EXPECT_CONTAINS(error->message, "the first 2 samples were saved");
	EXPECT_STREQ("app;main;saved 2\n", run_shell("ksonde export -f folded").out);
}

TEST_HARNESS_MAIN
