// SPDX-License-Identifier: GPL-2.0-only
#include "cli/status_checks.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "events/catalog.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"

static const struct {
	uint32_t bit;
	const char *name;
	const char *lack;
} abilities[] = {
	{ KSONDE_CAN_PERF, "perf", "no sampling; use a kernel with CONFIG_PERF_EVENTS" },
	{ KSONDE_CAN_COUNT, "count", "no counting; use a kernel with CONFIG_PERF_EVENTS" },
	{ KSONDE_CAN_KPROBE, "kprobe",
	  "no kernel probes; use a kernel with CONFIG_DYNAMIC_FTRACE" },
	{ KSONDE_CAN_KRETPROBE, "kretprobe",
	  "no return probes; use a kernel with CONFIG_DYNAMIC_FTRACE" },
	{ KSONDE_CAN_UNWIND_TABLES, "unwind-tables",
	  "no stack walks by table; record with --unwind copy" },
	{ KSONDE_CAN_UPROBE, "uprobe",
	  "no probes in user code; use a kernel with CONFIG_UPROBE_EVENTS" },
	{ KSONDE_CAN_OFF_CPU, "off-cpu", "no time off the CPU; load this release's module" },
	{ KSONDE_CAN_TIME_CALLS, "time-calls", "no timing of calls; load this release's module" },
	{ KSONDE_CAN_RUN_SCRIPTS, "scripts", "no scripts; load this release's module" },
};

/* Takes @value. */
static void add_check(struct machine_status *status, const char *name, char *value,
		      const char *problem)
{
	*vector_add(&status->checks) =
		(struct status_check){ name, value, problem ? xstrdup(problem) : NULL };
}

static void check_abilities(struct machine_status *status)
{
	const char *lack = NULL;
	char *names = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(abilities); i++) {
		AUTO_FREE char *earlier = NULL;

		if (!(status->module.abilities & abilities[i].bit)) {
			lack = lack ?: abilities[i].lack;
			continue;
		}
		*vector_add(&status->abilities) = xstrdup(abilities[i].name);
		earlier = names;
		names = xasprintf("%s%s%s", earlier ?: "", earlier ? ", " : "", abilities[i].name);
	}
	add_check(status, "abilities", names, lack);
}

static void check_module(struct machine_status *status)
{
	CLEANUP(control_close_cleanup) struct control *control = NULL;
	CLEANUP(error_free_cleanup)
	struct error *error = control_open(&control) ?:
				      control_get_sessions(control, &status->sessions);

	if (error) {
		add_check(status, "module", error->code == ENOENT ? NULL : xstrdup("out of reach"),
			  error->message);
		return;
	}
	status->reached = true;
	status->module = *control_info(control);
	add_check(status, "module", xasprintf("loaded, release %s", status->module.release), NULL);
	check_abilities(status);
}

static void check_counters(struct machine_status *status)
{
	const struct events here = {};
	uint64_t limit = events_rate_limit(&here);
	char *pmus = catalog_core_pmus(&here);

	add_check(
		status, "pmu", pmus,
		pmus ? NULL :
		       "cycles and instructions cannot be counted, and record samples cpu-clock; give a virtual machine a PMU, as with QEMU's -cpu host");
	if (limit)
		add_check(
			status, "max_sample_rate", xasprintf("%" PRIu64 " Hz", limit),
			limit >= EVENTS_DEFAULT_FREQUENCY ?
				NULL :
				"that is below record's default; run 'sudo sysctl kernel.perf_event_max_sample_rate=25000'");
}

static void check_branch_records(struct machine_status *status)
{
	struct lbr_support lbr = catalog_lbr(&(struct events){});
	const char *problem = NULL;

	if (!lbr.entries)
		problem =
			"no --unwind lbr, which takes an Intel CPU whose LBR is not hidden by a hypervisor; the default unwinding does without";
	else if (lbr.refusal == EACCES || lbr.refusal == EPERM)
		problem =
			"only root can try whether it keeps a call stack; run 'sudo ksonde status'";
	else if (lbr.refusal)
		problem =
			"no --unwind lbr, as this CPU's branch records keep no call stack; the default unwinding does without";
	add_check(status, "lbr", lbr.entries ? xasprintf("%lu entries", lbr.entries) : NULL,
		  problem);
}

