// SPDX-License-Identifier: GPL-2.0-only
#include "lib/walk/step_walk.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/walk/live_walk.h"
#include "unwind/evaluate.h"

#define COPY_SIZE (128 << 10)
#define BELOW_SIGNAL_STACK (48 << 10)
#define MAX_LOGGED 8

struct caller {
	uint64_t frame; /* as a walk gives it */
	uint64_t resume_at;
	uint64_t sp; /* on resuming */
	bool is_trampoline;
};

struct stepper {
	struct live_process *process;
	VECTOR(struct caller) callers;
	uint64_t last_pc;
	uint64_t last_sp;
	struct step_verdict verdict;
};

/* Of a function that has just been entered. */
static uint64_t return_address(const struct live_process *process)
{
	uint64_t address = process->copy->registers[30];

#ifdef __x86_64__
	copy_read(&(struct stack_copy){ process->copy->bytes, process->copy->start,
					process->copy->size },
		  live_sp(process), &address, sizeof(address));
#endif
	return address;
}

static bool has_called(const struct stepper *stepper)
{
	const struct live_process *process = stepper->process;
	uint64_t next = return_address(process);

#ifdef __x86_64__
	return live_sp(process) == stepper->last_sp - 8 && next - stepper->last_pc - 2 < 14 &&
	       process->copy->pc != next;
#else
	return next == stepper->last_pc + 4 && process->copy->pc != next;
#endif
}

static void follow(struct stepper *stepper, bool signalled)
{
	const struct live_process *process = stepper->process;
	uint64_t pc = process->copy->pc, sp = live_sp(process), next = return_address(process);
	const struct caller *last = NULL;

	if (stepper->callers.count)
		last = &stepper->callers.items[stepper->callers.count - 1];
	if (signalled) {
		*vector_add(&stepper->callers) =
			(struct caller){ stepper->last_pc, stepper->last_pc, stepper->last_sp };
		*vector_add(&stepper->callers) = (struct caller){ next, next, 0, true };
		stepper->verdict.signals++;
	} else if (last && pc == last->resume_at && (last->is_trampoline || sp == last->sp)) {
		stepper->callers.count--;
	} else if (has_called(stepper)) {
		*vector_add(&stepper->callers) =
			(struct caller){ next - 1, next, stepper->last_sp };
	}
}

static void judge(struct stepper *stepper)
{
	struct live_process *process = stepper->process;
	size_t count = stepper->callers.count;
	bool complete, right;

	live_walk(process, LIVE_MAX_FRAMES);
	complete = process->result.end == KSONDE_END_COMPLETE;
	right = process->frames[0] == process->copy->pc &&
		(complete ? process->result.frame_count == count + 1 :
			    process->result.frame_count <= count + 1);
	for (size_t i = 1; right && i < process->result.frame_count; i++)
		right = process->frames[i] == stepper->callers.items[count - i].frame;

	stepper->verdict.steps++;
	stepper->verdict.wrong += !right;
	stepper->verdict.cut_short += right && !complete;
	if ((!right || !complete) &&
	    stepper->verdict.wrong + stepper->verdict.cut_short <= MAX_LOGGED) {
		AUTO_FREE char *walk = live_describe(process);

		printf("# %s, of %zu frames: %s\n", right ? "cut short" : "wrong", count + 1, walk);
	}
}

static uint64_t entry_point(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/auxv", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf64_auxv_t entry;

	while (read(fd, &entry, sizeof(entry)) == sizeof(entry))
		if (entry.a_type == AT_ENTRY)
			return entry.a_un.a_val;
	abort();
}

/* An illegal instruction, unlike x86's breakpoint, leaves the program counter on itself. */
static void run_to_entry_point(pid_t pid)
{
#ifdef __x86_64__
	const long illegal = 0x0b0f;
#else
	const long illegal = 0;
#endif
	uint64_t entry = entry_point(pid);
	long code = ptrace(PTRACE_PEEKTEXT, pid, entry, 0);
	int status;

	if (ptrace(PTRACE_POKETEXT, pid, entry, illegal) || ptrace(PTRACE_CONT, pid, 0, 0) ||
	    waitpid(pid, &status, 0) != pid || WSTOPSIG(status) != SIGILL ||
	    ptrace(PTRACE_POKETEXT, pid, entry, code))
		abort();
}

struct step_verdict step_walk(const char *program, const char *argument, bool with_loader)
{
	struct stepper stepper = {};
	int status = -1, pending = 0;
	pid_t pid = fork();

	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execve(program, (char *[]){ (char *)program, (char *)argument, NULL },
		       (char *[]){ NULL });
		_exit(127);
	}
	stepper.process = live_open(pid);
	while (waitpid(pid, &status, 0) == pid && WIFSTOPPED(status)) {
		if (!with_loader && !stepper.verdict.steps)
			run_to_entry_point(pid);
		live_take_registers(stepper.process, pid);
		live_copy_stack(stepper.process,
				stepper.verdict.signals ? BELOW_SIGNAL_STACK : RED_ZONE, COPY_SIZE);
		follow(&stepper, pending);
		judge(&stepper);
		stepper.last_pc = stepper.process->copy->pc;
		stepper.last_sp = live_sp(stepper.process);
		pending = WSTOPSIG(status);
		if (pending == SIGTRAP || pending == SIGCHLD)
			pending = 0;
		ptrace(PTRACE_SINGLESTEP, pid, 0, pending);
	}
	free(stepper.callers.items);
	stepper.verdict.status = status;
	return stepper.verdict;
}
