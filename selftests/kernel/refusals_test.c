// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12 arm64 debug newest */
/* What the module itself refuses, whatever the tool may check first. */
#include <fcntl.h>
#include <ksonde/unwind_table.h>
#include <linux/perf_event.h>

#include "kselftest_harness.h"
#include "lib/guest/bare.h"
#include "lib/run.h"

#define EXPECT_REFUSED(wanted_code, words, call)          \
	do {                                              \
		const struct error *refusal = (call);     \
                                                          \
		ASSERT_TRUE(refusal != NULL);             \
		EXPECT_EQ(wanted_code, refusal->code);    \
		EXPECT_CONTAINS(refusal->message, words); \
	} while (0)

static const struct session_request no_user_stacks = { .unwind = KSONDE_UNWIND_NONE };

static struct error *try_source(const struct bare *bare, struct source_request source)
{
	uint32_t number;

	source.name = source.name ?: "event";
	return control_add_source(bare->control, bare->id, &source, &number);
}

static struct error *try_probe(const struct bare *bare, enum ksonde_source_kind kind,
			       const char *name, uint64_t address)
{
	return try_source(bare, (struct source_request){
					.kind = kind, .name = name, .address = address });
}

static struct error *try_session(struct session_request request)
{
	struct ksonde_session_status status;
	struct control *control;

	request.cgroup_fd = request.cgroup_fd ?: -1;
	return control_open(&control) ?: control_create(control, &request, &status);
}

static uint64_t address_of(const char *pattern)
{
	return strtoull(run_shell("grep -m 1 '%s' /proc/kallsyms", pattern).out, NULL, 16);
}

TEST(unsafe_probes_are_refused)
{
	struct bare bare = bare_create(no_user_stacks, true);
	uint64_t read = address_of(" vfs_read$"), helper = address_of(" irq_work_queue$");

	ASSERT_NE(0, read);
	for (int kind = KSONDE_SOURCE_KPROBE; kind <= KSONDE_SOURCE_KRETPROBE; kind++) {
		EXPECT_REFUSED(ENOENT, "no such function", try_probe(&bare, kind, "vfs_reed", 0));
		EXPECT_REFUSED(EINVAL, "own handlers", try_probe(&bare, kind, "irq_work_queue", 0));
		EXPECT_REFUSED(EINVAL, "own handlers", try_probe(&bare, kind, "vfs_read", helper));
		EXPECT_REFUSED(EINVAL, "not the entry",
			       try_probe(&bare, kind, "vfs_read", read + 16));
		EXPECT_REFUSED(EINVAL, "not the entry", try_probe(&bare, kind, "vfs_read", 4096));
		EXPECT_REFUSED(EINVAL, "not safe", try_probe(&bare, kind, "ksonde:ks_event", 0));
		/* The library functions under lib/ are built without ftrace. */
		EXPECT_REFUSED(EINVAL, "not safe", try_probe(&bare, kind, "vsnprintf", 0));
	}
	EXPECT_EQ(NULL, try_probe(&bare, KSONDE_SOURCE_KRETPROBE, "vfs_read", read));
	EXPECT_EQ(1, bare_status(&bare).sources);
}

/* Only a kernel with lockdep has them, where a return probe on one overflows the stack. */
TEST(the_checks_in_a_return_hook_cannot_be_probed)
{
	static const char *const checks[] = { "rcu_read_lock_held", "rcu_read_lock_any_held",
					      "rcu_lockdep_current_cpu_online" };
	struct bare bare = bare_create(no_user_stacks, true);
	bool has_lockdep = !access("/proc/lockdep", F_OK);

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		EXPECT_REFUSED(has_lockdep ? EINVAL : ENOENT,
			       has_lockdep ? "own handlers" : "no such function",
			       try_probe(&bare, KSONDE_SOURCE_KRETPROBE, checks[i], 0));
}

TEST(every_function_on_the_kernels_blacklist_is_refused)
{
	char *lines = run_shell("cat /sys/kernel/debug/kprobes/blacklist").out;
	struct bare bare = bare_create(no_user_stacks, true);
	size_t by_blacklist = 0;

	for (char *line; (line = strsep(&lines, "\n")) && *line;) {
		struct error *error =
			try_probe(&bare, KSONDE_SOURCE_KPROBE, "any", strtoull(line, NULL, 16));

		ASSERT_NE(NULL, error) TH_LOG("%s", line);
		by_blacklist += !!strstr(error->message, "does not allow");
	}
	/* Most are not traceable either, and are refused for that. */
	EXPECT_GT(by_blacklist, 0);
}

TEST(the_kprobe_pmu_is_no_way_round_those_checks)
{
	struct bare bare = bare_create((struct session_request){ .mode = KSONDE_MODE_COUNT }, true);
	struct ran type = run_shell("cat /sys/bus/event_source/devices/kprobe/type");
	struct source_request probe = { .perf_type = strtol(type.out, NULL, 10),
					.config[2] = address_of(" irq_work_queue$") };

	ASSERT_STATUS(0, type);
	EXPECT_REFUSED(EOPNOTSUPP, "cannot use it", try_source(&bare, probe));
}

TEST(rates_that_could_lock_the_machine_up_are_refused_by_their_limit)
{
	struct source_request clock = { .perf_type = PERF_TYPE_SOFTWARE };
	struct source_request cycles = { .perf_type = PERF_TYPE_HARDWARE, .period = 9999 };
	struct bare bare = bare_create(no_user_stacks, true);

	EXPECT_REFUSED(EINVAL, "period or a frequency", try_source(&bare, clock));
	clock.period = KSONDE_MIN_CLOCK_PERIOD - 1;
	EXPECT_REFUSED(ERANGE, "40000 ns", try_source(&bare, clock));
	clock.period = 1ULL << 63;
	EXPECT_REFUSED(ERANGE, "longest period", try_source(&bare, clock));
	clock.period = 0;
	clock.frequency = KSONDE_MAX_FREQUENCY + 1;
	EXPECT_REFUSED(ERANGE, "25000 Hz", try_source(&bare, clock));
	EXPECT_REFUSED(ERANGE, "10000 events", try_source(&bare, cycles));
}

