// SPDX-License-Identifier: GPL-2.0-only
/* Fibers that switch inside a function, and are each resumed by another thread every round. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#define FIBERS 3
#define ROUNDS 4
#define STACK_SIZE 65536
#define ROUND_US 20000

static ucontext_t scheduler, fibers[FIBERS];
static pthread_barrier_t turn;
static volatile int sink;

__attribute__((noinline)) int e_yields(int number)
{
	swapcontext(&fibers[number], &scheduler);
	return number + sink;
}

static void run_fiber(int number)
{
	for (int round = 0; round < ROUNDS; round++)
		printf("%d ", e_yields(number));
}

/* Two threads take the rounds in turn. */
static void *schedule(void *first_round)
{
	for (long round = 0; round <= ROUNDS; round++) {
		for (int i = 0; i < FIBERS && round % 2 == (long)first_round; i++)
			swapcontext(&scheduler, &fibers[i]);
		usleep(ROUND_US);
		pthread_barrier_wait(&turn);
	}
	return NULL;
}

int main(void)
{
	pthread_t other;

	for (int i = 0; i < FIBERS; i++) {
		getcontext(&fibers[i]);
		fibers[i].uc_stack = (stack_t){ malloc(STACK_SIZE), 0, STACK_SIZE };
		fibers[i].uc_link = &scheduler;
		makecontext(&fibers[i], (void (*)(void))run_fiber, 1, i);
	}
	pthread_barrier_init(&turn, NULL, 2);
	pthread_create(&other, NULL, schedule, (void *)1);
	schedule(NULL);
	pthread_join(other, NULL);
	puts("done");
	return 0;
}
