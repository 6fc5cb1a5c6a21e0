// SPDX-License-Identifier: GPL-2.0-only
/* Finds a session's files in debugfs. */
#include <errno.h>
#include <fcntl.h>

#include "control/control.h"

struct error *control_find_debugfs(char **path)
{
	*path = system_find_mount("debugfs");
	if (*path)
		return NULL;
	return error_new(
		ENOENT,
		"debugfs is not mounted; run 'sudo mount -t debugfs none /sys/kernel/debug'");
}

struct error *control_open_directory(uint32_t session, int *fd)
{
	AUTO_FREE char *debugfs = NULL;
	AUTO_FREE char *path = NULL;
	struct error *error = control_find_debugfs(&debugfs);

	if (error)
		return error;
	path = xasprintf("%s/ksonde/sessions/%u", debugfs, session);
	*fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*fd < 0)
		return error_new(errno, "cannot open %s: %m; mount debugfs there afresh", path);
	return NULL;
}
