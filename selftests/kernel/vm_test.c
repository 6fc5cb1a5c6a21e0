// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12-parallel arm64 debug newest */
/* Bytecode in the module: what a hit gives it, its limits, and sessions without a tool. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "lib/guest/bare_script.h"
#include "lib/guest/modules.h"
#include "lib/run.h"

#define V FIRST_VARIABLE
#define K(value) assembly_constant(&code, value)
#define DO(...) EMIT(&code, __VA_ARGS__)
#define PARAMETERS "/sys/module/ksonde/parameters/"

static const struct session_request scripted = { KSONDE_MODE_SCRIPT, .unwind = KSONDE_UNWIND_NONE,
						 .buffer_size = 1 << 16, .max_overhead = 100 };

static struct source_request kprobe(const char *name)
{
	return (struct source_request){ KSONDE_SOURCE_KPROBE, name };
}

static struct source_request tracepoint(const char *path)
{
	struct ran id = run_shell("cat /sys/kernel/tracing/events/%s/id", path);

	return (struct source_request){
		KSONDE_SOURCE_PERF, path, PERF_TYPE_TRACEPOINT, { strtoul(id.out, NULL, 10) }
	};
}

/* Ends a program by storing its first variables in a map of their own. */
static uint32_t keep_variables(struct assembly *code, uint16_t count)
{
	int32_t map = assembly_map(code, KSONDE_MAP_VALUE, 0, 0);

	code->maps.items[map].value_words = count;
	EMIT(code, MAP_STORE, .c = V, .imm = map);
	return assembly_return(code, 0);
}

TEST(programs_see_their_hit_and_read_what_is_there)
{
	static const char path[] = "/no/such/file";
	struct bare bare = bare_create(scripted, true);
	struct assembly code = {};
	const uint64_t *seen;

	/* sys_enter has the call's number at byte 8, and its arguments after that. */
	DO(FIELD, V, .n = 8, .imm = 8);
	DO(JUMP_EQ, 0, V, K(SYS_openat), .imm = 3);
	DO(RETURN);
	DO(PID, V);
	DO(UID, V + 1);
	DO(COMM, V + 2);
	DO(FIELD, V + 4, .n = 8, .imm = 24);
	DO(READ_STRING, V + 4, V + 4, K(-1), 2, 1);
	DO(TASK, V + 6);
	DO(READ, V + 6, V + 6, .n = 8);
	DO(READ, V + 7, K(8), .n = 8);
	DO(READ, V + 7, K(-8), .n = 8);
	DO(READ, V + 7, K(1ULL << 63), .n = 8);
	DO(FIELD, V + 7, .n = 8, .imm = 4096);
	keep_variables(&code, 8);
	DO(ENTRY_ARGUMENT, V, .imm = 0);
	DO(ENTRY_ARGUMENT, V + 1, .imm = 1);
	DO(RETVAL, V + 2);
	DO(LATENCY, V + 3);
	DO(ELAPSED, V + 4);
	keep_variables(&code, 5);
	bare_load_script(&bare, &code);
	bare_add_bound(&bare, tracepoint("raw_syscalls/sys_enter"), 0);
	bare_add_bound(&bare, (struct source_request){ KSONDE_SOURCE_KRETPROBE, "do_sys_openat2" },
		       1);
	prctl(PR_SET_NAME, "looked-at");
	bare_command(&bare, KSONDE_CMD_START);
	syscall(SYS_openat, 77, path, O_RDONLY);
	bare_command(&bare, KSONDE_CMD_STOP);

	seen = bare_rows(&bare, 0, KSONDE_MAP_READ).items;
	ASSERT_NE(NULL, seen);
	EXPECT_EQ(getpid(), seen[0]);
	EXPECT_EQ(0, seen[1]);
	EXPECT_EQ(0, memcmp("looked-at\0\0\0\0\0\0", seen + 2, 16));
	EXPECT_STREQ(path, (const char *)(seen + 4));
	EXPECT_EQ(3, bare_script_status(&bare).status.faults[KSONDE_FAULT_READ]);
	EXPECT_EQ(1, bare_script_status(&bare).status.faults[KSONDE_FAULT_RANGE]);
	seen = bare_rows(&bare, 1, KSONDE_MAP_READ).items;
	ASSERT_NE(NULL, seen);
	EXPECT_EQ(77, (int)seen[0]);
	EXPECT_EQ((uintptr_t)path, seen[1]);
	EXPECT_EQ(-ENOENT, (int)seen[2]);
	EXPECT_GT(seen[3], 0);
	EXPECT_GT(seen[4], seen[3]);
}

