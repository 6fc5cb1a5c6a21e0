// SPDX-License-Identifier: GPL-2.0-only
/* The views beyond functions and the tree, and the filters, on recordings of known contents. */
#include <math.h>

#include "lib/fakes/synthetic.h"
#include "lib/reports.h"
#include "lib/run.h"
#include "lib/terminal.h"

#include "kselftest_harness.h"

#define MS SYNTHETIC_MS

static const char *const views[] = {
	"functions", "tree",	  "tree --inverted", "callers", "lines", "asm",	 "events",
	"threads",   "processes", "ranks",	     "cgroups", "hosts", "cpus", "files",
};

TEST(callers_and_callees_each_add_up_under_recursion)
{
	struct synthetic recording = synthetic_start("ksonde.data");

	synthetic_sample(&recording, "main a f", 10 * MS);
	synthetic_sample(&recording, "main a f f f g", 20 * MS);
	synthetic_sample(&recording, "main b>c f g f c:write k:sys", 40 * MS);
	synthetic_sample(&recording, "main g", 25 * MS);
	recording.next.user_end = KSONDE_END_DEPTH;
	synthetic_sample(&recording, "f", 5 * MS);
	synthetic_finish(&recording);
	EXPECT_STREQ("               COST      %   OF IT  FUNCTION     FILE\n"
		     "callers     40.0 ms  40.0%   53.3%  c (inlined)  app\n"
		     "            30.0 ms  30.0%   40.0%  a            app\n"
		     "            5.00 ms   5.0%    6.7%  [truncated]\n"
		     "\n"
		     "  total     75.0 ms  75.0%  100.0%  f            app\n"
		     "   self     15.0 ms  15.0%   20.0%  f            app\n"
		     "\n"
		     "callees     40.0 ms  40.0%   53.3%  write        libc.so.6\n"
		     "            20.0 ms  20.0%   26.7%  g            app\n",
		     reported_rows(10, "--function f"));
	EXPECT_EQ(60 * MS, json_integer_at(reported_json("--function f"), "function/recursive"));
	EXPECT_STREQ("comm", json_string_at(reported_json("--function main"), "callers/0/kind"));
	EXPECT_STREQ("g", json_string_at(reported_json("--view callers"), "function/name"));
	EXPECT_CONTAINS(run_shell("ksonde report --function '?'").err,
			"g in app, the heaviest of 5");
	EXPECT_CONTAINS(run_shell("ksonde report --function wirte").err, "did you mean write?");
	ASSERT_STATUS(1, run_shell("ksonde report --function b --ignore sys"));

	EXPECT_STREQ("     TOTAL      %        SELF      %  CALLED BY\n"
		     "   45.0 ms  45.0%     45.0 ms  45.0%  g\n"
		     "   25.0 ms  25.0%           -      -  ├ main\n"
		     "   25.0 ms  25.0%           -      -  │ app\n"
		     "   20.0 ms  20.0%           -      -  └ f\n",
		     reported_rows(5, "--inverted"));
	EXPECT_CONTAINS(reported_table("--inverted"), "5.0%           -      -  └ [truncated]\n");
}

/* Sample N weighs 2^N and is taken N + 1 ms after 22:13:20.123456789 UTC. */
static void write_mixed(void)
{
	static const struct {
		struct sink_thread thread;
		uint32_t cpu;
		const char *stack;
	} samples[] = {
		{ { 10, 10, "server", "/web" }, 0, "main accept" },
		{ { 10, 11, "worker-1", "/web" }, 1, "run parse c:malloc" },
		{ { 10, 12, "worker-2", "/web/api" }, 1, "run parse(int)" },
		{ { 20, 20, "backup", "/website", true, 3 }, 0, "main c:malloc k:fault" },
		{ { 10, 11, "renamed", "/web" }, 2, "run" },
	};
	struct synthetic recording = synthetic_start("ksonde.data");

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		synthetic_task(&recording, &samples[i].thread);
		recording.next.cpu = samples[i].cpu;
		synthetic_sample(&recording, samples[i].stack, 1 << i);
	}
	synthetic_finish(&recording);
}

