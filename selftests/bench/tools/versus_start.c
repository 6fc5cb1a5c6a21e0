// SPDX-License-Identifier: GPL-2.0-only
/*
 * versus_start PREFIX [ARGUMENT OF RECORD]...
 *
 * Runs ksonde record, and prints as JSON how long it took until the first sample, and how many of
 * the first 100 user stacks are cut short. Only threads whose name starts with PREFIX count.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/shell.h"
#include "lib/fakes/captured.h"

#define FIRST_STACKS 100

static int by_time(const void *left, const void *right)
{
	const struct captured_sample *a = left, *b = right;

	return (a->given.time > b->given.time) - (a->given.time < b->given.time);
}

static void print_start(const struct captured *captured, const char *prefix, uint64_t launch)
{
	struct json *json CLEANUP(json_destroy_cleanup) = json_create(stdout);
	size_t stacks = 0, cut_short = 0;

	vector_for_each(sample, &captured->samples) {
		if (stacks == FIRST_STACKS || sample->given.user_end == KSONDE_END_NONE ||
		    strncmp(sample->thread.comm, prefix, strlen(prefix)) != 0)
			continue;
		stacks++;
		cut_short += sample->given.user_end != KSONDE_END_COMPLETE;
	}
	json_object(json, NULL);
	json_uint(json, "first_sample_ns", captured->samples.items[0].given.time - launch);
	json_uint(json, "stacks", stacks);
	json_uint(json, "cut_short", cut_short);
	json_object_end(json);
}

int main(int argc, char **argv)
{
	uint64_t launch = clock_ns(CLOCK_MONOTONIC);
	struct captured captured;

	if (argc < 3)
		errx(2, "usage: PREFIX [ARGUMENT OF RECORD]...");
	/* Its status is COMMAND's, so the recording has to show whether it worked. */
	(void)!system(xasprintf("exec ksonde record -q %s >&2", shell_join(argv + 2)));
	if (!captured_read(&captured, "ksonde.data") || !captured.samples.count ||
	    captured.end.time < launch)
		errx(EXIT_FAILURE, "nothing was recorded");
	qsort(captured.samples.items, captured.samples.count, sizeof(*captured.samples.items),
	      by_time);
	print_start(&captured, argv[1], launch);
	return 0;
}