TEST(a_filter_decides_which_hits_are_recorded)
{
	struct bare bare = bare_create((struct session_request){ .unwind = KSONDE_UNWIND_NONE,
								 .buffer_size = 1 << 16 },
				       true);
	struct ksonde_accounts accounts;
	struct assembly code = {};

	DO(OUTPUT, V, .n = 3);
	assembly_return(&code, 0);
	EXPECT_CONTAINS(bare_try_script(&bare, &code)->message, "a filter only decides");
	assembly_clear(&code);
	DO(ARGUMENT, V, .imm = 2);
	DO(LT, V, K(4096), V);
	assembly_return(&code, V);
	bare_load_script(&bare, &code);
	bare_add_bound(&bare, kprobe("ksys_write"), 0);
	bare_command(&bare, KSONDE_CMD_START);
	for (size_t size = 4090; size < 4100; size++)
		EXPECT_EQ(-1, syscall(SYS_write, -1, NULL, size));
	bare_command(&bare, KSONDE_CMD_STOP);
	accounts = bare_source(&bare, 0).accounts;
	EXPECT_EQ(3, accounts.delivered);
	EXPECT_EQ(7, accounts.filtered);
}

TEST(a_million_keys_come_back_and_an_endless_loop_ends)
{
	const uint64_t million = 1000000, batch = 10000;
	struct bare bare = bare_create(scripted, false);
	struct assembly code = {};
	struct script_status figures;
	uint64_t sum = 0;
	word_list rows;

	assembly_map(&code, KSONDE_MAP_COUNT, 1, million);
	assembly_map(&code, KSONDE_MAP_VALUE, 0, 0);
	DO(MAP_ADD, V + 1, 0, K(batch), .imm = 1);
	DO(SUB, V, V + 1, K(batch));
	DO(MAP_UPDATE, 0, V);
	DO(ADD, V, V, K(1));
	DO(JUMP_LT, 0, V, V + 1, .imm = 2);
	assembly_return(&code, 0);
	DO(JUMP, .imm = code.code.count - 1);
	assembly_return(&code, 0);
	bare_load_script(&bare, &code);
	for (uint64_t done = 0; done <= million; done += batch)
		bare_run_program(&bare, 0);
	bare_run_program(&bare, 1);
	rows = bare_rows(&bare, 0, KSONDE_MAP_READ);
	ASSERT_EQ(2 * million, rows.count);
	for (size_t i = 0; i < rows.count; i += 2)
		sum += rows.items[i] * rows.items[i + 1];
	EXPECT_EQ(million * (million - 1) / 2, sum);
	figures = bare_script_status(&bare);
	EXPECT_EQ(batch, figures.full[0]);
	EXPECT_EQ(1, figures.status.faults[KSONDE_FAULT_STEPS]);
}

TEST(deleted_entries_come_back_into_use)
{
	struct bare bare = bare_create(scripted, true);
	struct assembly code = {};
	int tries = 0;

	assembly_map(&code, KSONDE_MAP_COUNT, 1, 1);
	assembly_map(&code, KSONDE_MAP_COUNT, 1, 1);
	DO(MAP_UPDATE);
	DO(MAP_LOAD, V);
	DO(JUMP_NE, 0, V, K(1), .imm = 4);
	DO(MAP_UPDATE, .imm = 1);
	DO(MAP_DELETE);
	assembly_return(&code, 0);
	bare_load_script(&bare, &code);
	bare_add_bound(&bare, kprobe(SYSCALL_FUNCTION("getppid")), 0);
	bare_command(&bare, KSONDE_CMD_START);
	for (; tries < 6000 && bare_take_total(&bare, 1, KSONDE_MAP_READ) < 3; tries++) {
		getppid();
		usleep(10000);
	}
	EXPECT_EQ(3, bare_take_total(&bare, 1, KSONDE_MAP_READ));
	EXPECT_EQ(tries - 3, bare_script_status(&bare).full[0]);
}

static const char *message_of(const struct error *error)
{
	return error ? error->message : "no refusal";
}

/* Returns the text that it had. */
static char *set_parameter(const char *name, const char *text)
{
	char *path = xasprintf(PARAMETERS "%s", name), *old = system_read("%s", path);
	AUTO_CLOSE int fd = open(path, O_WRONLY);

	return write(fd, text, strlen(text)) < 0 ? NULL : old;
}