TEST(each_filter_keeps_just_its_samples)
{
	static const struct {
		const char *options;
		int weight;
	} cases[] = {
		{ "-p 20", 8 },
		{ "-p 10,20 -t 11-12", 2 + 4 + 16 },
		{ "--comm 'worker-*' --comm server", 1 + 2 + 4 },
		{ "--cgroup /web", 1 + 2 + 4 + 16 },
		{ "--cgroup /sys/fs/cgroup/web/api/", 4 },
		{ "--cgroup 'web*' -C 0", 1 + 8 },
		{ "--rank 3", 8 },
		{ "--rank 0", 0 },
		{ "--time 2ms..4ms", 2 + 4 + 8 },
		{ "--time ..1.5ms", 1 },
		{ "--time 0.0045,", 16 },
		{ "--time 22:13:20.125..22:13:20.127", 2 + 4 },
		{ "--time 22:13..", 31 },
		{ "--time 22:14..", 0 },
		{ "--time 22:13:20.126..01:00", 4 + 8 + 16 },
		{ "--time '2023-11-14 22:13:20.128 .. 2023-11-15T00:00'", 16 },
		{ "--time 2023-11-13T22:13..2023-11-13T22:14", 0 },
		{ "--focus parse", 2 + 4 },
		{ "--focus malloc --focus accept --ignore 'f*'", 1 + 2 },
	};

	write_mixed();
	setenv("TZ", "UTC", 1);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(cases[i].weight,
			  json_integer_at(reported_json(cases[i].options), "weight"))
		TH_LOG("with %s", cases[i].options);
	}
	setenv("TZ", "EAST-9", 1);
	EXPECT_EQ(16, json_integer_at(reported_json("--time 07:13:20.128.."), "weight"));
	EXPECT_CONTAINS(run_shell("ksonde report -p 20").out, "8 ns in 1 of 5 samples");
	EXPECT_CONTAINS(run_shell("ksonde report -p 30").err, "leave none of the 5 samples");
	EXPECT_CONTAINS(run_shell("ksonde report --ignore malloc_").err, "did you mean malloc?");
}

TEST(filters_apply_to_every_view_and_to_exports)
{
	write_mixed();
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		const char *options = xasprintf("--view %s -p 10 --ignore malloc -C 1", views[i]);
		struct ran text = run_shell("ksonde report %s", options);
		struct ran json = run_shell("ksonde report --json %s", options);

		ASSERT_STATUS(0, text);
		EXPECT_EQ(4, json_integer_at(json_parse(json.out), "weight"));
		EXPECT_CONTAINS(text.out, "parse(int)");
		EXPECT_EQ(NULL, strstr(text.out, "malloc") ?: strstr(json.out, "malloc"));
		/* With nothing left, a view is empty and still well formed. */
		EXPECT_EQ(0, json_integer_at(reported_json(xasprintf("--view %s -p 1", views[i])),
					     "weight"));
		ASSERT_STATUS(0, run_shell("ksonde report --view %s -p 1", views[i]));
	}
	EXPECT_STREQ("worker-2;run;parse(int) 4\n", exported_folded("-p 10 --ignore malloc -C 1"));
}

TEST(wrong_filters_and_options_of_other_views_are_refused)
{
	static const char *const cases[][2] = {
		{ "--time 5s", "is not a range" },
		{ "--time 5s..2s", "ends before it starts" },
		{ "--time 25:00..", "is not a time" },
		{ "-p x", "not a list of numbers" },
		{ "--view tree --function f", "--focus" },
		{ "--view lines --inverted", "choose --view tree" },
		{ "--sort duration", "sort by self or total" },
		{ "--wall --weight samples", "leave out --weight" },
	};

	write_mixed();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct ran ran = run_shell("ksonde report %s", cases[i][0]);

		ASSERT_STATUS(2, ran);
		EXPECT_CONTAINS(ran.err, cases[i][1]);
	}
	EXPECT_CONTAINS(run_shell("ksonde report --wall").err, "record with --off-cpu");
	EXPECT_CONTAINS(run_shell("ksonde report --weight duration").err, "has no durations");
}

