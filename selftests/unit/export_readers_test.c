// SPDX-License-Identifier: GPL-2.0-only
/* The exports for other viewers. Go's pprof reads its own; the other two are JSON. */
#include <fcntl.h>

#include "lib/fakes/synthetic.h"
#include "lib/json_path.h"
#include "lib/run.h"

#include "kselftest_harness.h"

#define PPROF "go tool pprof -symbolize=none -unit=ms "
#define HOSTILE "a;\"'</script>\033[2J\n\xff"
#define HOSTILE_IN_JSON "a;\"'</script>\033[2J\n\\xff"

static void write_run(void)
{
	struct synthetic recording = synthetic_start("ksonde.data");

	synthetic_sample(&recording, "main@3 f@10>g@20 c:read k:vfs_read", 5 * SYNTHETIC_MS);
	synthetic_sample(&recording, "main@3 f@10>g@21", 2 * SYNTHETIC_MS);
	synthetic_sample(&recording, "main@4 f@11 f@12", 1 * SYNTHETIC_MS);
	synthetic_task(&recording, &(struct sink_thread){ 200, 201, "worker", "/job", true, 0 });
	recording.next.user_end = KSONDE_END_NO_INFO;
	synthetic_sample(&recording, "j:script", 4 * SYNTHETIC_MS);
	recording.next.user_end = KSONDE_END_NONE;
	synthetic_sample(&recording, "", 8 * SYNTHETIC_MS);
	synthetic_finish(&recording);
}

static void add_span(struct synthetic *recording, const char *stack, uint64_t from_ms,
		     uint64_t to_ms, const struct ksonde_wait *wait)
{
	uint64_t length = (to_ms - from_ms) * SYNTHETIC_MS;

	recording->next.event = wait ? 2 : 1;
	recording->next.flags = wait ? SINK_SAMPLE_WAIT : SINK_SAMPLE_RETURN;
	recording->next.wait = wait;
	recording->next.duration = wait ? 0 : length;
	recording->next.value = wait ? 0 : -2;
	recording->next.time = (5000 + to_ms - 1) * SYNTHETIC_MS;
	synthetic_sample(recording, stack, wait ? length : 1);
}

/* A call with a wait inside it, and then two calls that overlap as coroutines' do. */
static void write_spans(void)
{
	const struct ksonde_wait wait = { .reason = KSONDE_WAIT_SLEEPING,
					  .waker = KSONDE_WAKER_THREAD,
					  .waker_tid = 7,
					  .waker_comm = "sshd" };
	struct synthetic recording = synthetic_start("ksonde.data");

	recording.sink->event(recording.sink,
			      &(struct sink_event){ "uretprobe:app:*", "hits", .period = 1 });
	recording.sink->event(recording.sink,
			      &(struct sink_event){ OFF_CPU_EVENT, "ns", .period = 1 });
	synthetic_sample(&recording, "main", SYNTHETIC_MS);
	add_span(&recording, "main serve c:poll", 20, 50, &wait);
	add_span(&recording, "main serve", 10, 60, NULL);
	add_span(&recording, "main first", 70, 90, NULL);
	add_span(&recording, "main second", 80, 100, NULL);
	synthetic_finish(&recording);
}

static char *pprof(const char *export, const char *options)
{
	return run_shell("ksonde export -o p.pb.gz %s && " PPROF "%s p.pb.gz | tr -s ' '", export,
			 options)
		.out;
}

TEST(pprof_finds_the_same_costs_lines_and_threads)
{
	char *text;

	write_run();
	text = pprof("", "-top");
	EXPECT_CONTAINS(text, "File: app\n");
	EXPECT_CONTAINS(text, "Type: cpu-clock\n");
	EXPECT_CONTAINS(text, " of 20ms total");
	EXPECT_CONTAINS(text, " 5ms 25.00% 65.00% 5ms 25.00% vfs_read\n");
	EXPECT_CONTAINS(text, " 7ms 35.00% g (inline)\n");
	EXPECT_CONTAINS(text, " 8ms 40.00% f\n");
	EXPECT_CONTAINS(text, " 4ms 20.00% [truncated]\n");
	EXPECT_CONTAINS(pprof("", "-top -lines"), " 2ms 10.00% g app.c:21 (inline)\n");
	EXPECT_CONTAINS(pprof("", "-top -sample_index=samples -unit=minimum"), " of 5 total");
	text = pprof("", "-tags");
	EXPECT_CONTAINS(text, "rank: Total 12.0ms");
	EXPECT_CONTAINS(text, "(60.00%): worker\n");
	EXPECT_CONTAINS(pprof("--focus g", "-top"), " of 7ms total");
}

