// SPDX-License-Identifier: GPL-2.0-only
/*
 * sampling_short threads|processes COUNT WORK AMOUNT: starts COUNT threads or processes, one
 * after the other. Each does AMOUNT of WORK and ends, and then the main thread does the same.
 *
 *	spin	turns of a loop, of two instructions each
 *	fault	page faults
 *	sleep	sleeps of one context switch each; takes root
 *	lbr	events of the tests' PMU with an LBR
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>

#include "../module/lbr_pmu.h"
#include "stack_common.h"

static const char *work;
static long amount;
static int trigger;

static void fault(void)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, amount * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	for (long i = 0; i < amount; i++)
		pages[i * page] = 1;
	keep(pages);
	munmap(pages, amount * page);
}

/* The ring has the one call that led here. */
static void count_events(void *caller)
{
	struct lbr_pmu_calls lbr = { .events = amount, .count = 1 };

	lbr.calls[0] = (uintptr_t)caller - 1;
	if (write(trigger, &lbr, sizeof(lbr)) != sizeof(lbr))
		abort();
}

static FRAME void do_work(void)
{
	if (!strcmp(work, "fault"))
		fault();
	else if (!strcmp(work, "lbr"))
		count_events(__builtin_return_address(0));
	else if (!strcmp(work, "sleep"))
		for (long i = 0; i < amount; i++)
			usleep(1000);
	else
		for (long turns = amount; turns--;)
			asm volatile("");
}

static FRAME void *short_work(void *result)
{
	do_work();
	return result;
}

static FRAME void main_work(void)
{
	do_work();
}

static void run_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, short_work, NULL) || pthread_join(thread, NULL))
		abort();
}

static void run_process(void)
{
	pid_t child = fork();

	if (!child) {
		short_work(NULL);
		_exit(0);
	}
	if (waitpid(child, NULL, 0) < 0)
		abort();
}

int main(int argc, char **argv)
{
	struct sched_param lowest = { .sched_priority = 1 };

	if (argc < 5)
		return 2;
	work = argv[3];
	amount = strtol(argv[4], NULL, 10);
	/* An ordinary thread that is preempted as it wakes is switched out twice in one sleep. */
	if (!strcmp(work, "sleep") && sched_setscheduler(0, SCHED_FIFO, &lowest))
		abort();
	trigger = open("/sys/kernel/debug/lbr_pmu", O_WRONLY | O_CLOEXEC);
	for (long left = strtol(argv[2], NULL, 10); left--;) {
		if (!strcmp(argv[1], "threads"))
			run_thread();
		else
			run_process();
		main_work();
	}
	return 0;
}
