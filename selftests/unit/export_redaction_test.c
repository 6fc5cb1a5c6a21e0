// SPDX-License-Identifier: GPL-2.0-only
/* What an export must not give away: arguments, the kernel's layout, and files that are no source. */
#include <fcntl.h>
#include <inttypes.h>

#include "lib/fakes/perf_file.h"
#include "lib/fakes/synthetic.h"
#include "lib/run.h"

#include "kselftest_harness.h"

#define KERNEL 0xffffffff81000000
#define GENERATED 0xffffffffc0001000
#define COMMAND "'/opt/my db/serve' --password=hunter2"

static const char *const formats[] = { "html",	  "svg",   "folded",	 "pprof",
				       "firefox", "trace", "perf-script" };

/* As text, and with the numbers of pprof spelt out. */
static char *exported(const char *format, const char *options)
{
	if (!strcmp(format, "pprof"))
		return run_shell(
			       "ksonde export -o p.pb.gz %s && go tool pprof -symbolize=none -raw p.pb.gz",
			       options)
			.out;
	return run_shell("ksonde export -f %s %s", format, options).out;
}

static struct synthetic start_run(const struct sink_run *run)
{
	struct synthetic recording = synthetic_start("unused");

	recording.writer = recording_writer_create(creat(scratch_path("ksonde.data"), 0644), "it");
	recording.sink = recording_writer_sink(recording.writer);
	recording.sink->run(recording.sink, run);
	recording.sink->event(recording.sink, &(struct sink_event){ "kretprobe:kmalloc", "hits" });
	synthetic_window(&recording);
	recording.next.time = 0;
	return recording;
}

static uint32_t add_call(struct synthetic *recording, uint32_t caller, uint32_t object,
			 const char *name, uint64_t start, uint64_t offset)
{
	const struct sink_place place = { name, "" };

	recording->sink->frame(recording->sink,
			       &(struct sink_frame){ object, start + offset, start, &place, 1 });
	return synthetic_node(recording, caller, ++recording->frames);
}

/* The same run in any boot. The kernel and its generated code move on their own. */
static void write_boot(uint64_t boot, const char *password)
{
	uint64_t kernel = KERNEL + (boot << 21), generated = GENERATED + (boot << 12);
	char *command = xasprintf("'/opt/my db/serve' --password=%s", password);
	const char *labels[2] = { xasprintf("text=%" PRIx64, kernel),
				  xasprintf("job=%s", command) };
	struct synthetic recording = start_run(&(struct sink_run){
		1, 0, xasprintf("ksonde record -- %s", command), command, "box", "", "", "",
		.labels = labels, .label_count = ARRAY_SIZE(labels) });
	uint32_t node = add_call(&recording, 0, SYNTHETIC_UNKNOWN, "", kernel + 8, 0);

	node = add_call(&recording, node, SYNTHETIC_KERNEL, "", generated + 0x234, 0);
	node = add_call(&recording, node, SYNTHETIC_KERNEL, "", generated + 0x5234, 0);
	node = add_call(&recording, node, SYNTHETIC_KERNEL, "kmalloc", kernel + 0x4000, 0x65);
	recording.sink->notice(recording.sink,
			       xasprintf("%s stopped at %#" PRIx64, command, kernel));
	recording.next.flags |= SINK_SAMPLE_RETURN;
	recording.next.value = 0xffff888000000000 + (boot << 30);
	synthetic_sample_at(&recording, node, 1);
	recording.next.value = -12;
	synthetic_sample_at(&recording, node, 1);
	synthetic_finish(&recording);
}

/* What does not change with a secret cannot hold it, in any encoding. */
TEST(no_export_changes_with_the_arguments_or_the_kernels_layout)
{
	/* The page tells the size of the recording. */
	const char *const sizeless = "| sed 's/[0-9]* B, format//'";

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		const char *options = strcmp(formats[i], "html") ? "" : sizeless;
		char *first, *second;

		write_boot(3, "hunter2");
		first = exported(formats[i], options);
		EXPECT_CONTAINS(first, "kmalloc");
		write_boot(200, "swordfish");
		second = exported(formats[i], options);
		EXPECT_EQ(0, strcmp(first, second)) TH_LOG("%s differs", formats[i]);
	}
}

TEST(offsets_and_the_programs_name_remain)
{
	char *text;

	write_boot(0, "hunter2");
	EXPECT_STREQ(
		"app;[unknown];[kernel]:page1+0x234_[k];[kernel]:page2+0x234_[k];kmalloc_[k] 2\n",
		exported("folded", ""));
	EXPECT_CONTAINS(exported("perf-script", ""), " 65 kmalloc+0x65 (");
	EXPECT_CONTAINS(exported("firefox", ""), "\"product\":\"serve\"");
	EXPECT_CONTAINS(exported("html", ""), "\"serve stopped at [kernel address]\"");
	text = exported("trace", "");
	EXPECT_CONTAINS(text, "\"returned\":\"[kernel address]\"");
	EXPECT_CONTAINS(text, "\"returned\":\"-12\"");

	EXPECT_CONTAINS(exported("perf-script", "--unredacted"), "ffffffff81004065 kmalloc+0x65 (");
	EXPECT_CONTAINS(exported("firefox", "--unredacted"), COMMAND);
	EXPECT_CONTAINS(exported("trace", "--unredacted"), "\"returned\":\"-131391639519232\"");
}

