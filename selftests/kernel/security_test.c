// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12 arm64 newest */
/* Who may use the module, and what must stay out of a recording. See docs/security.md. */
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <zstd.h>

#include "control/modprobe.h"
#include "control/request.h"
#include "lib/guest/modules.h"
#include "lib/guest/recorder.h"
#include "recording/format.h"
#include "recording/reader.h"

#include "kselftest_harness.h"

#define NOBODY 65534
#define KPTR_RESTRICT "/proc/sys/kernel/kptr_restrict"
#define MODPROBE "/proc/sys/kernel/modprobe"
#define CEILING "/sys/module/ksonde/parameters/max_frames"

static bool write_text(const char *path, const char *text)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY);

	return fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text);
}

static bool become_user(void)
{
	return !setresuid(NOBODY, NOBODY, NOBODY);
}

/* The last two keep uid 0, so that no file's mode stops them before the module is asked. */
static bool become_root_of_a_namespace(void)
{
	return !unshare(CLONE_NEWUSER | CLONE_NEWNET) && write_text("/proc/self/uid_map", "0 0 1");
}

static bool become_network_admin(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { { 1 << CAP_NET_ADMIN, 1 << CAP_NET_ADMIN } };

	return !syscall(SYS_capset, &header, sets);
}

/* This very process owns the session, so only its want of the privilege can be the obstacle. */
FIXTURE(outsider)
{
	struct bare bare;
	string_list files;
};

FIXTURE_VARIANT(outsider)
{
	bool (*become)(void);
};

/* clang-format off */
FIXTURE_VARIANT_ADD(outsider, user) { become_user };
FIXTURE_VARIANT_ADD(outsider, root_of_a_namespace) { become_root_of_a_namespace };
FIXTURE_VARIANT_ADD(outsider, network_admin) { become_network_admin };
/* clang-format on */

FIXTURE_SETUP(outsider)
{
	self->bare = bare_create((struct session_request){ .mode = KSONDE_MODE_SCRIPT,
							   .unwind = KSONDE_UNWIND_NONE,
							   .buffer_size = KSONDE_MIN_BUFFER_SIZE },
				 true);
	self->files = system_list("/proc/self/fd/%d", self->bare.directory);
	ASSERT_GE(self->files.count, 7);
	ASSERT_GE(sessions_now(), 1);
	ASSERT_TRUE(variant->become());
}

FIXTURE_TEARDOWN(outsider)
{
}

static void take_nothing(struct netlink_reader *reader, const struct nlattr *attribute)
{
	abort();
}

static int answer_to(struct control *control, uint32_t session, int command, int flags)
{
	struct netlink_reader reader = { take_nothing };
	struct error *error = netlink_exchange(control->socket,
					       about(control, session, command, flags, 0), &reader);

	return error ? error->code : 0;
}

TEST_F(outsider, has_no_command_file_or_parameter)
{
	struct control own = { .family = self->bare.control->family };
	struct control *sockets[] = { &own, self->bare.control };
	char text[64];

	ASSERT_EQ(NULL, netlink_connect(&own.socket));
	for (size_t i = 0; i < ARRAY_SIZE(sockets); i++) {
		for (int command = 1; command < __KSONDE_CMD_COUNT; command++) {
			int code = answer_to(sockets[i], self->bare.id, command, 0);

			if (code == EOPNOTSUPP)
				code = answer_to(sockets[i], self->bare.id, command, NLM_F_DUMP);
			EXPECT_EQ(EPERM, code) TH_LOG("command %d", command);
		}
	}
	vector_for_each(name, &self->files) {
		int fd = openat(self->bare.directory, *name, O_RDONLY | O_NONBLOCK);

		EXPECT_TRUE((fd < 0 || read(fd, text, sizeof(text)) < 0) && errno == EACCES)
		TH_LOG("%s: %m", *name);
	}
	EXPECT_EQ(0, sessions_now());
	EXPECT_EQ(3, count_lines(xasprintf("%s\n", system_read("/proc/ksonde"))));
	EXPECT_FALSE(write_text(CEILING, system_read(CEILING)));
}

static const char *unpacked_chunks(const char *name, size_t *total)
{
	FILE *file = fopen(scratch_path(name), "re");
	VECTOR(char) all = {};
	struct format_chunk chunk;

	fseek(file, sizeof(struct format_header), SEEK_SET);
	while (fread(&chunk, sizeof(chunk), 1, file)) {
		AUTO_FREE char *packed = xmalloc(chunk.packed_size);

		if (!fread(packed, chunk.packed_size, 1, file) ||
		    ZSTD_decompress(vector_extend(&all, chunk.size), chunk.size, packed,
				    chunk.packed_size) != chunk.size)
			abort();
	}
	fclose(file);
	*total = all.count;
	return all.items;
}

static __attribute__((noipa)) void hold_a_secret(uint64_t secret)
{
	uint64_t on_stack[64];

	for (size_t i = 0; i < ARRAY_SIZE(on_stack); i++)
		on_stack[i] = secret;
	getppid();
	__asm__ volatile("" : : "r"(on_stack) : "memory");
}