TEST(samples_are_grouped_by_thread_process_cgroup_cpu_and_file)
{
	write_mixed();
	EXPECT_STREQ("     TOTAL      %  RANK  PID  TID  NAME      HOTTEST\n"
		     "     18 ns  58.1%     -   10   11  renamed   run\n"
		     "      8 ns  25.8%     3   20   20  backup    fault\n"
		     "      4 ns  12.9%     -   10   12  worker-2  parse(int)\n"
		     "      1 ns   3.2%     -   10   10  server    accept\n",
		     reported_table("--view threads"));
	EXPECT_EQ(23, json_integer_at(reported_json("--view processes"),
				      "processes/comm=server/weight"));
	EXPECT_EQ(3, json_integer_at(reported_json("--view processes"), "processes/0/threads"));
	EXPECT_STREQ("/web", json_string_at(reported_json("--view cgroups"), "cgroups/0/path"));
	EXPECT_EQ(19, json_integer_at(reported_json("--view cgroups"), "cgroups/0/weight"));
	EXPECT_EQ(0, json_integer_at(reported_json("--view cpus"), "cpus/1/cpu"));
	EXPECT_EQ(9, json_integer_at(reported_json("--view cpus"), "cpus/1/weight"));
	EXPECT_EQ(8, json_integer_at(reported_json("--view files"), "files/file=[kernel]/weight"));
	EXPECT_EQ(21, json_integer_at(reported_json("--view files"), "files/0/weight"));
}

TEST(the_kernels_frames_can_be_hidden_without_losing_their_cost)
{
	struct synthetic recording = synthetic_start("ksonde.data");

	synthetic_sample(&recording, "main c:read k:vfs_read", 3);
	synthetic_sample(&recording, "main c:read", 2);
	synthetic_sample(&recording, "k:kthread k:worker_thread", 1);
	synthetic_finish(&recording);
	EXPECT_STREQ("app;[kernel]_[k] 1\napp;main;read 5\n", exported_folded("--no-kernel"));
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		struct ran ran = run_shell("ksonde report --no-kernel --view %s", views[i]);

		EXPECT_EQ(0, ran.status);
		EXPECT_EQ(NULL, strstr(ran.out, "vfs_read"));
	}
}

static void add_return(struct synthetic *recording, const char *stack, uint64_t ns, uint64_t value)
{
	recording->next.duration = ns;
	recording->next.value = value;
	synthetic_sample(recording, stack, 1);
}

/* The firefox export spaces its samples by the total, and would not end with one that wrapped. */
TEST(sums_past_64_bits_are_refused)
{
	static const char *const too_much[] = { "twice", "waits --wall",
						"returns -e kretprobe:f --weight duration" };
	struct synthetic recording = synthetic_start("twice");
	const uint64_t half = 1ULL << 63;

	synthetic_sample(&recording, "main f", half);
	synthetic_sample(&recording, "main g", half);
	synthetic_finish(&recording);

	recording = synthetic_start("waits");
	recording.sink->event(recording.sink, &(struct sink_event){ "off-cpu", "ns" });
	synthetic_sample(&recording, "main f", half);
	synthetic_wait(&recording, "main g", half, (struct ksonde_wait){});
	synthetic_finish(&recording);

	recording = synthetic_start("returns");
	recording.sink->event(recording.sink, &(struct sink_event){ "kretprobe:f", "hits" });
	recording.next.event = 1;
	recording.next.flags = SINK_SAMPLE_RETURN;
	add_return(&recording, "main f", half, 0);
	add_return(&recording, "main f", half, 0);
	synthetic_finish(&recording);

	for (size_t i = 0; i < ARRAY_SIZE(too_much); i++) {
		struct ran ran = run_shell("ksonde report %s", too_much[i]);

		EXPECT_EQ(1, ran.status) TH_LOG("%s", too_much[i]);
		EXPECT_CONTAINS(ran.err, "add up to more than 64 bits");
	}
	EXPECT_CONTAINS(run_shell("ksonde report waits -e off-cpu").out, "9223372037 s");
}