TEST(a_refusal_names_the_parameter_that_lifts_it)
{
	static const char *const names[] = { "max_map_entries", "max_steps",  "max_string",
					     "max_script_mb",	"max_frames", "max_active_returns",
					     "max_probes" };
	struct session_request deep = scripted;
	struct bare bare = bare_create(scripted, true);
	struct source_request probe = kprobe(SYSCALL_FUNCTION("getppid"));
	struct ksonde_session_status status;
	struct assembly code = {};
	uint32_t source;

	deep.cgroup_fd = -1;
	deep.max_frames = 2;
	deep.active_returns = 2;
	assembly_map(&code, KSONDE_MAP_COUNT, 1, 50000);
	DO(READ_STRING, V, .n = 4);
	assembly_return(&code, 0);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		char *old = set_parameter(names[i], "1");
		struct error *error;

		if (i == 6) {
			bare_load_script(&bare, &code);
			bare_add(&bare, probe);
			error = control_add_source(bare.control, bare.id, &probe, &source);
		} else {
			error = i < 4 ? bare_try_script(&bare, &code) :
					control_create(bare.control, &deep, &status);
		}
		ASSERT_NE(NULL, set_parameter(names[i], old));
		EXPECT_CONTAINS(message_of(error), names[i]);
	}
	EXPECT_EQ(NULL, set_parameter("max_frames", "4097"));
	EXPECT_CONTAINS(message_of(bare_try_script(&bare, &code)), "one script");
	EXPECT_CONTAINS(message_of(control_run_program(bare.control, bare.id, 1)), "no such");
	EXPECT_CONTAINS(message_of(control_read_map(bare.control, bare.id, 1, 0, &(word_list){})),
			"no such map");
	EXPECT_CONTAINS(message_of(control_command(bare.control, bare.id, KSONDE_CMD_DETACH)),
			"needs the tool");
	EXPECT_CONTAINS(message_of(control_command(bare.control, bare.id, KSONDE_CMD_START)),
			"no program");
}

static struct ksonde_map *add_map(struct assembly *code, enum ksonde_map_kind kind, uint16_t words)
{
	int32_t map = assembly_map(code, kind, words, 64);

	return &code->maps.items[map];
}

static void add_maps_to_show(struct assembly *code)
{
	struct ksonde_map *map = add_map(code, KSONDE_MAP_COUNT, 4);

	map->key_parts[0] = (struct ksonde_part){ KSONDE_PART_STRING, 2 };
	map->key_parts[1] = (struct ksonde_part){ KSONDE_PART_STACK, 1 };
	map->key_parts[2] = map->key_parts[1];
	add_map(code, KSONDE_MAP_HIST, 0);
	map = add_map(code, KSONDE_MAP_LINEAR, 0);
	map->min = -10;
	map->max = 5;
	map->step = 10;
	map = add_map(code, KSONDE_MAP_STATS, 1);
	map->flags = KSONDE_MAP_SIGNED;
	map->key_parts[0] = (struct ksonde_part){ KSONDE_PART_STRING, 1 };
}

TEST(a_detached_session_outlives_its_owner_holds_no_file_and_shows_its_maps)
{
	static const int64_t values[] = { -20, 1, 3, 3, 1024 };
	struct session_request request = scripted;
	struct assembly code = { .header.flags = KSONDE_SCRIPT_DETACHED };
	struct bare bare;
	char *text;

	request.unwind = KSONDE_UNWIND_TABLES;
	bare = bare_create(request, false);
	add_maps_to_show(&code);
	DO(COMM, V);
	DO(KERNEL_STACK, V + 2);
	DO(USER_STACK, V + 3, .imm = 1);
	DO(MAP_UPDATE, 0, V);
	assembly_return(&code, 0);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		for (int map = 1; map <= 3; map++)
			DO(MAP_UPDATE, 0, assembly_string(&code, "a\033;b", 1), K(values[i]),
			   .imm = map);
	assembly_return(&code, 0);
	DO(EXIT);
	assembly_return(&code, 0);
	bare_load_script(&bare, &code);
	bare_add_bound(&bare, kprobe(SYSCALL_FUNCTION("sync")), 0);
	bare_add_bound(&bare, kprobe(SYSCALL_FUNCTION("getsid")), 2);
	bare_run_program(&bare, 1);
	bare_command(&bare, KSONDE_CMD_SCAN);
	bare_command(&bare, KSONDE_CMD_START);
	bare_command(&bare, KSONDE_CMD_DETACH);
	control_close(bare.control);

	ASSERT_STATUS(0,
		      run_shell("mkdir m && mount -t tmpfs none m && cp $(which busybox) m/sync &&"
				"m/sync && m/sync && umount m"));
	getsid(0);
	text = bare_text(&bare, "folded");
	EXPECT_CONTAINS(text, xasprintf("sync;[truncated];%s+0x", scratch_path("m/sync")));
	EXPECT_CONTAINS(text, "sync_[k] 2\n");
	EXPECT_EQ(1, count_lines(text));
	text = bare_text(&bare, "maps");
	EXPECT_CONTAINS(text, "@m0[sync,\x20\n    ");
	EXPECT_CONTAINS(text, "@m1:\n(..., 0)               1 |@@@@@@@@@@@@@@@@@@@@@@@@@@     ");
	EXPECT_CONTAINS(text, "|\n[0]                    0 |  ");
	EXPECT_CONTAINS(text, "|\n[2, 4)                 2 |@@");
	EXPECT_CONTAINS(text, "|\n[1K, 2K)               1 |@@");
	EXPECT_CONTAINS(text, "@m2:\n(..., -10)             1 |");
	EXPECT_CONTAINS(text, "|\n[0, 5)                 3 |");
	EXPECT_CONTAINS(text, "|\n[5, ...)               1 |");
	EXPECT_CONTAINS(text, "@m3[a\\x1b;b]: count 5, average 202, total 1011\n");
	EXPECT_CONTAINS(bare_text(&bare, "script"), "exited         1\n");

	ASSERT_EQ(NULL, control_open(&bare.control));
	for (int i = 0; i < 6000 && bare_status(&bare).state == KSONDE_STATE_RUNNING; i++)
		usleep(10000);
	EXPECT_EQ(KSONDE_STATE_STOPPED, bare_status(&bare).state);
	EXPECT_EQ(KSONDE_NO_OWNER, bare_status(&bare).owner_pid);
	bare_command(&bare, KSONDE_CMD_DESTROY);
}

