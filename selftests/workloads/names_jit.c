// SPDX-License-Identifier: GPL-2.0-only
/*
 * A JIT that keeps its map in the way that its argument names. Generated code calls getppid()
 * through a function that tells which name that code should have.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "stack_common.h"

/* Long enough for a recorder to have named all that came before. */
#define PAUSE_US 1200000

#ifdef __x86_64__
/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
static const char caller[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
#else
/* stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #16; ret */
static const uint32_t caller[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#endif

static void (*code)(void (*callee)(void));
static void (*spare)(void (*callee)(void));

static FRAME void under_first(void)
{
	getppid();
}

static FRAME void under_second(void)
{
	getppid();
}

static FRAME void under_unlisted(void)
{
	getppid();
}

static void list(const char *mode, const void *start, const char *name)
{
	char path[32];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, mode);
	if (!map || fprintf(map, "%lx %zx %s\n", (uintptr_t)start, sizeof(caller), name) < 0 ||
	    fclose(map))
		abort();
}

static void late(void)
{
	code(under_first);
	if (!fork()) {
		code(under_first);
		_exit(0);
	}
	wait(NULL);
	usleep(PAUSE_US);
	list("w", code, "first");
}

/* The parent then replaces the code, and lists more, but the child keeps what it had. */
static void forks(void)
{
	list("w", code, "first");
	usleep(PAUSE_US);
	if (!fork()) {
		usleep(2 * PAUSE_US);
		code(under_first);
		spare(under_unlisted);
		_exit(0);
	}
	usleep(PAUSE_US);
	list("a", code, "second");
	list("a", spare, "parents_only");
	wait(NULL);
}

/* Prints the pid of a child, which stops before it runs the code. */
static void has_worker(void)
{
	pid_t worker;

	list("w", code, "first");
	worker = fork();
	if (!worker) {
		raise(SIGSTOP);
		code(under_first);
		_exit(0);
	}
	waitpid(worker, NULL, WUNTRACED);
	printf("%d is ready\n", worker);
	fflush(stdout);
	wait(NULL);
}

static void replaces(void)
{
	list("w", code, "first");
	usleep(PAUSE_US);
	for (int i = 0; i < 10; i++) {
		code(i % 2 ? under_second : under_first);
		usleep(50000);
		list("a", code, i % 2 ? "first" : "second");
		usleep(50000);
	}
}

/* The code changes well before the map tells. */
static void snapshots(void)
{
	list("w", code, "first");
	usleep(PAUSE_US);
	code(under_second);
	usleep(PAUSE_US);
	list("w", code, "second");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = {
		{ "late", late },	  { "forks", forks },	      { "has_worker", has_worker },
		{ "replaces", replaces }, { "snapshots", snapshots },
	};

	code = generate(caller, sizeof(caller));
	spare = generate(caller, sizeof(caller));
	for (size_t i = 0; argc == 2 && i < sizeof(ways) / sizeof(*ways); i++) {
		if (!strcmp(argv[1], ways[i].name)) {
			ways[i].run();
			return 0;
		}
	}
	return 2;
}
