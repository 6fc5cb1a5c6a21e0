// SPDX-License-Identifier: GPL-2.0-only
#include "lib/guest/faults.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/guest/torture.h"

static VECTOR(long) failed_by_command;
static size_t command;
static uint64_t failed_in_pass;
static bool in_pass;

/* Makes this thread's allocation number @count fail. Returns how many were left before that. */
static long fail_nth(long count)
{
	static int fd;
	char text[24] = "";

	fd = fd ?: open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC);
	insist(pread(fd, text, sizeof(text) - 1, 0) > 0, "the kernel has no fault injection");
	dprintf(fd, "%ld", count);
	return strtol(text, NULL, 10);
}

void faults_begin_pass(void)
{
	in_pass = true;
	command = 0;
	failed_in_pass = 0;
}

uint64_t faults_end_pass(void)
{
	in_pass = false;
	if (!failed_in_pass)
		failed_by_command.count = 0;
	return failed_in_pass;
}

void faults_arm(void)
{
	if (!in_pass)
		return;
	if (command == failed_by_command.count)
		vector_add(&failed_by_command);
	fail_nth(failed_by_command.items[command] + 1);
}

bool faults_retry(struct error *error)
{
	bool failed = in_pass && !fail_nth(0);

	if (failed) {
		failed_by_command.items[command]++;
		failed_in_pass++;
	}
	if (failed && error) {
		error_free(error);
		return true;
	}
	command++;
	return false;
}
