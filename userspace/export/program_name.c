// SPDX-License-Identifier: GPL-2.0-only
#include "export/program_name.h"

#include <stdlib.h>
#include <string.h>

#include "base/shell.h"
#include "base/text.h"

#define COMM_LENGTH 15

/* Whether the target is in the words of collect/target.c, and is no command that starts alike. */
static bool is_description(const struct sink_run *facts)
{
	static const char *const starts[] = { "all CPUs", "cgroup /", "pid ", "pids ",
					      "thread ",  "threads ", "CPU ", "CPUs " };
	AUTO_FREE char *as_command = xasprintf(" %s", facts->target);

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (starts_with(facts->target, starts[i]))
			return !strstr(facts->command_line, as_command);
	return false;
}

/* The name of a thread of the run that would come from executing @path, or NULL. */
static const char *comm_for(const struct profile *profile, const struct profile_run *run,
			    const char *path)
{
	vector_for_each(thread, &profile->threads)
		if (&profile->runs.items[thread->run] == run && *thread->comm &&
		    !strncmp(thread->comm, basename(path), COMM_LENGTH))
			return thread->comm;
	return NULL;
}

/*
 * perf does not note where its own options end, and a "--" may be the program's. So the
 * program is the first word that a thread is named for.
 */
static const char *name_from_perf(const struct profile *profile, const struct profile_run *run)
{
	AUTO_FREE char *line = xstrdup(run->facts.command_line);
	const char *comm = NULL;
	char *rest = line;

	strsep(&rest, " ");
	while (rest && !comm)
		comm = comm_for(profile, run, strsep(&rest, " "));
	return comm ?: "perf record";
}

char *program_name(const struct profile *profile, const struct profile_run *run)
{
	AUTO_FREE char *path = NULL;

	if (run->facts.is_from_perf)
		return xstrdup(name_from_perf(profile, run));
	if (is_description(&run->facts))
		return xstrdup(run->facts.target);
	path = shell_first_word(run->facts.target);
	return xstrdup(basename(path));
}