TEST(returns_have_their_duration_and_value_and_the_probed_function_its_callers)
{
	struct synthetic recording = synthetic_start("ksonde.data");
	yajl_val json;

	recording.sink->event(recording.sink, &(struct sink_event){ "kretprobe:get", "hits" });
	recording.next.event = 1;
	recording.next.flags = SINK_SAMPLE_RETURN;
	add_return(&recording, "main fast get>check", 2000, 42);
	add_return(&recording, "main fast get>check", 3000, (uint32_t)-ENOENT);
	add_return(&recording, "main slow get>check", 7 * MS, -512);
	add_return(&recording, "main fast get>check", 1000, 0xffff888012345678);
	synthetic_finish(&recording);

	EXPECT_STREQ("2023-11-14 UTC\n"
		     "22:13:20.124456  app 100/100  cpu 0  kretprobe:get  2.00 us, returned 42\n"
		     "    get < fast < main\n",
		     reported_rows(3, "--view events"));
	EXPECT_CONTAINS(reported_table("--view events"), "returned -2 ENOENT\n");
	EXPECT_CONTAINS(reported_table("--view events"), "returned 0xffff888012345678\n");
	json = reported_json("--view events --sort duration --limit 1");
	EXPECT_EQ(1, json_length_at(json, "events"));
	EXPECT_EQ(-512, json_integer_at(json, "events/0/value"));
	EXPECT_STREQ("ERESTARTSYS", json_string_at(json, "events/0/error"));
	EXPECT_STREQ("2023-11-14T22:13:20.126456789Z", json_string_at(json, "events/0/time"));
	EXPECT_STREQ("get", json_string_at(reported_json("--view callers"), "function/name"));
	EXPECT_STREQ("fast", json_string_at(reported_json("--view callers"), "callers/0/name"));
	EXPECT_STREQ("app;main;fast;get 6000\napp;main;slow;get 7000000\n",
		     exported_folded("--weight duration"));
}

TEST(a_hit_in_an_interrupt_is_not_charged_to_what_it_interrupted)
{
	static const char *const stacks[] = {
		"k:sys_read k:asm_sysvec_apic_timer_interrupt k:tick k:probed",
		"k:sys_write k:asm_sysvec_apic_timer_interrupt k:tick k:probed",
		"k:sys_send k:do_softirq k:net_rx k:asm_common_interrupt k:disk k:probed",
		"k:sys_send k:do_softirq k:net_rx k:probed",
		"k:idle k:el1h_64_irq k:probed",
		"k:unheard_of k:probed",
	};
	struct synthetic recording = synthetic_start("ksonde.data");

	synthetic_sample(&recording, "main k:sys_read k:probed", 1);
	recording.next.flags = SINK_SAMPLE_INTERRUPT;
	recording.next.user_end = KSONDE_END_NONE;
	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++)
		synthetic_sample(&recording, stacks[i], 1);
	synthetic_finish(&recording);
	EXPECT_STREQ("[interrupt];asm_common_interrupt;disk;probed 1\n"
		     "[interrupt];asm_sysvec_apic_timer_interrupt;tick;probed 2\n"
		     "[interrupt];do_softirq;net_rx;probed 1\n"
		     "[interrupt];el1h_64_irq;probed 1\n"
		     "[interrupt];unheard_of;probed 1\n"
		     "app;main;sys_read;probed 1\n",
		     exported_folded("| sed 's/_.k.//g'"));
	EXPECT_EQ(1, json_integer_at(reported_json("-p 100"), "weight"));
	EXPECT_EQ(6, json_integer_at(reported_json("--view threads"),
				     "threads/comm=[interrupt]/weight"));
}

/* Two ranks with the same pids on every host. Rank 5 solves twice as long, and only 0 logs. */
static void write_node(uint32_t node)
{
	struct synthetic recording =
		synthetic_start_host(xasprintf("run.%u", node), xasprintf("node%u", node));

	synthetic_sample(&recording, "launch", 3 * MS);
	for (uint32_t rank = 2 * node; rank < 2 * node + 2; rank++) {
		synthetic_task(&recording, &(struct sink_thread){ 500 + rank % 2, 500 + rank % 2,
								  "solver", "", true, rank });
		synthetic_sample(&recording, "main solve solve", (rank == 5 ? 200 : 100) * MS);
		if (!rank)
			synthetic_sample(&recording, "main log", 8 * MS);
	}
	synthetic_finish(&recording);
}

TEST(imbalance_is_found_within_a_file_and_across_many)
{
	yajl_val json;

	for (uint32_t node = 0; node < 4; node++)
		write_node(node);
	EXPECT_STREQ(
		"      SELF      %       TOTAL      %     MEAN     MIN      MAX  AT RANK  IMBALANCE  FUNCTION  FILE\n"
		"    900 ms  97.8%      900 ms  97.8%   112 ms  100 ms   200 ms        5      77.8%  solve     app\n"
		"   12.0 ms   1.3%     12.0 ms   1.3%        -       -        -        -          -  launch    app\n"
		"   8.00 ms   0.9%     8.00 ms   0.9%  1.00 ms       -  8.00 ms        0     700.0%  log       app\n",
		reported_rows(4, "run.*"));
	json = reported_json("run.2");
	EXPECT_EQ(2, json_integer_at(json, "rank_count"));
	EXPECT_TRUE(
		fabs(json_number_at(json, "functions/name=main/total_per_rank/imbalance_percent") -
		     100.0 / 3) < 1e-3);
	EXPECT_EQ(200 * MS, json_integer_at(json, "functions/name=solve/total_per_rank/max"));
	EXPECT_EQ(8, json_integer_at(reported_json("--focus log run.*"), "rank_count"));
	json = reported_json("--view ranks run.*");
	EXPECT_EQ(9, json_length_at(json, "ranks"));
	EXPECT_STREQ("node2", json_string_at(json, "ranks/0/host"));
	EXPECT_EQ(5, json_integer_at(json, "per_rank/max_rank"));
	EXPECT_EQ(12, json_length_at(reported_json("--view processes run.*"), "processes"));
	EXPECT_EQ(303 * MS, json_integer_at(reported_json("--view hosts run.*"), "hosts/0/weight"));
}