static void check_types(struct machine_status *status)
{
	bool found = !access(KERNEL_TYPES, R_OK);

	add_check(
		status, "btf", found ? xstrdup(KERNEL_TYPES) : NULL,
		found ? NULL :
			"scripts cannot use the kernel's structs or its arguments' names; use a kernel with CONFIG_DEBUG_INFO_BTF");
}

/* Both switches are on unless someone turned them off, and only root can read the second. */
static void check_probe_switches(struct machine_status *status, const char *debugfs)
{
	AUTO_FREE char *ftrace = system_read("/proc/sys/kernel/ftrace_enabled");
	AUTO_FREE char *kprobes = debugfs ? system_read("%s/kprobes/enabled", debugfs) : NULL;
	const char *problem = NULL;

	if (ftrace && *ftrace == '0')
		problem = "no probes or user stacks; run 'sudo sysctl kernel.ftrace_enabled=1'";
	else if (kprobes && *kprobes == '0')
		problem = "no probes or user stacks; write 1 to kprobes/enabled in debugfs";
	if (problem || kprobes)
		add_check(status, "kprobes", xstrdup(problem ? "switched off" : "on"), problem);
}

static void check_mounts(struct machine_status *status)
{
	char *debugfs = NULL, *tracefs = system_find_mount("tracefs");
	CLEANUP(error_free_cleanup) struct error *error = control_find_debugfs(&debugfs);

	add_check(status, "debugfs", debugfs, error ? error->message : NULL);
	if (!tracefs && debugfs)
		tracefs = xasprintf("%s/tracing", debugfs);
	add_check(
		status, "tracefs", tracefs,
		tracefs ?
			NULL :
			"tracepoints cannot be named; run 'sudo mount -t tracefs none /sys/kernel/tracing'");
	check_probe_switches(status, debugfs);
}

/* The file lists the levels, with the one in force in brackets. */
static void check_lockdown(struct machine_status *status)
{
	AUTO_FREE char *levels = system_read("/sys/kernel/security/lockdown");
	const char *bracket = levels ? strchr(levels, '[') : NULL;
	char *level = bracket ? xstrndup(bracket + 1, strcspn(bracket + 1, "]")) :
				xstrdup("unknown");
	const char *problem = NULL;

	if (!strcmp(level, "confidentiality"))
		problem = "the kernel allows no probes or counters; boot without lockdown";
	if (!strcmp(level, "integrity") && !status->reached)
		problem =
			"only a signed module loads; sign ksonde.ko with an enrolled key, as docs/security.md shows";
	add_check(status, "lockdown", level, problem);
}

static void check_addresses(struct machine_status *status)
{
	char *level = system_read("/proc/sys/kernel/kptr_restrict");

	add_check(status, "kptr_restrict", level,
		  level && !strcmp(level, "2") ?
			  "kernel frames get no names; run 'sudo sysctl kernel.kptr_restrict=1'" :
			  NULL);
}

void machine_status_load(struct machine_status *status)
{
	struct utsname names = {};

	uname(&names);
	check_module(status);
	add_check(status, "kernel", xasprintf("%s on %s", names.release, names.machine), NULL);
	check_counters(status);
	check_branch_records(status);
	check_types(status);
	check_mounts(status);
	check_lockdown(status);
	check_addresses(status);
}

void machine_status_clear(struct machine_status *status)
{
	vector_for_each(check, &status->checks) {
		free(check->value);
		free(check->problem);
	}
	free(status->checks.items);
	free(status->sessions.items);
	string_list_clear(&status->abilities);
}
