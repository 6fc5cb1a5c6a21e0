// SPDX-License-Identifier: GPL-2.0-only
/*
 * Work of known size for ksonde record.
 *
 *	recorded spin MS	uses that much CPU time in spin()
 *	recorded steady MS	likewise, but without the time for which a guest stood still
 *	recorded calls N	calls getppid N times from ask_for_parent()
 *	recorded faults N	touches N new pages in touch_pages()
 *	recorded reuse N	has two children of one pid call getppid N and 2N times
 *	recorded threads	spins for ever in threads "left" and "right", which print their names
 */
#include <linux/sched.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOT_INLINED __attribute__((noipa))
#define FOR_EVER_MS 600000

static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static NOT_INLINED void spin(long ms)
{
	for (long end = cpu_ms() + ms; cpu_ms() < end;)
		for (int i = 0; i < 1000000; i++)
			__asm__ volatile("");
}

/* While a busy host holds a guest still, the thread's clock runs on, but no timer can fire. */
static NOT_INLINED void spin_steadily(long ms)
{
	for (long before = cpu_ms(), now; ms > 0; before = now) {
		for (int i = 0; i < 20000; i++)
			__asm__ volatile("");
		now = cpu_ms();
		ms -= now > before;
	}
}

static NOT_INLINED void ask_for_parent(long times)
{
	while (times--)
		getppid();
}

static NOT_INLINED void touch_pages(long count)
{
	long page = sysconf(_SC_PAGESIZE);
	char *pages = mmap(NULL, count * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, count * page, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++)
		pages[i * page] = 1;
}

/* The child gets the pid @wanted, unless that is 0. */
static pid_t fork_to_ask(long times, pid_t wanted)
{
	struct clone_args arguments = {
		.exit_signal = SIGCHLD,
		.set_tid = wanted ? (uintptr_t)&wanted : 0,
		.set_tid_size = !!wanted,
	};
	pid_t child = (pid_t)syscall(SYS_clone3, &arguments, sizeof(arguments));

	if (!child) {
		ask_for_parent(times);
		_exit(0);
	}
	return child < 0 ? child : waitpid(child, NULL, 0);
}

static int reuse_pid(long times)
{
	pid_t first = fork_to_ask(times, 0);

	return first < 0 || fork_to_ask(2 * times, first) != first;
}

static void *spin_as(void *name)
{
	prctl(PR_SET_NAME, name);
	dprintf(STDOUT_FILENO, "%s\n", (char *)name);
	spin(FOR_EVER_MS);
	return NULL;
}

static void spin_in_threads(void)
{
	pthread_t left, right;

	pthread_create(&left, NULL, spin_as, "left");
	pthread_create(&right, NULL, spin_as, "right");
	pthread_join(left, NULL);
	pthread_join(right, NULL);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	long amount = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

	if (!strcmp(mode, "spin"))
		spin(amount);
	else if (!strcmp(mode, "steady"))
		spin_steadily(amount);
	else if (!strcmp(mode, "reuse"))
		return reuse_pid(amount);
	else if (!strcmp(mode, "calls"))
		ask_for_parent(amount);
	else if (!strcmp(mode, "faults"))
		touch_pages(amount);
	else if (!strcmp(mode, "threads"))
		spin_in_threads();
	else
		return 2;
	return 0;
}