TEST(a_comparison_is_redacted_too)
{
	write_boot(0, "hunter2");
	for (size_t i = 1; i <= 2; i++) {
		char *text = run_shell("ksonde diff -f %s ksonde.data ksonde.data", formats[i]).out;

		EXPECT_CONTAINS(text, "[kernel]:page2+0x234");
		EXPECT_EQ(NULL, strstr(text, "ffffffff"));
	}
}

TEST(a_title_replaces_the_name_where_a_format_has_one)
{
	write_boot(0, "hunter2");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!strcmp(formats[i], "folded") || !strcmp(formats[i], "perf-script"))
			ASSERT_STATUS(2, run_shell("ksonde export -f %s --title x", formats[i]));
		else
			EXPECT_CONTAINS(exported(formats[i], "--title 'Night build'"),
					"Night build");
	}
}

TEST(a_target_that_is_no_command_keeps_its_words)
{
	static const char *const cases[][3] = {
		{ "ksonde record -a -- login hunter2", "all CPUs", "all CPUs" },
		{ "ksonde record --pid 42", "pid 42", "pid 42" },
		{ "ksonde record --cgroup /sys/fs/cgroup/a", "cgroup /a", "cgroup /a" },
		{ "ksonde record -- pid hunter2", "pid hunter2", "pid" },
		{ "ksonde record 'it'\\''s' hunter2", "'it'\\''s' hunter2", "it's" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct synthetic recording = start_run(
			&(struct sink_run){ 1, 0, cases[i][0], cases[i][1], "", "", "", "" });
		char *page;

		synthetic_finish(&recording);
		page = exported("html", "");
		EXPECT_CONTAINS(page, xasprintf("\"title\":\"%s\"", cases[i][2]));
		EXPECT_EQ(NULL, strstr(page, "hunter2"));
	}
}

TEST(perfs_command_line_and_addresses_are_left_out)
{
	const char *const lines[][7] = {
		{ "/usr/bin/perf", "record", "--", "/bin/serve", "hunter2" },
		{ "/usr/bin/perf", "record", "-g", "/bin/serve", "--", "hunter2" },
	};

	for (size_t line = 0; line < ARRAY_SIZE(lines); line++) {
		struct perf_file file = { { { "mem:0xffffffff82000000", .period = 1 } },
					  .command_line = lines[line] };
		const uint64_t chain[] = { PERF_CONTEXT_KERNEL, KERNEL + 0x1234, GENERATED + 0x11 };

		perf_file_open(&file, scratch_path("ksonde.data"));
		perf_file_exec(&file, 100, "serve");
		perf_file_map(&file, -1, KERNEL, "[kernel.kallsyms]_text");
		perf_file_sample(&file, &(struct perf_file_sample){
						.pid = 100, .ip = chain[1], chain, 3 });
		perf_file_close(&file);
		EXPECT_CONTAINS(exported("firefox", ""), "\"product\":\"serve\"");
		EXPECT_CONTAINS(exported("folded", ""),
				";[kernel]:page1+0x10_[k];[kernel]+0x1234_[k] ");
		for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
			char *text = exported(formats[i], "");

			EXPECT_TRUE(*text && !strstr(text, "hunter2") && !strstr(text, "ffffffff"))
			TH_LOG("%s leaks", formats[i]);
		}
	}
}

/* Whoever built the program chose the paths in its debug information. */
TEST(the_page_quotes_only_source_code)
{
	static const char *const files[] = { "main.c", "include/vector", "id_rsa", "prod.env",
					     "link.c" };
	struct synthetic recording = synthetic_start("ksonde.data");
	char *page;

	scratch_file("main.c", "first code\n");
	scratch_file("include/vector", "second code\n");
	scratch_file("id_rsa", "hunter2\n");
	scratch_file("prod.env", "hunter2\n");
	ASSERT_STATUS(0, run_shell("ln -s id_rsa link.c"));
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		const struct sink_place place = { files[i], scratch_path(files[i]), 1 };

		recording.sink->frame(recording.sink,
				      &(struct sink_frame){ SYNTHETIC_APP, i, i, &place, 1 });
		synthetic_sample_at(&recording, synthetic_node(&recording, 0, i + 1), 1);
	}
	synthetic_finish(&recording);
	page = exported("html", "");
	EXPECT_CONTAINS(page, "first code");
	EXPECT_CONTAINS(page, "second code");
	EXPECT_EQ(NULL, strstr(page, "hunter2"));
}

TEST_HARNESS_MAIN
