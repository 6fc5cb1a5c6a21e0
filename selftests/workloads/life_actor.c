// SPDX-License-Identifier: GPL-2.0-only
/*
 * Plays the steps that its arguments name, such as "name child fork mark". The steps that call
 * getppid() do so through a known stack, for a probe to record. It is built as life_first and
 * life_second, which lie at the same addresses.
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "life_part.h"

#define LOOK_INTERVAL_US 20000

struct actor {
	char **script; /* what is left of it */
	void *library;
	part_function *code; /* in the library, or generated */
	part_function *closed_code;
};

static void play(struct actor *actor);

static void must(bool done, const char *what)
{
	if (!done)
		err(EXIT_FAILURE, "%s", what);
}

static char *argument(struct actor *actor)
{
	if (!*actor->script)
		errx(2, "%s needs an argument", actor->script[-1]);
	return *actor->script++;
}

static void step_name(struct actor *actor)
{
	must(!prctl(PR_SET_NAME, argument(actor)), "prctl");
}

static void step_mark(struct actor *actor)
{
	part_outer(getppid);
}

static void step_call(struct actor *actor)
{
	actor->code(getppid);
}

static void step_print_pid(struct actor *actor)
{
	dprintf(STDOUT_FILENO, "%d\n", getpid());
}

static void step_remove(struct actor *actor)
{
	must(!unlink(argument(actor)), "unlink");
}

static void step_replace(struct actor *actor)
{
	const char *path = argument(actor);

	must(!rename(argument(actor), path), "rename");
}

/* Says "waiting", and waits for a file to appear. */
static void step_await(struct actor *actor)
{
	const char *path = argument(actor);

	dprintf(STDOUT_FILENO, "waiting\n");
	while (access(path, F_OK))
		usleep(LOOK_INTERVAL_US);
}

static void step_create(struct actor *actor)
{
	must(!close(creat(argument(actor), 0600)), "creat");
}

/* The child plays the rest. */
static void leave_to(pid_t child)
{
	int status;

	must(child >= 0, "fork");
	if (!child)
		return;
	must(waitpid(child, &status, 0) == child, "waitpid");
	_exit(!!status);
}

static void step_fork(struct actor *actor)
{
	leave_to(fork());
}

static void step_fork_as(struct actor *actor)
{
	pid_t pid = strtol(argument(actor), NULL, 10);
	struct clone_args arguments = {
		.exit_signal = SIGCHLD,
		.set_tid = (uintptr_t)&pid,
		.set_tid_size = 1,
	};

	leave_to(syscall(SYS_clone3, &arguments, sizeof(arguments)));
}

static void step_exec(struct actor *actor)
{
	must(!execvp(actor->script[0], actor->script), actor->script[0]);
}

static void step_exec_from_memory(struct actor *actor)
{
	int file = open(actor->script[0], O_RDONLY | O_CLOEXEC);
	int memory = memfd_create("life", MFD_CLOEXEC);

	must(sendfile(memory, file, NULL, INT32_MAX) > 0, actor->script[0]);
	must(!fexecve(memory, actor->script, environ), "fexecve");
}

/* /proc/self is the main thread, and has no program once that has given up its memory. */
static void *survive(void *actor)
{
	while (!access("/proc/self/exe", F_OK))
		usleep(LOOK_INTERVAL_US);
	play(actor);
	_exit(0);
}

/* Another thread plays the rest. */
static void step_end_main_thread(struct actor *actor)
{
	pthread_t thread;

	must(!pthread_create(&thread, NULL, survive, actor), "pthread_create");
	syscall(SYS_exit, 0);
}

static void step_open(struct actor *actor)
{
	actor->library = dlopen(argument(actor), RTLD_NOW);
	if (!actor->library)
		errx(EXIT_FAILURE, "%s", dlerror());
	actor->code = *(part_function **)dlsym(actor->library, "life_entry");
}

static void step_close(struct actor *actor)
{
	actor->closed_code = actor->code;
	dlclose(actor->library);
}

static void step_check_same_address(struct actor *actor)
{
	if (actor->code != actor->closed_code)
		errx(EXIT_FAILURE, "the library is not where the closed one was");
}

static void move_code(struct actor *actor, char *to)
{
	size_t page = getpagesize(), offset = (uintptr_t)actor->code % page;

	must(mremap((char *)actor->code - offset, page, page, MREMAP_MAYMOVE | MREMAP_FIXED, to) ==
		     to,
	     "mremap");
	actor->code = (part_function *)(to + offset);
}

static void step_move(struct actor *actor)
{
	move_code(actor, mmap(NULL, getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

/* Opens a library, and moves its code over that of the one before. */
static void step_move_over(struct actor *actor)
{
	char *old = (char *)actor->code;

	step_open(actor);
	move_code(actor, old - (uintptr_t)old % getpagesize());
}

/* A function with a frame pointer, which calls its argument. */
static void step_generate(struct actor *actor)
{
#ifdef __aarch64__
	static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd,
					 0xd65f03c0 };
#else
	static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#endif
	char *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(page != MAP_FAILED, "mmap");
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	actor->code = (part_function *)page;
}

/* Adds a name for the generated code to the process's map. */
static void step_announce(struct actor *actor)
{
	char path[32];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "ae");
	must(map, path);
	fprintf(map, "%jx 20 %s\n", (uintmax_t)(uintptr_t)actor->code, argument(actor));
	must(!fclose(map), path);
	/* A file's time lags by a tick, and code that ran within that cannot be given a new name. */
	usleep(50000);
}

static const struct step {
	const char *word;
	void (*take)(struct actor *actor);
} steps[] = {
	{ "announce", step_announce },
	{ "await", step_await },
	{ "call", step_call },
	{ "check-same-address", step_check_same_address },
	{ "close", step_close },
	{ "create", step_create },
	{ "end-main-thread", step_end_main_thread },
	{ "exec", step_exec },
	{ "exec-from-memory", step_exec_from_memory },
	{ "fork", step_fork },
	{ "fork-as", step_fork_as },
	{ "generate", step_generate },
	{ "mark", step_mark },
	{ "move", step_move },
	{ "move-over", step_move_over },
	{ "name", step_name },
	{ "open", step_open },
	{ "print-pid", step_print_pid },
	{ "remove", step_remove },
	{ "replace", step_replace },
	{},
};

static __attribute__((noipa)) void play(struct actor *actor)
{
	while (*actor->script) {
		const char *word = *actor->script++;
		const struct step *step = steps;

		while (step->word && strcmp(step->word, word) != 0)
			step++;
		if (!step->word)
			errx(2, "there is no step called %s", word);
		step->take(actor);
	}
}

int main(int argc, char **argv)
{
	struct actor actor = { .script = argv + 1 };

	play(&actor);
	/* A library whose code has moved cannot run its destructors. */
	_exit(0);
}
