// SPDX-License-Identifier: GPL-2.0-only
#include "lib/guest/stat.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/system.h"

yajl_val stat_json(const char *format, ...)
{
	char text[1024];
	va_list arguments;
	struct ran ran;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	ran = run_shell("ksonde stat --json %s", text);
	if (ran.status) {
		fprintf(stderr, "# stat %s: status %d: %s\n", text, ran.status, ran.err);
		abort();
	}
	return json_parse(ran.out);
}

int64_t stat_count(yajl_val counts)
{
	return json_integer_at(counts, "events/0/count");
}

char *cgroup_make(const char *name)
{
	char *path = xasprintf("%s/%s", system_find_mount("cgroup2") ?: "/sys/fs/cgroup", name);

	mkdir(path, 0755);
	return path;
}
