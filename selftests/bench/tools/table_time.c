// SPDX-License-Identifier: GPL-2.0-only
/* Prints how long each file's unwind table takes to compile, and to come from the cache. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "unwind/table.h"

#define RUNS 9

static double milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void check(struct error *error)
{
	if (!error)
		return;
	fprintf(stderr, "table_time: %s\n", error->message);
	exit(1);
}

/* From opening the file to having a validated table. */
static double time_once(const char *path, const char *cache, size_t *size)
{
	CLEANUP(unwind_table_destroy_cleanup) struct unwind_table *table = NULL;
	CLEANUP(binary_close_cleanup) struct binary *binary = NULL;
	double start = milliseconds();
	struct cache_key key;

	check(binary_open(open(path, O_RDONLY | O_CLOEXEC), path, &binary));
	check(unwind_table_key(binary, cache, &key));
	check(unwind_table_get(binary, &key, cache, &table));
	*size = table->size;
	return milliseconds() - start;
}

static int compare_times(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static double median_time(const char *path, const char *cache, size_t *size)
{
	double times[RUNS];

	for (int i = 0; i < RUNS; i++)
		times[i] = time_once(path, cache, size);
	qsort(times, RUNS, sizeof(*times), compare_times);
	return times[RUNS / 2];
}

int main(int argc, char **argv)
{
	if (argc < 3) {
		fputs("usage: table_time CACHE_DIRECTORY FILE...\n", stderr);
		return 2;
	}
	printf("%10s %10s %10s  file (medians of %d)\n", "cold ms", "cached ms", "bytes", RUNS);
	for (int i = 2; i < argc; i++) {
		size_t size;
		double cold = median_time(argv[i], NULL, &size);
		double cached = median_time(argv[i], argv[1], &size);

		printf("%10.2f %10.2f %10zu  %s\n", cold, cached, size, argv[i]);
	}
	return 0;
}
