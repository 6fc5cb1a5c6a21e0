// SPDX-License-Identifier: GPL-2.0-only
/* Files that are cut, damaged or no recording at all. */
#include <fcntl.h>

#include "lib/fakes/captured.h"
#include "lib/fakes/synthetic.h"
#include "lib/run.h"
#include "recording/reader.h"

#include "kselftest_harness.h"

#define CHUNKS 4

/* Chunk N has one sample that weighs 1 << N, and the last starts a window. */
static void write_chunks(uint64_t ends[CHUNKS])
{
	struct synthetic recording = synthetic_start("whole");

	for (int chunk = 0; chunk < CHUNKS - 1; chunk++) {
		synthetic_sample(&recording, "main", 1 << chunk);
		ends[chunk] = synthetic_flush(&recording);
	}
	synthetic_window(&recording);
	synthetic_sample(&recording, "main", 1 << (CHUNKS - 1));
	ends[CHUNKS - 1] = synthetic_finish(&recording);
}

static void flip_byte(uint64_t offset)
{
	AUTO_CLOSE int fd = open(scratch_path("whole"), O_RDWR);
	char byte;

	if (pread(fd, &byte, 1, (off_t)offset) != 1)
		abort();
	byte ^= 0x10;
	if (pwrite(fd, &byte, 1, (off_t)offset) != 1)
		abort();
}

/* What the reader has to say of a file, as an error or a flaw, and the weight that it saved. */
struct reading {
	const char *message;
	bool failed;
	uint64_t weight;
};

static struct reading read_whole(void)
{
	struct recording_outcome outcome;
	struct reading reading = {};
	struct captured captured;
	struct error *error;

	captured_init(&captured);
	error = recording_read(scratch_path("whole"), &captured.sink, &outcome);
	reading.failed = error;
	error = error ?: outcome.flaw;
	reading.message = error ? error->message : "";
	vector_for_each(sample, &captured.samples)
		reading.weight += sample->given.weight;
	return reading;
}

/* The reader is tried at every byte. The tool, which takes longer to start, at some. */
static bool is_for_tool(uint64_t offset, const uint64_t ends[CHUNKS])
{
	for (int chunk = 0; chunk < CHUNKS; chunk++)
		if (offset + 1 == ends[chunk] || offset == ends[chunk])
			return true;
	return offset % 64 == 1;
}

TEST(a_file_cut_at_any_byte_opens_up_to_its_last_whole_chunk)
{
	uint64_t ends[CHUNKS];
	int whole = CHUNKS;

	write_chunks(ends);
	EXPECT_STREQ("", run_shell("ksonde report - <whole").err);
	for (uint64_t size = ends[CHUNKS - 1] - 1; size; size--) {
		struct reading reading;
		struct ran ran;

		whole -= whole && size < ends[whole - 1];
		ASSERT_EQ(0, truncate(scratch_path("whole"), (off_t)size));
		reading = read_whole();
		ASSERT_EQ(!whole, reading.failed);
		ASSERT_EQ((1 << whole) - 1, reading.weight);
		EXPECT_CONTAINS(reading.message, "is cut short");
		if (!is_for_tool(size, ends))
			continue;
		ran = run_shell("cat whole | ksonde export -f folded -");
		ASSERT_STATUS(whole ? 0 : 1, ran);
		ASSERT_STREQ(whole ? xasprintf("app;main %d\n", (1 << whole) - 1) : "", ran.out);
		ASSERT_EQ(1, count_lines(ran.err));
		EXPECT_CONTAINS(ran.err, "is cut short");
	}
}

TEST(damage_to_any_byte_is_told_in_one_line)
{
	uint64_t ends[CHUNKS];

	write_chunks(ends);
	for (uint64_t offset = 0; offset < ends[CHUNKS - 1]; offset++) {
		struct reading reading;

		flip_byte(offset);
		reading = read_whole();
		ASSERT_EQ(offset < ends[0], reading.failed);
		ASSERT_EQ(0, count_lines(reading.message));
		/* The magic and the version come first. */
		EXPECT_CONTAINS(reading.message, offset < 12 ? "whole " : "is damaged");
		if (is_for_tool(offset, ends)) {
			struct ran ran = run_shell("ksonde export -f folded whole");

			ASSERT_STATUS(reading.failed, ran);
			ASSERT_EQ(1, count_lines(ran.err));
			EXPECT_CONTAINS(ran.err, strstr(reading.message, "whole "));
		}
		flip_byte(offset);
	}
}

TEST(reading_resumes_at_the_window_after_a_damaged_chunk)
{
	uint64_t ends[CHUNKS];
	struct ran ran;

	write_chunks(ends);
	flip_byte(ends[1] - 1);
	ran = run_shell("ksonde export -f folded whole");
	EXPECT_STREQ("app;main 9\n", ran.out);
	EXPECT_CONTAINS(ran.err, xasprintf("at byte %lu; using the 2 samples", ends[0]));
}

TEST(what_is_no_recording_is_named_for_what_it_is)
{
	static const char *const cases[][2] = {
		{ "true", "x does not exist; " },
		{ "mkdir x", "x is a directory; " },
		{ ": >x", "x is empty; " },
		{ "echo hello >x", "x is not a ksonde recording; " },
		{ "printf PERFFILE >x", "x is in perf's first format" },
		{ "gzip <whole >x", "x is compressed with gzip; " },
		{ "cp /bin/sh x", "x is a program" },
		{ "sed 's/$/\\r/' whole >x", "x had its line ends converted; " },
		{ "{ head -c 8 whole; printf '\\3'; tail -c +10 whole; } >x",
		  "x has format version 3, and this ksonde reads up to 2; use a newer ksonde" },
	};
	uint64_t ends[CHUNKS];

	write_chunks(ends);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct ran ran = run_shell("rm -rf x; %s; ksonde report x", cases[i][0]);

		ASSERT_STATUS(1, ran);
		EXPECT_STREQ("", ran.out);
		EXPECT_EQ(1, count_lines(ran.err));
		EXPECT_CONTAINS(ran.err, cases[i][1]);
	}
}

TEST_HARNESS_MAIN