TEST(a_script_that_exits_before_its_start_is_stopped_when_it_is_detached)
{
	struct assembly code = { .header.flags = KSONDE_SCRIPT_DETACHED };
	struct bare bare = bare_create(scripted, false);

	DO(EXIT);
	assembly_return(&code, 0);
	bare_load_script(&bare, &code);
	bare_add_bound(&bare, kprobe(SYSCALL_FUNCTION("getsid")), 0);
	bare_run_program(&bare, 0);
	bare_command(&bare, KSONDE_CMD_START);
	bare_command(&bare, KSONDE_CMD_DETACH);
	EXPECT_EQ(KSONDE_STATE_STOPPED, bare_status(&bare).state);
	bare_command(&bare, KSONDE_CMD_DESTROY);
}

TEST(insmod_alone_counts_calls_and_samples_stacks)
{
	const char *module = beside_test("ksonde.ko");
	struct ran refused, ran;

	ASSERT_EQ(0, unload_module("ksonde"));
	refused = run_shell("for name in vfs_read,no_such_one ks_event; do"
			    " busybox insmod %s probe=$name || dmesg | tail; done",
			    module);
	ran = run_shell("set -e; busybox insmod %s probe=vfs_read,%s hz=99;"
			"cd /sys/kernel/debug/ksonde/sessions/1; busybox sync; busybox sync;"
			"until busybox grep -q ^@samples folded; do :; done;"
			"busybox cat maps | busybox grep ^@hits; busybox cat folded",
			module, SYSCALL_FUNCTION("sync"));
	unload_module("ksonde");
	ASSERT_EQ(0, load_module("ksonde"));
	EXPECT_CONTAINS(refused.out, "ksonde: probe=no_such_one: the kernel has no such function");
	EXPECT_CONTAINS(refused.out, "ksonde: probe=ks_event: that function is assembly");
	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.out, "@hits[kprobe:" SYSCALL_FUNCTION("sync") "]: 2\n");
	EXPECT_CONTAINS(ran.out, ";ksys_read_[k];vfs_read_[k] ");
	EXPECT_CONTAINS(ran.out, "\n@calls;busybox;");
}

/* Each of these files has a function m_start of its own. */
TEST(insmod_alone_probes_every_function_of_a_name)
{
	const char *module = beside_test("ksonde.ko");
	struct ran ran = run_shell("set -e; rmmod ksonde; busybox insmod %s probe=m_start;"
				   "busybox cat /proc/self/maps /proc/self/mounts >/dev/null;"
				   "busybox cat /sys/kernel/debug/ksonde/sessions/1/folded",
				   module);
	struct ran maps = run_shell("busybox grep ^@hits /sys/kernel/debug/ksonde/sessions/1/maps");
	struct ran probes =
		run_shell("busybox grep m_start /sys/kernel/debug/ksonde/sessions/1/probes");
	struct ran symbols = run_shell("busybox grep ' [tT] m_start' /proc/kallsyms");

	unload_module("ksonde");
	ASSERT_EQ(0, load_module("ksonde"));
	ASSERT_STATUS(0, ran);
	EXPECT_GE(count_lines(symbols.out), 2);
	EXPECT_EQ(count_lines(symbols.out), count_lines(probes.out));
	EXPECT_EQ(1, count_lines(maps.out));
	EXPECT_CONTAINS(maps.out, "@hits[kprobe:m_start]: ");
}

TEST_HARNESS_MAIN
