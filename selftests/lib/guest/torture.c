// SPDX-License-Identifier: GPL-2.0-only
#include "lib/guest/torture.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/system.h"
#include "lib/guest/modules.h"

#define LEAST_ROUNDS 3

static uint64_t deadline, rounds_done;

static unsigned long setting(const char *name)
{
	return getenv(name) ? strtoul(getenv(name), NULL, 10) : 1;
}

void torture_begin(unsigned int who)
{
	srandom(setting("KSONDE_SEED") * 1024 + who + 1);
	deadline = clock_ns(CLOCK_MONOTONIC) + setting("KSONDE_SECONDS") * 1000000000;
	rounds_done = 0;
}

bool torture_goes_on(void)
{
	if (rounds_done >= LEAST_ROUNDS && clock_ns(CLOCK_MONOTONIC) > deadline)
		return false;
	rounds_done++;
	return true;
}

void torture_end(const char *rounds, uint64_t count, const char *counted)
{
	printf("# seed %lu: %" PRIu64 " %s, %" PRIu64 " %s\n", setting("KSONDE_SEED"), rounds_done,
	       rounds, count, counted);
	fflush(stdout);
}

uint32_t pick(uint32_t limit)
{
	return random() % limit;
}

uint64_t pick_number(void)
{
	switch (pick(4)) {
	case 0:
		return pick(4);
	case 1:
		return pick(64);
	case 2:
		return (1ULL << pick(64)) + pick(3) - 1;
	default:
		return ((uint64_t)random() << 33 ^ random()) >> pick(64);
	}
}

struct started start_storm(void)
{
	struct started storm = start_shell("storm");

	insist(started_says(&storm, "ready"), "the storm did not start");
	return storm;
}

void set_prey_gone(bool gone)
{
	int error;

	/* Registering a probe holds its module for a moment. */
	do
		error = gone ? unload_module("prey") : load_module("prey");
	while (error == EWOULDBLOCK);
	insist(!error, "cannot load or unload the probed module: %s", strerror(error));
}

bool no_session_is_left(void)
{
	for (int tries = 0; tries < 6000; tries++) {
		CLEANUP(string_list_clear)
		string_list sessions = system_list("/sys/kernel/debug/ksonde/sessions");

		if (!sessions.count)
			return true;
		usleep(20000);
	}
	return false;
}

void insist(bool holds, const char *format, ...)
{
	va_list arguments;

	if (holds)
		return;
	va_start(arguments, format);
	fputs("# ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	abort();
}

void set_second_cpu_online(bool online)
{
	AUTO_CLOSE int fd = open("/sys/devices/system/cpu/cpu1/online", O_WRONLY | O_CLOEXEC);

	insist(write(fd, online ? "1" : "0", 1) == 1, "cannot switch CPU 1: %m");
}
