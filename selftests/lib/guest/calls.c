// SPDX-License-Identifier: GPL-2.0-only
#include "lib/guest/calls.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct called calls_of(const char *format, ...)
{
	va_list arguments;
	struct ran ran;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		abort();
	va_end(arguments);
	ran = run_shell("ksonde calls --json %s", text);
	if (ran.status) {
		fprintf(stderr, "# calls %s: status %d: %s\n", text, ran.status, ran.err);
		abort();
	}
	free(text);
	return (struct called){ json_parse(ran.out), ran.err };
}

int64_t called_field(struct called called, const char *name, const char *field)
{
	return json_integer_at(called.json, "functions/name=%s/%s", name, field);
}

int64_t called_printed(struct called called, const char *label)
{
	const char *found = strstr(called.err, label);

	if (!found) {
		fprintf(stderr, "# \"%s\" is not in: %s\n", label, called.err);
		abort();
	}
	return strtoll(found + strlen(label), NULL, 10);
}

const char *caller_of(struct called called, const char *name)
{
	return json_string_at(called.json, "tree/%d/name",
			      (int)json_integer_at(called.json, "tree/name=%s/parent", name));
}
