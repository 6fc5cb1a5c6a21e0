// SPDX-License-Identifier: GPL-2.0-only
#include "calls/calibration.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* The best of several short rounds is one that nothing interrupted. */
#define ROUNDS 8
#define CALLS_PER_ROUND 32

/* Empty functions, in assembly because their first instruction decides what a probe costs. */
#ifdef __aarch64__
#define STEPPED "mov x16, x16\n"
#define EMULATED "adr x16, .\n"
#define STEPPED_LENGTH 4
#define EMULATED_LENGTH 4
#else
#define STEPPED "mov %r11, %r11\n"
#define EMULATED "push %rax\npop %rax\n"
#define STEPPED_LENGTH 3
#define EMULATED_LENGTH 2
#endif
#define EMPTY_FUNCTION(name, code)                                                      \
	asm(".pushsection .text\n.p2align 4\n.type " #name ", %function\n" #name        \
	    ":\n.cfi_startproc\n" code "ret\n.cfi_endproc\n.size " #name ", . - " #name \
	    "\n.globl " #name "\n.hidden " #name "\n.popsection")

EMPTY_FUNCTION(calibration_stepped_counted, STEPPED);
EMPTY_FUNCTION(calibration_stepped_timed, STEPPED);
EMPTY_FUNCTION(calibration_emulated_counted, EMULATED);
EMPTY_FUNCTION(calibration_emulated_timed, EMULATED);

/* Both return at once, and few programs call them. */
static void call_getegid(void)
{
	syscall(SYS_getegid);
}

static void call_getppid(void)
{
	syscall(SYS_getppid);
}

static const struct subject {
	enum probe_site site;
	bool is_timed;
	enum ksonde_source_kind kind;
	void (*call)(void);
	const char *name;
} subjects[] = {
	{ SITE_KERNEL, false, KSONDE_SOURCE_KPROBE, call_getegid, SYSCALL_PREFIX "getegid" },
	{ SITE_KERNEL, true, KSONDE_SOURCE_KRETPROBE, call_getppid, SYSCALL_PREFIX "getppid" },
	{ SITE_USER_STEPPED, false, KSONDE_SOURCE_UPROBE, calibration_stepped_counted },
	{ SITE_USER_STEPPED, true, KSONDE_SOURCE_URETPROBE, calibration_stepped_timed },
	{ SITE_USER_EMULATED, false, KSONDE_SOURCE_UPROBE, calibration_emulated_counted },
	{ SITE_USER_EMULATED, true, KSONDE_SOURCE_URETPROBE, calibration_emulated_timed },
};

struct trial {
	const struct subject *subject;
	uint32_t source;
	uint64_t plain_ns;
};

struct calibration {
	struct control *control;
	struct calls *calls;
	uint32_t session;
	struct trial trials[ARRAY_SIZE(subjects)];
	size_t count;
};

static uint64_t time_round(const struct subject *subject)
{
	uint64_t start = clock_ns(CLOCK_MONOTONIC);

	for (int i = 0; i < CALLS_PER_ROUND; i++)
		subject->call();
	return (clock_ns(CLOCK_MONOTONIC) - start) / CALLS_PER_ROUND;
}

static void lower(uint64_t *least, uint64_t value)
{
	*least = MIN(*least, value);
}

/* Turns the address at @data into an offset in the program's file, which comes first. */
static int find_offset(struct dl_phdr_info *info, size_t size, void *data)
{
	uint64_t *place = data, address = *place - info->dlpi_addr;

	for (const ElfW(Phdr) *segment = info->dlpi_phdr;
	     segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz) {
			*place = address - segment->p_vaddr + segment->p_offset;
			return 1;
		}
	}
	return -1;
}

/* The empty function's return, which is its last instruction. */
static struct ksonde_site exit_of(const struct subject *subject, uint64_t offset)
{
	uint32_t length = subject->site == SITE_USER_STEPPED ? STEPPED_LENGTH : EMULATED_LENGTH;

	return (struct ksonde_site){ offset + length, .roles = KSONDE_SITE_RETURN };
}

static struct error *add_subject(const struct calibration *calibration, struct trial *trial)
{
	const struct subject *subject = trial->subject;
	AUTO_CLOSE int fd = subject->name ? -1 : open("/proc/self/exe", O_PATH | O_CLOEXEC);
	struct source_request request = {
		.kind = subject->kind,
		.name = subject->name ?: "calibration",
		.fd = fd,
		.offset = (uintptr_t)subject->call,
	};
	struct ksonde_site exit;

