// SPDX-License-Identifier: GPL-2.0-only
#include "lib/guest/marks.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_SHOWN 10

struct marks marks_find(const struct captured *captured, const char *comm, const char *pattern)
{
	struct marks marks = {};
	regex_t compiled;

	if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB))
		abort();
	vector_for_each(sample, &captured->samples) {
		if (strcmp(sample->thread.comm, comm) != 0 ||
		    sample->given.user_end != KSONDE_END_COMPLETE ||
		    regexec(&compiled, sample->stack, 0, NULL, 0))
			continue;
		marks.count++;
		marks.in_kernel += !!(sample->given.flags & SINK_SAMPLE_IN_KERNEL);
		marks.last = sample;
	}
	regfree(&compiled);
	return marks;
}

void marks_show(const struct captured *captured, const char *comm)
{
	const char *before = "";
	size_t shown = 0;

	vector_for_each(sample, &captured->samples) {
		if (strcmp(sample->thread.comm, comm) != 0 || !strcmp(sample->stack, before) ||
		    shown++ >= MOST_SHOWN)
			continue;
		fprintf(stderr, "# end %u: %s\n", sample->given.user_end, sample->stack);
		before = sample->stack;
	}
	vector_for_each(notice, &captured->notices)
		fprintf(stderr, "# notice: %s\n", *notice);
}