TEST(pprof_gets_labels_build_ids_and_waits)
{
	const char *const labels[] = { "service=checkout", "host=mine" };
	const struct sink_run run = {
		1, 0, "", "", "node7", "", "", "", .labels = labels, .label_count = 2
	};
	struct synthetic recording = synthetic_start("unused");
	char *text;

	recording.writer =
		recording_writer_create(creat(scratch_path("labelled"), 0644), "labelled");
	recording.sink = recording_writer_sink(recording.writer);
	recording.sink->run(recording.sink, &run);
	recording.sink->event(recording.sink, &(struct sink_event){ "cycles", "cycles", 1000 });
	synthetic_window(&recording);
	recording.sink->object(recording.sink, &(struct sink_object){ .path = "/nowhere/prog",
								      .build_id = { 0xab, 0x01 },
								      .build_id_size = 2 });
	synthetic_sample_at(
		&recording,
		synthetic_node(&recording, 0,
			       synthetic_frame(&recording, SYNTHETIC_UNKNOWN + 1, HOSTILE)),
		9);
	synthetic_finish(&recording);
	text = pprof("labelled", "-raw");
	EXPECT_CONTAINS(text, "host:[mine] pid:[100] service:[checkout]");
	EXPECT_CONTAINS(text, "/nowhere/prog ab01 [FN][FL][LN][IN]");
	EXPECT_CONTAINS(text, "a;\"'</script>\\x1b[2J\\x0a\\xff");

	write_spans();
	text = pprof("--wall", "-traces");
	EXPECT_CONTAINS(text, " 30ms [woken by sshd]\n [sleeping]\n poll\n serve\n main\n");
	EXPECT_CONTAINS(text, "Total samples = 31ms");
}

/* A sample's stack from its leaf, as the viewer would find it through the three tables. */
static char *gecko_stack(yajl_val thread, size_t sample)
{
	yajl_val stack = json_find(thread, "samples/data/%zu/0", sample);
	char *text = "";

	for (; !YAJL_IS_NULL(stack);
	     stack = json_find(thread, "stackTable/data/%lld/0", stack->u.number.i)) {
		long frame = json_integer_at(thread, "stackTable/data/%lld/1", stack->u.number.i);
		long name = json_integer_at(thread, "frameTable/data/%ld/0", frame);

		text = xasprintf("%s%s;", text, json_string_at(thread, "stringTable/%ld", name));
	}
	return text;
}

TEST(firefox_gets_every_sample_of_every_thread_in_milliseconds)
{
	yajl_val json, app, worker;

	write_run();
	json = json_parse(run_shell("ksonde export -f firefox").out);
	app = json_find(json, "threads/name=app");
	worker = json_find(json, "threads/name=worker");
	EXPECT_EQ(3, json_length_at(app, "samples/data"));
	EXPECT_EQ(2, json_length_at(worker, "samples/data"));
	EXPECT_EQ(4, json_number_at(json, "meta/interval"));
	EXPECT_EQ(3, json_number_at(app, "samples/data/2/1"));
	EXPECT_STREQ(
		"vfs_read (in [kernel]);read (in libc.so.6);g (in app);f (in app);main (in app);",
		gecko_stack(app, 0));
	EXPECT_STREQ("script (in [jit]);[truncated];", gecko_stack(worker, 0));
	EXPECT_STREQ("", gecko_stack(worker, 1));
	EXPECT_STREQ("worker, rank 0", json_string_at(worker, "processName"));

	write_spans();
	json = json_parse(run_shell("ksonde export -f firefox --wall").out);
	EXPECT_EQ(1, json_number_at(json, "meta/interval"));
	EXPECT_EQ(31, json_length_at(json, "threads/0/samples/data"));
	EXPECT_EQ(21, json_number_at(json, "threads/0/samples/data/1/1"));
	EXPECT_EQ(20, json_number_at(json, "threads/0/markers/data/0/1"));
	EXPECT_STREQ("sleeping",
		     json_string_at(json, "threads/0/stringTable/%ld",
				    json_integer_at(json, "threads/0/markers/data/0/0")));
}