	if (!subject->name && (fd < 0 || dl_iterate_phdr(find_offset, &request.offset) < 0))
		return error_new(ENOENT, "ksonde cannot find its own code");
	exit = exit_of(subject, request.offset);
	request.sites = (site_list){ &exit, subject->kind == KSONDE_SOURCE_URETPROBE };
	return control_add_source(calibration->control, calibration->session, &request,
				  &trial->source);
}

/* Reading counters is part of the cost. */
static struct error *add_sources(struct calibration *calibration)
{
	const struct calls *calls = calibration->calls;
	struct error *error = NULL;
	uint32_t ignored;

	vector_for_each(counter, &calls->counters)
		vector_for_each(source, &(*counter)->sources)
			error = error ?:
					control_add_source(
						calibration->control, calibration->session,
						events_request_of(calls->events, *source),
						&ignored);
	for (size_t i = 0; i < calibration->count; i++)
		error = error ?: add_subject(calibration, &calibration->trials[i]);
	return error;
}

static struct error *read_row(const struct calibration *calibration, uint32_t source,
			      struct ksonde_calls *found)
{
	CLEANUP(call_tables_clear) struct call_tables tables = {};
	struct error *error =
		control_get_calls(calibration->control, calibration->session, false, &tables);

	vector_for_each(row, &tables.functions)
		if (row->source == source)
			*found = *row;
	return error;
}

static struct error *run_trial(const struct calibration *calibration, const struct trial *trial)
{
	const struct subject *subject = trial->subject;
	struct ksonde_cost earlier[KSONDE_MAX_CALL_COUNTERS] = {};
	struct ksonde_calls row = {};
	struct probe_cost cost;

	memset(&cost, 0xff, sizeof(cost));
	for (int round = 0; round < ROUNDS; round++) {
		struct ksonde_cost counts[KSONDE_MAX_CALL_COUNTERS] = {};
		uint64_t earlier_ns = row.total_ns;
		struct error *error;

		lower(&cost.total_ns, time_round(subject));
		error = read_row(calibration, trial->source, &row);
		if (error)
			return error;
		lower(&cost.inside_ns, (row.total_ns - earlier_ns) / CALLS_PER_ROUND);
		calls_sum_counters(calibration->calls->events, row.counters, counts);
		for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
			lower(&cost.inside_counts[i],
			      (counts[i].inclusive - earlier[i].inclusive) / CALLS_PER_ROUND);
		memcpy(earlier, counts, sizeof(counts));
	}
	if (row.calls != (uint64_t)ROUNDS * CALLS_PER_ROUND)
		return error_new(EIO, "some of the trial calls were not seen");
	cost.is_known = true;
	cost.total_ns -= MIN(trial->plain_ns, cost.total_ns);
	lower(&cost.inside_ns, cost.total_ns);
	calibration->calls->costs[subject->site][subject->is_timed] = cost;
	return NULL;
}

static struct error *measure(struct calibration *calibration)
{
	struct trial *end = calibration->trials + calibration->count;
	struct error *error;

	for (struct trial *trial = calibration->trials; trial < end; trial++) {
		trial->plain_ns = UINT64_MAX;
		for (int round = 0; round < ROUNDS; round++)
			lower(&trial->plain_ns, time_round(trial->subject));
	}
	error = control_command(calibration->control, calibration->session, KSONDE_CMD_START);
	for (struct trial *trial = calibration->trials; trial < end; trial++)
		error = error ?: run_trial(calibration, trial);
	return error;
}

static bool is_needed(const struct calls *calls, const struct subject *subject)
{
	vector_for_each(function, &calls->functions)
		if (function->site == subject->site && function->is_timed == subject->is_timed)
			return true;
	return false;
}

struct error *calibrate_probes(struct control *control, const struct session_request *like,
			       struct calls *calls)
{
	struct calibration calibration = { control, calls };
	uint32_t tid = gettid();
	struct session_request request = {
		.mode = KSONDE_MODE_CALLS,
		.tids = { &tid, 1 },
		.cgroup_fd = -1,
		.max_overhead = 100,
		.uses = like->uses,
		.active_returns = CALLS_PER_ROUND,
		.call_paths = like->call_paths ? CALLS_PER_ROUND : 0,
	};
	struct ksonde_session_status session;
	struct error *error;

	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++)
		if (is_needed(calls, &subjects[i]))
			calibration.trials[calibration.count++].subject = &subjects[i];
	if (!calibration.count)
		return NULL;
	error = control_create(control, &request, &session);
	if (error)
		return error;
	calibration.session = session.session;
	error = add_sources(&calibration) ?: measure(&calibration);
	error_free(control_command(control, session.session, KSONDE_CMD_DESTROY));
	return error;
}