TEST(lines_have_their_cost_and_text)
{
	struct synthetic recording = synthetic_start("ksonde.data");

	synthetic_sample(&recording, "main@20 walk@3 walk@3 walk@2", 50 * MS);
	synthetic_sample(&recording, "main@20 walk@3>peek@1", 30 * MS);
	synthetic_sample(&recording, "main@12 c:0x1234", 20 * MS);
	synthetic_finish(&recording);
	EXPECT_CONTAINS(reported_table("--view lines"),
			"app.c was not found; say where it is with --source-dir");
	/* As an editor on Windows saves it. */
	scratch_file("moved/app.c", "\xef\xbb\xbfpeek();\r\n\tif (end)\r\n\twalk(next);\r\n");
	run_shell("seq 4 20 >>moved/app.c; touch -d 2020-01-01 moved/app.c");
	EXPECT_STREQ(
		"      SELF      %       TOTAL      %  LINE       FUNCTION          SOURCE\n"
		"   50.0 ms  50.0%     50.0 ms  50.0%  app.c:2    walk              if (end)\n"
		"   30.0 ms  30.0%     30.0 ms  30.0%  app.c:1    peek              peek();\n"
		"   20.0 ms  20.0%     20.0 ms  20.0%  libc.so.6  libc.so.6+0x1200\n"
		"         -      -     80.0 ms  80.0%  app.c:3    walk              walk(next);\n"
		"         -      -     80.0 ms  80.0%  app.c:20   main              20\n"
		"         -      -     20.0 ms  20.0%  app.c:12   main              12\n",
		reported_table("--view lines --source-dir moved"));
	EXPECT_STREQ("walk in app\n\n"
		     "      SELF      %       TOTAL      %  LINE  app.c\n"
		     "                                         1  peek();\n"
		     "   50.0 ms  50.0%     50.0 ms  50.0%     2          if (end)\n"
		     "                      80.0 ms  80.0%     3          walk(next);\n"
		     "                                         4  4\n"
		     "                                         5  5\n"
		     "                                         6  6\n",
		     reported_table("--view lines --function walk --source-dir moved"));
	EXPECT_CONTAINS(reported_table("--view lines --function main --source-dir moved"),
			"15  15\n\n");
	EXPECT_CONTAINS(
		run_shell("touch moved/app.c; ksonde report --view lines --source-dir moved").out,
		"app.c is newer than the recording");
	/* A path in a recording is not trusted to be a file. */
	ASSERT_STATUS(0, run_shell("mkfifo app.c && ksonde report --view lines"));
}

static uint64_t number_from(const char *command)
{
	return strtoull(run_shell("%s", command).out, NULL, 16);
}

