// SPDX-License-Identifier: GPL-2.0-only
/* marked [wait]: USDT probes, an inlined function and a line, each reached a known number of times. */
#define _SDT_HAS_SEMAPHORES 1
#include <stdio.h>
#include <sys/sdt.h>
#include <unistd.h>

#define SEMAPHORE __attribute__((used, section(".probes")))

SEMAPHORE volatile unsigned short shop_order__start_semaphore, shop_order__done_semaphore,
	shop_sizes_semaphore, shop_absent__start_semaphore, shop_absent__done_semaphore;
static volatile long sink;
long total = 1234567890123;

static inline __attribute__((always_inline)) void tally(long amount)
{
	sink += amount;
}

static __attribute__((noipa)) void serve(const char *item, int number)
{
	if (shop_order__start_semaphore)
		STAP_PROBE2(shop, order__start, item, number);
	tally(number);
	if (number == 7) {
		usleep(300000); /* the slow line */
		tally(2);
		STAP_PROBE1(shop, order__done, -1);
		return;
	}
	STAP_PROBE1(shop, order__done, number);
}

static __attribute__((noipa)) void show_sizes(signed char tiny, unsigned short small,
					      const int *array, long index)
{
#ifdef __aarch64__
	/* The note would name a label that only the assembler knows. */
	STAP_PROBE4(shop, sizes, tiny, small, array[index], total * index);
#else
	STAP_PROBE4(shop, sizes, tiny, small, array[index], total);
#endif
}

/* The first probe's argument lies where no page is mapped. Only a tracer reads it. */
static __attribute__((noipa)) void pass_absent(const int *absent)
{
	STAP_PROBE1(shop, absent__start, *absent);
	STAP_PROBE(shop, absent__done);
}

static void watch_semaphore(void)
{
	for (int shown = -1, changes = 0;; usleep(10000)) {
		if (shown == shop_order__start_semaphore)
			continue;
		shown = shop_order__start_semaphore;
		printf("change %d to %d\n", changes++, shown);
		fflush(stdout);
	}
}

int main(int argc, char **argv)
{
	char item[] = "tea", slow_item[] = "cake";
	int array[] = { 1, -20, 300 };

	if (argc > 1)
		watch_semaphore();
	for (int number = 0; number < 20; number++)
		serve(number == 7 ? slow_item : item, number);
	show_sizes(-5, 65000, array, 1);
	pass_absent((const int *)4096);
	return 0;
}
