// SPDX-License-Identifier: GPL-2.0-only
#include "trace/detached.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "trace/losses.h"

static struct error *copy_file(uint32_t session, const char *name, FILE *file)
{
	AUTO_CLOSE int directory = -1;
	AUTO_CLOSE int fd = -1;
	struct error *error = control_open_directory(session, &directory);
	char bytes[16384];
	ssize_t size = -1;

	if (error)
		return error;
	fd = openat(directory, name, O_RDONLY | O_CLOEXEC);
	while (fd >= 0) {
		size = read(fd, bytes, sizeof(bytes));
		if (size <= 0)
			break;
		fwrite(bytes, 1, size, file);
	}
	return size < 0 ? error_new(errno, "cannot read its file '%s' in debugfs: %m", name) : NULL;
}

struct error *detached_stop(struct control *control, uint32_t session, bool folded, FILE *file,
			    string_list *losses)
{
	struct ksonde_session_status status = {};
	struct script_status figures = {};
	source_list sources = {};
	struct error *error = control_command(control, session, KSONDE_CMD_STOP);

	error = error ?: copy_file(session, folded ? "folded" : "maps", file);
	error = error ?: control_get_script(control, session, &figures);
	error = error ?: control_get_session(control, session, &status);
	error = error ?: control_get_sources(control, session, &sources);
	if (!error) {
		losses_of_script(NULL, &figures, losses);
		losses_of_session(&status, &sources, &figures, losses);
	}
	free(sources.items);
	return error;
}
