// SPDX-License-Identifier: GPL-2.0-only
#include "target/lookup.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

struct error *target_check_cpus(const id_list *cpus)
{
	AUTO_FREE char *text = cpus->count ? system_read("/sys/devices/system/cpu/online") : NULL;
	struct error *error;
	id_list online = {};

	if (!text)
		return NULL;
	error = system_parse_ids(text, SIZE_MAX, &online);
	vector_for_each(cpu, cpus)
		if (!error && !system_has_id(&online, *cpu))
			error = error_new(ENODEV, "CPU %u is not online; give -C some of %s", *cpu,
					  text);
	free(online.items);
	return error;
}

static struct error *no_process(uint32_t pid)
{
	return error_new(ESRCH, "there is no process %u; ps and pgrep show those that run", pid);
}

static struct error *find_cgroup_of(uint32_t pid, char **name)
{
	AUTO_FREE char *text = system_read("/proc/%u/cgroup", pid);

	if (!text)
		return no_process(pid);
	for (char *rest = text; rest;) {
		const char *line = strsep(&rest, "\n");

		if (!strncmp(line, "0::/../", 7) || !strcmp(line, "0::/.."))
			return error_new(
				ENOENT,
				"process %u is outside this cgroup namespace; run ksonde on the host",
				pid);
		if (!strncmp(line, "0::", 3)) {
			*name = xstrdup(line + 3);
			return NULL;
		}
	}
	return error_new(ENOENT, "process %u is in no cgroup of version 2; use -p instead", pid);
}

static int open_cgroup(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs status;

	if (fd < 0 || (!fstatfs(fd, &status) && status.f_type == CGROUP2_SUPER_MAGIC))
		return fd;
	close(fd);
	return -1;
}

struct error *target_open_cgroup(const struct target_options *options, char **path, int *fd)
{
	AUTO_FREE char *mount = system_find_mount("cgroup2");
	AUTO_FREE char *found = NULL;
	const char *name = options->cgroup;

	if (!mount)
		return error_new(
			ENOENT,
			"cgroups of version 2 are not mounted; run 'sudo mount -t cgroup2 none /sys/fs/cgroup'");
	if (name) {
		*fd = open_cgroup(name);
		if (*fd >= 0) {
			*path = xstrdup(name);
			return NULL;
		}
	} else {
		struct error *error = find_cgroup_of(options->cgroup_of, &found);

		if (!found)
			return error;
		name = found;
	}
	/* A name as /proc/PID/cgroup and systemd show it. */
	*path = xasprintf("%s/%s", mount, name + strspn(name, "/"));
	*fd = *name ? open_cgroup(*path) : -1;
	if (*fd < 0)
		return error_new(ENOENT, "'%s' is not a cgroup; name a directory under %s", name,
				 mount);
	return NULL;
}

struct error *target_open_process(uint32_t pid, int *fd)
{
	AUTO_FREE char *status = NULL;
	const char *group;

	*fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (*fd >= 0)
		return NULL;
	if (errno == EMFILE)
		return error_new(errno, "cannot watch process %u: %m; raise ulimit -n", pid);
	status = system_read("/proc/%u/status", pid);
	group = status ? strstr(status, "\nTgid:") : NULL;
	if (!group)
		return no_process(pid);
	return error_new(EINVAL, "%u is a thread of process %lu; give -p the process, or use -t",
			 pid, strtoul(group + strlen("\nTgid:"), NULL, 10));
}

struct error *target_open_thread(uint32_t tid, int *fd)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/task/%u/stat", tid, tid);

	*fd = open(path, O_RDONLY | O_CLOEXEC);
	if (*fd >= 0)
		return NULL;
	if (errno == EMFILE)
		return error_new(errno, "cannot watch thread %u: %m; raise ulimit -n", tid);
	return error_new(ESRCH, "there is no thread %u; 'ps -eL' shows those that run", tid);
}

bool target_thread_lives(int fd)
{
	char text[128] = "";
	const char *name_end = pread(fd, text, sizeof(text) - 1, 0) > 0 ? strrchr(text, ')') : NULL;

	/* "TID (NAME) STATE ...", where Z and X are the states of the dead. */
	return name_end && name_end[1] && !strchr("ZX", name_end[2]);
}
