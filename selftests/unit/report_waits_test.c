// SPDX-License-Identifier: GPL-2.0-only
/* Waits and wall time in reports and exports, on recordings of known contents. */
#include "lib/fakes/synthetic.h"
#include "lib/reports.h"

#include "kselftest_harness.h"

#define MS SYNTHETIC_MS

/* It runs for 1 ms, sleeps for 60, is preempted for 9 and waits for a disk for 30. */
static void write_waits(void)
{
	struct synthetic recording = synthetic_start("ksonde.data");

	recording.sink->event(recording.sink, &(struct sink_event){ "off-cpu", "ns" });
	recording.sink->event(recording.sink, &(struct sink_event){ "cycles", "cycles", 500 });
	synthetic_sample(&recording, "main work", MS);
	synthetic_wait(&recording, "main c:read k:schedule", 60 * MS,
		       (struct ksonde_wait){ 2 * MS, KSONDE_WAIT_SLEEPING, KSONDE_WAKER_THREAD,
					     .waker_pid = 7, .waker_tid = 8,
					     .waker_comm = "sixteen_letters." });
	synthetic_wait(&recording, "main work k:schedule", 9 * MS, (struct ksonde_wait){});
	synthetic_wait(&recording, "main c:fsync k:schedule", 30 * MS,
		       (struct ksonde_wait){ 0, KSONDE_WAIT_UNINTERRUPTIBLE, KSONDE_WAKER_INTERRUPT,
					     KSONDE_WAIT_UNTIL_STOP });
	recording.next.event = 2;
	recording.next.flags = 0;
	synthetic_sample(&recording, "main work", 123456);
	synthetic_finish(&recording);
}

TEST(waits_tell_their_reason_and_waker_and_add_up_to_wall_time)
{
	write_waits();
	EXPECT_STREQ(
		"app;main;fsync;schedule_[k];[uninterruptible];[woken by an interrupt] 30000000\n"
		"app;main;read;schedule_[k];[sleeping];[woken by sixteen_letters.] 60000000\n"
		"app;main;work 1000000\n"
		"app;main;work;schedule_[k];[preempted] 9000000\n",
		exported_folded("--wall"));
	EXPECT_STREQ(
		"     TOTAL      %   ON CPU  WAITING  PREEMPTED  PID  TID  NAME  MOSTLY\n"
		"    100 ms 100.0%  1.00 ms  90.0 ms    9.00 ms  100  100  app   [woken by sixteen_letters.]\n",
		reported_table("--wall --view threads"));
	/* A sample of cycles stands for one step of its frequency. */
	EXPECT_EQ(2 * MS,
		  json_integer_at(reported_json("--wall -e cycles"), "functions/name=work/self"));
	EXPECT_EQ(9 * MS, json_integer_at(reported_json("--wall --focus '[preempted]'"), "weight"));
	EXPECT_STREQ("read",
		     json_string_at(reported_json("-e off-cpu --view callers"), "function/name"));
	EXPECT_STREQ(
		"2023-11-14 UTC\n"
		"22:13:20.184456  app 100/100  cpu 0  off-cpu  60.0 ms sleeping, woken by sixteen_letters. 7/8 2.00 ms before it ran\n"
		"    schedule [k] < read < main\n"
		"22:13:20.223456  app 100/100  cpu 0  off-cpu  at least 30.0 ms uninterruptible, woken by an interrupt\n",
		reported_rows(4, "--view events -e off-cpu --sort duration"));
	EXPECT_EQ(5, json_length_at(reported_json("--view events"), "events"));
}

TEST(waits_are_reported_by_the_programs_last_own_function)
{
	struct synthetic recording = synthetic_start("ksonde.data");
	const struct ksonde_wait sleeping = { .reason = KSONDE_WAIT_SLEEPING };

	recording.sink->event(recording.sink, &(struct sink_event){ "off-cpu", "ns" });
	recording.next.event = 1;
	synthetic_wait(&recording, "main c:qsort load c:fread c:read k:vfs_read k:schedule",
		       30 * MS, sleeping);
	synthetic_wait(&recording, "main load c:fread c:read k:pipe_read k:schedule", 20 * MS,
		       sleeping);
	synthetic_wait(&recording, "main.serve runtime.futex k:__x64_sys_futex k:schedule", 25 * MS,
		       sleeping);
	synthetic_wait(&recording, "main load k:asm_exc_page_fault k:exc_page_fault k:io_schedule",
		       15 * MS, (struct ksonde_wait){ .reason = KSONDE_WAIT_UNINTERRUPTIBLE });
	synthetic_wait(&recording, "k:kthread k:worker_thread k:schedule k:__schedule", 6 * MS,
		       sleeping);
	synthetic_wait(&recording, "main load k:irqentry_exit k:schedule", 4 * MS,
		       (struct ksonde_wait){});
	synthetic_finish(&recording);
	EXPECT_STREQ(" WAITED % WAITS KIND FUNCTION CALLING FILE\n"
		     " 50.0 ms 50.0% 2 sleeping load fread app\n"
		     " 25.0 ms 25.0% 1 sleeping main.serve runtime.futex app\n"
		     " 15.0 ms 15.0% 1 uninterruptible load exc_page_fault app\n"
		     " 6.00 ms 6.0% 1 sleeping worker_thread - [kernel]\n"
		     " 4.00 ms 4.0% 1 preempted load - app\n",
		     reported_table("| tr -s ' '"));
	EXPECT_STREQ("fread", json_string_at(reported_json("--view waits"), "waits/0/calling"));
	EXPECT_EQ(69 * MS, json_integer_at(reported_json(""), "functions/name=load/total"));
}

TEST(a_time_range_takes_only_its_part_of_a_wait)
{
	yajl_val json;

	write_waits();
	json = reported_json("--wall --view threads --time 51ms..65ms");
	EXPECT_EQ(10 * MS, json_integer_at(json, "threads/0/waiting"));
	EXPECT_EQ(4 * MS, json_integer_at(json, "threads/0/preempted"));
	json = reported_json("-e off-cpu --view events --time 10ms..60ms");
	EXPECT_EQ(50 * MS, json_integer_at(json, "events/0/duration_ns"));
	EXPECT_EQ(MS, json_integer_at(json, "events/0/runnable_ns"));
}

TEST_HARNESS_MAIN
