// SPDX-License-Identifier: GPL-2.0-only
/* Leaves functions without a return, and looks at its own stack. It prints the same on every run. */
#include <execinfo.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#define PROBED extern "C" __attribute__((noinline))

static volatile int sink;
static int never_written[2];

struct Guard {
	const char *name;
	~Guard()
	{
		printf("%s cleaned up\n", name);
	}
};

PROBED int e_throws(int number)
{
	if (number % 3 == 1)
		throw std::runtime_error("no");
	return number;
}

PROBED int e_passes(int number)
{
	return e_throws(number) + sink;
}

/* Its own return is in the handler. */
PROBED int e_catches(int number)
{
	try {
		return e_passes(number);
	} catch (const std::exception &) {
		return -1;
	}
}

__attribute__((noinline)) void fail_if_odd(int number)
{
	if (number % 2)
		throw number;
}

PROBED void e_jumps_to_thrower(int number)
{
	fail_if_odd(number + sink);
}

/* The handler goes on at the very instruction that the call returns to. */
PROBED void e_ignores(int number)
{
	try {
		e_jumps_to_thrower(number);
	} catch (int) {
	}
	sink = 0;
}

static int refuse_to_compare(const void *, const void *)
{
	throw 7;
}

PROBED void e_sorts(void)
{
	int numbers[] = { 2, 1 };

	try {
		qsort(numbers, 2, sizeof(*numbers), refuse_to_compare);
	} catch (int thrown) {
		printf("%d came through qsort\n", thrown);
	}
}

PROBED void e_blocks(void)
{
	char byte;

	sink = read(never_written[0], &byte, 1);
}

PROBED void e_ends_thread(void)
{
	pthread_exit(nullptr);
}

static void *run_guarded(void *function)
{
	Guard guard{ function == (void *)e_blocks ? "cancelled" : "exiting" };

	((void (*)(void))function)();
	return nullptr;
}

PROBED void e_looks_back(void)
{
	void *frames[32];
	int count = backtrace(frames, 32);

	/* Only the offset in the page is the same in every run. */
	for (int i = 0; i < count; i++)
		printf("%03lx%c", (unsigned long)frames[i] & 0xfff, i + 1 < count ? ' ' : '\n');
}

PROBED void e_jumps_to_look(void)
{
	e_looks_back();
}

int main()
{
	pthread_t thread;
	long sum = 0;

	for (int i = 0; i < 30; i++)
		sum += e_catches(i);
	printf("sum %ld\n", sum);
	for (int i = 0; i < 10; i++)
		e_ignores(i);
	e_sorts();

	if (pipe(never_written))
		return 1;
	pthread_create(&thread, nullptr, run_guarded, (void *)e_blocks);
	pthread_cancel(thread);
	pthread_join(thread, nullptr);
	pthread_create(&thread, nullptr, run_guarded, (void *)e_ends_thread);
	pthread_join(thread, nullptr);
	e_jumps_to_look();
	return sink;
}
