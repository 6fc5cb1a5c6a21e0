// SPDX-License-Identifier: GPL-2.0-only
#include "stat/times.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"

/* The numbers of a CPU's line in /proc/stat. */
enum {
	CPU_NUMBER,
	CPU_USER,
	CPU_NICE,
	CPU_SYSTEM,
	CPU_IRQ = 6,
	CPU_SOFTIRQ,
	CPU_FIELDS
};
/* Those of /proc/PID/stat, from the one after the state. */
enum {
	TASK_USER = 10,
	TASK_SYSTEM,
	CHILDREN_USER,
	CHILDREN_SYSTEM,
	TASK_FIELDS
};

static void read_numbers(char *text, uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		numbers[i] = strtoull(text, &text, 10);
}

static void add_ticks(struct cpu_times *times, uint64_t user, uint64_t system)
{
	uint64_t tick_ns = NS_PER_SECOND / sysconf(_SC_CLK_TCK);

	times->user_ns += user * tick_ns;
	times->system_ns += system * tick_ns;
}

static void add_task(struct cpu_times *times, uint32_t id, bool is_process)
{
	AUTO_FREE char *text = is_process ? system_read("/proc/%u/stat", id) :
					    system_read("/proc/%u/task/%u/stat", id, id);
	char *name_end = text ? strrchr(text, ')') : NULL;
	uint64_t fields[TASK_FIELDS];

	if (!name_end || strlen(name_end) < strlen(") S")) {
		times->known = false;
		return;
	}
	read_numbers(name_end + strlen(") S"), fields, TASK_FIELDS);
	add_ticks(times, fields[TASK_USER], fields[TASK_SYSTEM]);
	if (is_process)
		add_ticks(times, fields[CHILDREN_USER], fields[CHILDREN_SYSTEM]);
}

static void add_cpus(struct cpu_times *times, const id_list *cpus)
{
	AUTO_FREE char *text = system_read("/proc/stat");

	times->known = text;
	for (char *rest = text; rest;) {
		char *line = strsep(&rest, "\n");
		uint64_t fields[CPU_FIELDS];

		if (strncmp(line, "cpu", 3) || !isdigit((uint8_t)line[3]))
			continue;
		read_numbers(line + 3, fields, CPU_FIELDS);
		if (!cpus->count || system_has_id(cpus, fields[CPU_NUMBER]))
			add_ticks(times, fields[CPU_USER] + fields[CPU_NICE],
				  fields[CPU_SYSTEM] + fields[CPU_IRQ] + fields[CPU_SOFTIRQ]);
	}
}

static void add_cgroup(struct cpu_times *times, int fd)
{
	AUTO_FREE char *text = system_read("/proc/self/fd/%d/cpu.stat", fd);
	const char *user = text ? strstr(text, "user_usec ") : NULL;
	const char *system = text ? strstr(text, "system_usec ") : NULL;

	times->known = user && system;
	if (!times->known)
		return;
	times->user_ns = 1000 * strtoull(strchr(user, ' '), NULL, 10);
	times->system_ns = 1000 * strtoull(strchr(system, ' '), NULL, 10);
}

struct cpu_times count_times_of(const struct session_request *target)
{
	struct cpu_times times = { .known = !target->cpus.count };

	if (!target->pids.count && !target->tids.count && target->cgroup_fd < 0)
		add_cpus(&times, &target->cpus);
	else if (times.known && target->cgroup_fd >= 0)
		add_cgroup(&times, target->cgroup_fd);
	vector_for_each(pid, &target->pids)
		add_task(&times, *pid, true);
	vector_for_each(tid, &target->tids)
		add_task(&times, *tid, false);
	return times;
}