TEST(a_trace_nests_calls_and_waits_and_sets_overlaps_apart)
{
	struct synthetic recording;
	yajl_val events;

	write_spans();
	events = json_find(json_parse(run_shell("ksonde export -f trace").out), "traceEvents");
	EXPECT_STREQ("serve", json_string_at(events, "0/name"));
	EXPECT_EQ(5010000, json_number_at(events, "0/ts"));
	EXPECT_EQ(50000, json_number_at(events, "0/dur"));
	EXPECT_STREQ("-2", json_string_at(events, "0/args/returned"));
	EXPECT_EQ(30000, json_number_at(events, "name=sleeping/dur"));
	EXPECT_STREQ("sshd", json_string_at(events, "name=sleeping/args/woken_by"));
	EXPECT_STREQ("poll", json_string_at(events, "name=sleeping/args/stack/0"));
	EXPECT_STREQ("X", json_string_at(events, "name=first/ph"));
	EXPECT_STREQ("second", json_string_at(events, "ph=b/name"));
	EXPECT_EQ(5100000, json_number_at(events, "ph=e/ts"));
	EXPECT_STREQ("app", json_string_at(events, "name=thread_name/args/name"));

	recording = synthetic_start("ksonde.data");
	recording.sink->event(recording.sink, &(struct sink_event){ HOSTILE, "hits", .period = 1 });
	recording.next.event = 1;
	synthetic_thread(&recording, HOSTILE, "");
	synthetic_sample_at(&recording,
			    synthetic_node(&recording, 0,
					   synthetic_frame(&recording, SYNTHETIC_APP, HOSTILE)),
			    1);
	synthetic_finish(&recording);
	events = json_find(json_parse(run_shell("ksonde export -f trace").out), "traceEvents");
	EXPECT_STREQ(HOSTILE_IN_JSON, json_string_at(events, "ph=i/name"));
	EXPECT_STREQ(HOSTILE_IN_JSON, json_string_at(events, "ph=i/args/stack/0"));
	EXPECT_STREQ(HOSTILE_IN_JSON, json_string_at(events, "name=thread_name/args/name"));

	write_run();
	EXPECT_CONTAINS(run_shell("ksonde export -f trace").err,
			"there are none; record with --off-cpu");
}

TEST(threads_of_two_hosts_stay_apart_and_those_of_one_join)
{
	static const char *const hosts[] = { "north", "south", "north" };
	yajl_val json;

	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
		struct synthetic recording =
			synthetic_start_host(xasprintf("run.%zu", i), hosts[i]);

		synthetic_sample(&recording, "main", 1);
		synthetic_finish(&recording);
	}
	json = json_parse(run_shell("ksonde export -f firefox run.*").out);
	EXPECT_EQ(2, json_length_at(json, "threads"));
	EXPECT_EQ(2, json_length_at(json, "threads/processName=app on north/samples/data"));
	EXPECT_EQ(10000100, json_integer_at(json, "threads/processName=app on south/pid"));
}

/* The viewer's pattern for a library takes no ")" within its name. */
TEST(firefox_gets_library_names_that_it_can_group)
{
	struct synthetic recording = synthetic_start("ksonde.data");
	uint32_t node;

	recording.sink->object(recording.sink,
			       &(struct sink_object){ .path = "/libc.so.6 (deleted)" });
	recording.sink->object(recording.sink, &(struct sink_object){ .path = "/app (1)" });
	node = synthetic_node(&recording, 0,
			      synthetic_frame(&recording, SYNTHETIC_UNKNOWN + 2, "main"));
	node = synthetic_node(&recording, node,
			      synthetic_frame(&recording, SYNTHETIC_UNKNOWN + 1, "read"));
	synthetic_sample_at(&recording, node, 1);
	synthetic_finish(&recording);
	EXPECT_STREQ("read (in libc.so.6);main (in app [1]);",
		     gecko_stack(json_find(json_parse(run_shell("ksonde export -f firefox").out),
					   "threads/0"),
				 0));
}

TEST_HARNESS_MAIN
