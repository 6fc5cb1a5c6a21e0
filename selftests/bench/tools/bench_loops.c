// SPDX-License-Identifier: GPL-2.0-only
/*
 * bench_loops LOOP COUNT [DEPTH]: prints the nanoseconds of CPU that one turn of a loop takes,
 * of this process and of its parent, which may be tracing it.
 * bench_loops map ENTRIES: its own alone, for the orders to insert, look up, update and delete.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define BATCH 250
#define BATCHES 100

/* An order is an lseek that fails: the offset is an address, and this stands for whence. */
enum order {
	INSERT = 10,
	LOOK_UP,
	UPDATE,
	DELETE,
	FILL_BATCH,
	STRINGS
};

static long depth;

/* The kernel emulates the first instruction of one, and has to step that of the other. */
#ifdef __aarch64__
#define EMULATED "adr x16, ."
#define STEPPED "mov x16, x16"
#else
#define EMULATED "push %rax\npop %rax"
#define STEPPED "mov %r11, %r11"
#endif

static NOINLINE void emulated(void)
{
	asm volatile(EMULATED);
}

static NOINLINE void stepped(void)
{
	asm volatile(STEPPED);
}

static void call_emulated(long count)
{
	while (count--)
		emulated();
}

static void call_stepped(long count)
{
	while (count--)
		stepped();
}

static NOINLINE void descend(long left, long count)
{
	char locals[48];

	if (left)
		descend(left - 1, count);
	while (!left && count--)
		getppid();
	asm volatile("" : : "r"(locals) : "memory");
}

static NOINLINE void descend_framed(long left, long count)
{
	if (left)
		descend_framed(left - 1, count);
	while (!left && count--)
		getppid();
	asm volatile("" : : "r"(__builtin_frame_address(0)) : "memory");
}

static void call_getppid(long count)
{
	descend(depth, count);
}

static void call_framed(long count)
{
	descend_framed(depth, count);
}

static void read_version(long count)
{
	int fd = open("/proc/version", O_RDONLY);
	char first;

	while (count--)
		if (pread(fd, &first, 1, 0) != 1)
			abort();
	close(fd);
}

static void show_strings(long count)
{
	char texts[] = "/usr/share/zoneinfo/Europe/Paris\0/usr/share/zoneinfo/Europe/Parma";

	while (count--)
		lseek(-1, (off_t)texts, STRINGS);
}

static NOINLINE void spin_below(long left, long count)
{
	if (left)
		spin_below(left - 1, count);
	for (long i = 0; !left && i < 1000 * count; i++)
		asm volatile("");
}

static void spin(long count)
{
	spin_below(depth, count);
}

static double now(clockid_t clock)
{
	struct timespec time;

	if (clock_gettime(clock, &time))
		abort();
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* The parent gets a while to catch up. */
static double time_loop(void (*loop)(long), long count, clockid_t parent)
{
	double start = now(CLOCK_PROCESS_CPUTIME_ID) + now(parent);

	loop(count);
	sleep(2);
	return now(CLOCK_PROCESS_CPUTIME_ID) + now(parent) - start;
}

/* The map holds the keys from @first on. The oldest are deleted, and as many new ones inserted. */
static void give_map_orders(long entries)
{
	static const enum order orders[] = { LOOK_UP, UPDATE, DELETE, INSERT };
	long size = entries + BATCHES * BATCH + 16, first, next;
	char *letters = malloc(size);
	double times[4] = {};

	for (long i = 0; i < size; i++)
		letters[i] = (char)('a' + random() % 26);
	for (first = next = (long)letters; next < first + entries; next += BATCH)
		lseek(-1, next, FILL_BATCH);
	for (int turn = 0; turn < 4 * BATCHES; turn++) {
		enum order order = orders[turn % 4];
		double start = now(CLOCK_PROCESS_CPUTIME_ID);

		for (long i = 0; i < BATCH; i++)
			lseek(-1,
			      order == INSERT ? next++ :
			      order == DELETE ? first++ :
						first + (turn + i) * 7919 % entries,
			      order);
		times[order - INSERT] += now(CLOCK_PROCESS_CPUTIME_ID) - start;
	}
	for (int i = 0; i < 4; i++)
		printf("%.2f%c", times[i] / (BATCHES * BATCH), i < 3 ? ' ' : '\n');
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long count);
	} loops[] = {
		{ "getppid", call_getppid },
		{ "framed", call_framed },
		{ "version", read_version },
		{ "strings", show_strings },
		{ "emulated", call_emulated },
		{ "stepped", call_stepped },
		{ "spin", spin },
	};
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	clockid_t parent;
	double idle;

	if (count <= 0 || clock_getcpuclockid(getppid(), &parent))
		return 2;
	depth = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
	if (!strcmp(argv[1], "map")) {
		give_map_orders(count);
		return 0;
	}
	for (size_t i = 0; i < sizeof(loops) / sizeof(*loops); i++) {
		if (strcmp(argv[1], loops[i].name))
			continue;
		/* The parent names the stacks, and grows its queues. */
		time_loop(loops[i].run, count, parent);
		idle = time_loop(loops[i].run, 0, parent);
		printf("%.2f\n", (time_loop(loops[i].run, count, parent) - idle) / (double)count);
		return 0;
	}
	return 2;
}
