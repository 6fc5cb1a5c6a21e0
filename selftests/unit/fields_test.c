// SPDX-License-Identifier: GPL-2.0-only
/* Fields and the heap, from a recording to the views and exports; and where a probe may go. */
#include <fcntl.h>

#include "kselftest_harness.h"
#include "events/events.h"
#include "lib/reports.h"
#include "lib/run.h"
#include "recording/analyses.h"
#include "recording/trace_format.h"
#include "recording/writer.h"

#define COUNT_IN_EXPORTS \
	"(ksonde export -f html %1$s; ksonde export -f pprof %1$s | zcat) | grep -a -c %2$s"
#define KERNEL_ADDRESS 0xffffffff81234568ULL

struct written {
	struct recording_writer *writer;
	struct sink *sink;
};

/* Stack 1 is in first(), and stack 2 in second(). */
static struct written begin(const char *event, const char *unit, const char *other_event)
{
	struct recording_writer *writer = recording_writer_create(
		open(scratch_path("ksonde.data"), O_WRONLY | O_CREAT, 0600), "test");
	struct sink *sink = recording_writer_sink(writer);

	sink->run(sink, &(struct sink_run){ 1000, 0, "", "", "", "", "", "" });
	sink->event(sink, &(struct sink_event){ event, unit });
	sink->event(sink, &(struct sink_event){ other_event, "hits" });
	sink->object(sink, &(struct sink_object){ OBJECT_FILE, .path = "/none" });
	for (uint32_t i = 1; i <= 2; i++) {
		sink->frame(sink,
			    &(struct sink_frame){
				    1, i, i,
				    &(struct sink_place){ i == 1 ? "first" : "second", "" }, 1 });
		sink->node(sink, &(struct sink_node){ 0, i });
	}
	sink->thread(sink, &(struct sink_thread){ 7, 7, "shop", "" });
	return (struct written){ writer, sink };
}

static void end(struct written written, uint64_t missed)
{
	written.sink->totals(written.sink, &(struct sink_totals){ 1, .missed = missed });
	written.sink->end(written.sink, &(struct sink_end){ 1000 });
	error_free(written.sink->flush(written.sink));
	recording_writer_destroy(written.writer);
}

static void add(struct written written, struct sink_sample sample, const struct sink_field *fields,
		size_t count)
{
	sample.thread = 1;
	sample.flags |= SINK_SAMPLE_FIELDS;
	sample.fields = fields;
	sample.field_count = count;
	written.sink->sample(written.sink, &sample);
}

static void allocate(struct written written, uint64_t time, uint32_t stack, uint64_t address,
		     uint64_t size, uint64_t old, uint64_t exec)
{
	add(written,
	    (struct sink_sample){ time, size, 5, address, .stack = stack,
				  .flags = SINK_SAMPLE_RETURN },
	    (struct sink_field[]){ { "exec", 0, exec, "" }, { "old", 0, old, "" } }, 2);
}

static void release(struct written written, uint64_t time, uint64_t address)
{
	add(written, (struct sink_sample){ time, 1, .event = 1 },
	    &(struct sink_field){ "address", 0, address, "" }, 1);
}

static void write_heap(uint64_t missed)
{
	struct written written = begin(HEAP_ALLOCATED_EVENT, "bytes", HEAP_FREED_EVENT);

	allocate(written, 10, 1, 0x900, 3, 0, 1);
	/* The free is on another CPU, whose buffer is read first. */
	release(written, 40, 0x100);
	allocate(written, 20, 1, 0x100, 500, 0, 2);
	allocate(written, 30, 2, 0x200, 60, 0, 2);
	/* Another thread gets the old block of a resize before that returns. */
	allocate(written, 58, 1, 0x200, 7, 0, 2);
	allocate(written, 60, 2, 0x300, 80, 0x200, 2);
	end(written, missed);
}

TEST(the_heap_is_followed_through_disorder_a_resize_and_an_exec)
{
	write_heap(0);
	EXPECT_EQ(650, json_integer_at(reported_json("-e heap-allocated"), "weight"));
	EXPECT_EQ(7, json_integer_at(reported_json("-e heap-live"), "functions/name=first/self"));
	EXPECT_EQ(80, json_integer_at(reported_json("-e heap-live"), "functions/name=second/self"));
	EXPECT_EQ(560, json_integer_at(reported_json("-e heap-peak"), "weight"));
	EXPECT_TRUE(!json_find(reported_json("-e heap-live"), "uncertain"));
	EXPECT_CONTAINS(run_shell("ksonde report -e heap-live --heap-limit 1").out,
			"raise --heap-limit");
}

TEST(a_missed_free_makes_a_leak_uncertain)
{
	write_heap(2);
	EXPECT_CONTAINS(run_shell("ksonde report -e heap-live").out, "UNCERTAIN");
	EXPECT_CONTAINS(json_string_at(reported_json("-e heap-live"), "uncertain"),
			"2 allocations and frees were missed");
	EXPECT_CONTAINS(run_shell("ksonde export -f html -e heap-live").out, "UNCERTAIN");
}