static uint64_t highest_address;

static void note_address(struct sink *sink, const struct sink_frame *frame)
{
	if (highest_address < (frame->address | frame->function_start))
		highest_address = frame->address | frame->function_start;
	vector_add(&container_of(sink, struct captured, sink)->frames)->name = xstrdup("");
}

static bool has_kernel_address(const char *name)
{
	struct recording_outcome outcome = {};
	struct captured recording;

	captured_init(&recording);
	recording.sink.frame = note_address;
	highest_address = 0;
	if (recording_read(scratch_path(name), &recording.sink, &outcome) ||
	    !recording.samples.count)
		abort();
	return highest_address >> 63;
}

static struct ran record_a_secret(const char *unwind, uint64_t secret)
{
	struct started recorder = start_shell(
		"ksonde record -e kprobe:" GETPPID " --unwind %s -t %d", unwind, gettid());

	if (await_recording_by(recorder.pid))
		hold_a_secret(secret);
	return started_finish(&recorder, SIGINT);
}

TEST(a_recording_has_no_stack_bytes_and_under_kptr_restrict_no_kernel_address)
{
	char *level = system_read(KPTR_RESTRICT);
	const char *bytes;
	uint64_t secret;
	struct ran ran;
	size_t size;

	ASSERT_EQ(sizeof(secret), getrandom(&secret, sizeof(secret), 0));
	ASSERT_STATUS(0, record_a_secret("copy", secret));
	/* The walk got past the secret, so the copy had it. */
	EXPECT_EQ(1, captured_count(recording_in("ksonde.data"), ";hold_a_secret;"));
	bytes = unpacked_chunks("ksonde.data", &size);
	EXPECT_NE(NULL, memmem(bytes, size, "hold_a_secret", strlen("hold_a_secret")));
	EXPECT_EQ(NULL, memmem(bytes, size, &secret, sizeof(secret)));
	EXPECT_TRUE(has_kernel_address("ksonde.data"));

	/* That run left the kernel's symbols in the cache, where they must now stay. */
	ASSERT_TRUE(write_text(KPTR_RESTRICT, "2"));
	ran = record_a_secret("none", secret);
	ASSERT_TRUE(write_text(KPTR_RESTRICT, level));
	ASSERT_STATUS(0, ran);
	EXPECT_CONTAINS(ran.err, "the kernel hides its addresses");
	EXPECT_FALSE(has_kernel_address("ksonde.data"));
}

TEST(the_tool_loads_the_module_for_root_and_nothing_loads_it_for_a_user)
{
	char *usual = system_read(MODPROBE), *module = beside_test("ksonde.ko");
	char *modprobe = scratch_file(
		"modprobe",
		xasprintf("#!/bin/sh\n[ \"$*\" = ksonde ] && exec /sbin/insmod %s\n", module));
	struct control *control;
	struct error *error;
	bool loaded_for_user;
	struct ran ran;

	if (access(module, R_OK))
		SKIP(return, "ksonde.ko is not beside the test, so it could not be loaded again");
	EXPECT_STREQ("", run_shell("modinfo -F alias %s 2>&1", module).out);
	ASSERT_EQ(0, chmod(modprobe, 0755));
	ASSERT_TRUE(await_no_sessions());
	ASSERT_EQ(0, unload_module("ksonde"));
	EXPECT_TRUE(write_text(MODPROBE, modprobe));

	EXPECT_EQ(0, seteuid(NOBODY));
	error = control_open(&control);
	EXPECT_EQ(0, seteuid(0));
	loaded_for_user = !access("/proc/ksonde", F_OK);
	ran = run_shell("ksonde stat -e cs -a -d 1ms");
	EXPECT_TRUE(write_text(MODPROBE, usual));
	load_module("ksonde");

	ASSERT_STATUS(0, ran);
	EXPECT_FALSE(loaded_for_user);
	ASSERT_NE(NULL, error);
	EXPECT_CONTAINS(error->message, "sudo");
}

/* The lines are those of SUSE's modprobe. */
TEST(a_refusal_of_unsupported_modules_is_not_blamed_on_signing)
{
	char *usual = system_read(MODPROBE);
	char *modprobe = scratch_file(
		"modprobe",
		"#!/bin/sh\n"
		"echo 'modprobe: ERROR: Use --allow-unsupported or set allow_unsupported_modules 1 in'\n"
		"echo \"modprobe: ERROR: could not insert 'ksonde': Operation not permitted\"\n"
		"exit 1\n");
	struct error *error;

	ASSERT_EQ(0, chmod(modprobe, 0755));
	ASSERT_TRUE(write_text(MODPROBE, modprobe));
	error = modprobe_ksonde();
	EXPECT_TRUE(write_text(MODPROBE, usual));
	ASSERT_NE(NULL, error);
	EXPECT_CONTAINS(error->message, "put 'allow_unsupported_modules 1' in");
	EXPECT_EQ(NULL, strstr(error->message, "sign"));
}

TEST_HARNESS_MAIN