TEST(settings_past_a_limit_are_refused_by_name)
{
	struct session_request absent = {};

	EXPECT_REFUSED(ERANGE, "4096 frames",
		       try_session((struct session_request){ .max_frames = 4097 }));
	EXPECT_REFUSED(ERANGE, "smallest buffer",
		       try_session((struct session_request){ .buffer_size = 4096 }));
	EXPECT_REFUSED(ERANGE, "largest stack copy",
		       try_session((struct session_request){ .copy_size = 1 << 21 }));
	EXPECT_REFUSED(EBADF, "cgroup v2", try_session((struct session_request){ .cgroup_fd = 2 }));
	*vector_add(&absent.pids) = 0x7ffffff0;
	EXPECT_REFUSED(ESRCH, "no such process", try_session(absent));
	EXPECT_EQ(NULL, strstr(run_shell("cat /proc/ksonde").out, "session"));
}

TEST(a_target_keeps_its_living_processes_when_another_has_just_ended)
{
	uint32_t pids[] = { 0x7ffffff0, getpid(), 0x7ffffff1 };

	EXPECT_EQ(NULL,
		  try_session((struct session_request){ .pids = { pids, ARRAY_SIZE(pids) } }));
}

TEST(a_bad_table_is_refused_and_a_dropped_one_returns_to_the_quota)
{
	struct bare bare = bare_create((struct session_request){ .table_quota = 4096 }, true);
	struct {
		struct ksonde_table_header header;
		struct ksonde_rule rule;
		uint32_t start;
		uint16_t row_rule;
	} __attribute__((packed)) table = {
		{ KSONDE_TABLE_MAGIC, KSONDE_TABLE_VERSION, 0, 1, 1 },
		.rule.kind = KSONDE_RULE_ROOT,
	};
	static char large[8192];
	uint32_t id;

#define LOAD(bytes) control_load_table(bare.control, bare.id, &(bytes), sizeof(bytes), &id)
	EXPECT_REFUSED(EDQUOT, "quota", LOAD(large));
	EXPECT_REFUSED(EINVAL, "machine", LOAD(table));
	table.header.machine = strstr(SYSCALL_FUNCTION(""), "arm64") ? KSONDE_MACHINE_ARM64 :
								       KSONDE_MACHINE_X86_64;
	table.row_rule = 1;
	EXPECT_REFUSED(EINVAL, "without a rule", LOAD(table));
	table.row_rule = 0;
	ASSERT_EQ(NULL, LOAD(table));
	EXPECT_REFUSED(ENOENT, "no such file",
		       control_bind_file(bare.control, bare.id, (struct file_binding){ 9999, id }));
	EXPECT_GT(bare_status(&bare).table_bytes, 0);
	ASSERT_EQ(NULL, control_drop_table(bare.control, bare.id, id));
	EXPECT_EQ(0, bare_status(&bare).table_bytes);
}

TEST(a_runtime_needs_a_description_that_makes_sense)
{
	struct bare bare =
		bare_create((struct session_request){ .unwind = KSONDE_UNWIND_TABLES }, true);

#define BIND(...)                                         \
	control_bind_file(bare.control, bare.id,          \
			  (struct file_binding){ 9999, 0, \
						 &(struct ksonde_runtime){ __VA_ARGS__ } })
	EXPECT_REFUSED(EINVAL, "no known language", BIND(KSONDE_NO_LANGUAGE));
	EXPECT_REFUSED(EINVAL, "no known language", BIND(KSONDE_LANGUAGES));
	EXPECT_REFUSED(EINVAL, "route", BIND(KSONDE_PYTHON, .root.route = KSONDE_ROUTES));
	EXPECT_REFUSED(EINVAL, "ends before", BIND(KSONDE_PYTHON, .loop = { { 2, 1 } }));
	EXPECT_REFUSED(ENOENT, "no such file", BIND(KSONDE_PYTHON));
	bare = bare_create((struct session_request){ .unwind = KSONDE_UNWIND_FRAME_POINTER }, true);
	EXPECT_REFUSED(EINVAL, "by table", BIND(KSONDE_PYTHON));
}

TEST(only_the_owner_drives_a_session_or_reads_its_data)
{
	struct bare bare = bare_create(no_user_stacks, true);
	pid_t other = fork();
	int status;

	if (!other) {
		struct error *started = control_command(bare.control, bare.id, KSONDE_CMD_START);
		bool shut_out = openat(bare.directory, "cpu0", O_RDONLY) < 0 && errno == EACCES &&
				openat(bare.directory, "journal", O_RDONLY) < 0 && errno == EACCES;

		_exit(!(shut_out && started && started->code == EACCES));
	}
	ASSERT_EQ(other, waitpid(other, &status, 0));
	EXPECT_EQ(0, status);
}

TEST(a_socket_opened_by_root_is_no_use_without_the_privilege)
{
	struct bare bare = bare_create(no_user_stacks, true);
	session_list sessions = {};

	ASSERT_EQ(0, setresuid(65534, 65534, 65534));
	EXPECT_REFUSED(EPERM, "CAP_SYS_ADMIN",
		       control_command(bare.control, bare.id, KSONDE_CMD_START));
	EXPECT_REFUSED(EPERM, "CAP_SYS_ADMIN", control_get_sessions(bare.control, &sessions));
}

TEST_HARNESS_MAIN
