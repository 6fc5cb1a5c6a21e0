// SPDX-License-Identifier: GPL-2.0-only
/* Spends half a second of CPU time in each of the vDSO, a short system call and a long one. */
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "stack_common.h"

static int zero;

static FRAME void reads_clock(void)
{
	struct timespec now;

	for (int i = 0; i < 1000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

static FRAME void asks_for_parent(void)
{
	for (int i = 0; i < 100; i++)
		getppid();
}

static FRAME void reads_zeros(void)
{
	static char buffer[1 << 20];

	keep(read(zero, buffer, sizeof(buffer)));
}

/* A busy host uses up a guest's CPU time, and would leave too few samples for a short function. */
static FRAME void repeats(void (*work)(void), int least_rounds)
{
	clock_t end = clock() + CLOCKS_PER_SEC / 2;

	for (int round = 0; round < least_rounds || clock() < end; round++)
		work();
}

int main(void)
{
	zero = open("/dev/zero", O_RDONLY);
	repeats(reads_clock, 500);
	repeats(asks_for_parent, 1000);
	repeats(reads_zeros, 20);
	return zero < 0;
}