/* A leaf in outer(), and a call in it that is under way. Offsets and addresses are the same. */
static void write_program(const char *prefix, const char *call)
{
	static const struct sink_place unnamed = { "", "" };
	struct sink_object object = { OBJECT_FILE, .path = scratch_path("program.so"),
				      .build_id = { 0xab, 0xcd }, .build_id_size = 2 };
	const char *dump = xasprintf("%sobjdump --disassemble=outer program.so", prefix);
	struct synthetic recording = synthetic_start("ksonde.data");
	uint64_t addresses[3];
	uint32_t node = 0;

	scratch_file("program.c",
		     "static __attribute__((noipa)) int inner(int x) { return x * x; }\n"
		     "int outer(int x)\n{\n\treturn inner(x) ^ 0x7777;\n}\n"
		     "int after(int x) { return x + 1; }\n");
	run_shell("touch -d 2020-01-01 program.c; %sgcc -O1 -g -shared -fPIC %s", prefix,
		  "-Wl,--build-id=0xabcd -o program.so program.c");
	addresses[0] = number_from(xasprintf("%s | grep -E 'xor|eor'", dump));
	addresses[1] = number_from(xasprintf("%s | grep -wA1 %s | tail -1", dump, call)) - 1;
	addresses[2] = number_from(xasprintf("%snm program.so | grep inner", prefix));
	recording.sink->object(recording.sink, &object);
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
		recording.sink->frame(recording.sink,
				      &(struct sink_frame){ SYNTHETIC_UNKNOWN + 1, addresses[i],
							    addresses[i], &unnamed, 1 });
		node = synthetic_node(&recording, i == 2 ? node : 0, ++recording.frames);
		if (i != 1)
			synthetic_sample_at(&recording, node, i ? 30 * MS : 70 * MS);
	}
	synthetic_finish(&recording);
}

TEST(disassembly_has_objdumps_instructions_with_their_costs)
{
	static const char *const machines[][2] = { { "", "call" }, { "aarch64-linux-gnu-", "bl" } };

	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		char *addresses = "";
		yajl_val json;

		write_program(machines[i][0], machines[i][1]);
		json = reported_json("--view asm");
		EXPECT_STREQ("outer", json_string_at(json, "function/name"));
		for (size_t at = 0; at < json_length_at(json, "instructions"); at++) {
			const char *text = json_string_at(json, "instructions/%zu/text", at);
			bool is_xor = !strncmp(text + 1, "or", 2);

			addresses =
				xasprintf("%s%s\n", addresses,
					  json_string_at(json, "instructions/%zu/address", at) + 2);
			EXPECT_EQ(is_xor ? 70 * MS : 0,
				  json_integer_at(json, "instructions/%zu/self", at));
		}
		EXPECT_STREQ(run_shell("%sobjdump --disassemble=outer program.so | %s",
				       machines[i][0],
				       "sed -n 's/^ *\\([0-9a-f]*\\):.*\\t.*\\t.*/\\1/p'")
				     .out,
			     addresses);
		EXPECT_EQ(30 * MS, json_integer_at(json, "instructions/target=inner/total"));
		EXPECT_EQ(4, json_integer_at(json, "instructions/target=inner/line"));
		EXPECT_CONTAINS(reported_table("--view asm"),
				"program.c:4  return inner(x) ^ 0x7777;\n");
	}
}

TEST(hostile_names_stay_text_and_every_view_fits_a_terminal)
{
	char *name = xasprintf("a;\"'</script>\033[2J\n\r\xff\xc2\x9b%0150d", 0);
	struct synthetic recording = synthetic_start_host("ksonde.data", name);

	recording.sink->event(recording.sink, &(struct sink_event){ "off-cpu", "ns" });
	scratch_file("app.c", xasprintf("\n\n\n\n\n\n\033]0;title\a\xff%0150d", 0));
	for (uint32_t rank = 0; rank < 2; rank++) {
		struct ksonde_wait wait = { 1, KSONDE_WAIT_SLEEPING, KSONDE_WAKER_THREAD,
					    .waker_comm = "\033[2J\n\xff" };

		synthetic_task(&recording, &(struct sink_thread){ 4000000 + rank, 4000000, name,
								  name, true, rank });
		synthetic_wait(&recording, xasprintf("%s c:%s k:%s", name, name, name), MS, wait);
	}
	synthetic_finish(&recording);

	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		const char *command =
			xasprintf("NO_COLOR=1 ksonde report --wall --view %s", views[i]);
		struct ran ran = run_shell("%s && %s --json >json", command, command);

		ASSERT_STATUS(0, ran);
		EXPECT_CONTAINS(ran.out, "\\x1b[2J\\x0a");
		EXPECT_EQ(NULL, strpbrk(ran.out, "\033\a\r\xff\x9b"));
		ran = run_shell("iconv -f UTF-8 -t UTF-8 json");
		json_parse(ran.out);
		EXPECT_EQ(NULL, strchr(ran.out, '\033'));
		for (int columns = 60; columns <= 100; columns += 20) {
			EXPECT_GE(columns, widest_line(on_terminal(columns, command)))
			TH_LOG("%s", on_terminal(columns, command));
		}
	}
}

TEST_HARNESS_MAIN