static void write_fields(void)
{
	static const char *const paths[] = { "/secret/a", "/secret/\033[2J<b>", "/secret/a" };
	struct written written = begin("kprobe:vfs_read", "hits", "cpu-clock");

	for (uint32_t i = 0; i < 3; i++)
		add(written, (struct sink_sample){ i, 1, .stack = 1 },
		    (struct sink_field[]){ { "path", KSONDE_FIELD_TEXT, 0, paths[i] },
					   { "size", KSONDE_FIELD_SIGNED, i ? 100 * i : -1ULL, "" },
					   { "file", KSONDE_FIELD_ADDRESS, KERNEL_ADDRESS, "" } },
		    3);
	end(written, 0);
}

TEST(fields_group_and_weigh_and_stay_text)
{
	write_fields();
	EXPECT_STREQ("/secret/a", json_string_at(reported_json("--by path --weight size"),
						 "values/0/fields/path"));
	EXPECT_EQ(200,
		  json_integer_at(reported_json("--by path --weight size"), "values/0/weight"));
	EXPECT_EQ(-1, json_integer_at(reported_json("--view events"), "events/0/fields/size"));
	EXPECT_TRUE(!strchr(run_shell("ksonde report --view events; ksonde report --by path").out,
			    '\033'));
	EXPECT_CONTAINS(run_shell("ksonde export -f folded --by path").out,
			"shop;first;[path=/secret/a] 2\n");
	EXPECT_CONTAINS(run_shell("ksonde diff --by path ksonde.data ksonde.data -f folded").out,
			"[path=/secret/a] 2 2\n");
	EXPECT_CONTAINS(run_shell("ksonde report --by paht").err, "did you mean path?");
	EXPECT_CONTAINS(run_shell("ksonde report --view io").err, "record with --io");
}

TEST(exports_hold_fields_only_when_asked_and_no_kernel_address)
{
	write_fields();
	EXPECT_STREQ("0\n", run_shell(COUNT_IN_EXPORTS, "", "/secret").out);
	EXPECT_STRNE("0\n", run_shell("ksonde export -f html --fields | grep -c /secret/a").out);
	EXPECT_STRNE(
		"0\n",
		run_shell("ksonde export -f pprof --fields | zcat | grep -a -c /secret/a").out);
	EXPECT_STREQ("0\n", run_shell(COUNT_IN_EXPORTS, "--fields --by file", "81234568").out);
	EXPECT_STRNE("0\n", run_shell(COUNT_IN_EXPORTS, "--fields --unredacted", "81234568").out);
}

TEST(a_format_gives_numbers_texts_and_elements)
{
	struct trace_format format = trace_format_parse(
		"name: x\nID: 9\nformat:\n\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n"
		"\tfield:int dfd;\toffset:8;\tsize:8;\tsigned:0;\n\tfield:__data_loc char[] name;\toffset:16;\tsize:4;\tsigned:1;\n"
		"\tfield:__u16 ports[2];\toffset:20;\tsize:4;\tsigned:0;\n\tfield:;\n\nprint fmt: \"\"\n");

	EXPECT_EQ(9, format.id);
	ASSERT_EQ(4, format.fields.count);
	EXPECT_EQ(4, format.fields.items[0].used_size);
	EXPECT_EQ(KSONDE_FIELD_SIGNED, format.fields.items[0].kind);
	EXPECT_TRUE(format.fields.items[1].is_dynamic);
	EXPECT_STREQ("ports[1]", format.fields.items[3].name);
	EXPECT_EQ(22, format.fields.items[3].offset);
	trace_format_clear(&format);
}

static const char *refusal_of(const char *place)
{
	struct events events = {};
	struct error *error =
		events_parse(&events, xasprintf("uprobe:%s%s", scratch_path("p"), place));

	return error ? error->message : "none";
}

TEST(a_probe_goes_only_on_an_instruction_that_is_reached)
{
	scratch_file(
		"p.s",
		".globl f\n.type f,@function\nf: .cfi_startproc\nmov $1,%eax\njmp 1f\n.byte 0x90\n1: ret\n.cfi_endproc\n.size f,.-f\n");
	ASSERT_STATUS(0, run_shell("gcc -shared -nostdlib -o p p.s"));
	EXPECT_STREQ("none", refusal_of(":f+5"));
	EXPECT_STREQ("none", refusal_of(":f+0x8"));
	EXPECT_CONTAINS(refusal_of(":f+2"), "inside an instruction, which starts 2 bytes earlier");
	EXPECT_CONTAINS(refusal_of(":f+7"), "may be data");
	EXPECT_CONTAINS(refusal_of(":f+9"), "beyond the function");
	EXPECT_CONTAINS(refusal_of("@p.s:4"), "build it with -g");
}

TEST_HARNESS_MAIN
