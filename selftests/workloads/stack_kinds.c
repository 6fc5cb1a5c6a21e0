// SPDX-License-Identifier: GPL-2.0-only
/* Calls getppid() once under each kind of awkward stack. With an argument, it first stops. */
#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "stack_common.h"

#define OTHER_STACK_SIZE (64 << 10)

static sigjmp_buf way_back;

/* Most of this frame's pages are never touched, so it has to be the first to lie there. */
static FRAME void sparse_frame(void)
{
	char untouched[48 << 10];

	keep(untouched);
	getppid();
}

static FRAME int compare(const void *left, const void *right)
{
	return getppid() < 0;
}

static FRAME void sorts(void)
{
	int pair[2] = {};

	qsort(pair, 2, sizeof(*pair), compare);
}

static FRAME void large_frame(int depth)
{
	char buffer[16 << 10];

	keep(buffer);
	if (depth > 1)
		large_frame(depth - 1);
	else
		getppid();
}

static FRAME void recurses(int depth)
{
	if (depth > 1)
		recurses(depth - 1);
	else
		getppid();
}

static void handle(int number, void (*handler)(int), int flags)
{
	sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
}

static FRAME void inner_handler(int number)
{
	getppid();
}

static FRAME void outer_handler(int number)
{
	kill(getpid(), SIGUSR2);
}

static FRAME void nests_signals(void)
{
	handle(SIGUSR1, outer_handler, 0);
	handle(SIGUSR2, inner_handler, 0);
	kill(getpid(), SIGUSR1);
}

static FRAME void changes_stack(void)
{
	static char stack[OTHER_STACK_SIZE];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	handle(SIGUSR2, inner_handler, SA_ONSTACK);
	kill(getpid(), SIGUSR1);
}

static FRAME __attribute__((noreturn)) void never_returns(int number)
{
	getppid();
	siglongjmp(way_back, 1);
}

/* Its return address is the first byte of another function. */
static FRAME void ends_in_call(void)
{
	never_returns(0);
}

/* One byte before the interrupted instruction is another function. */
static FRAME void traps_at_once(void)
{
	__builtin_trap();
}

static FRAME void survives(void (*function)(void))
{
	handle(SIGILL, never_returns, 0);
	handle(SIGTRAP, never_returns, 0);
	if (!sigsetjmp(way_back, 1))
		function();
}

static FRAME void realigns(int depth)
{
	char aligned[64] __attribute__((aligned(256)));

	keep(aligned);
	keep(alloca(1000UL * depth));
	if (depth > 1)
		realigns(depth - 1);
	else
		getppid();
}

static FRAME void vfork_child(void)
{
	getppid();
	_exit(0);
}

static FRAME void vforks(void)
{
	if (!vfork())
		vfork_child();
	wait(NULL);
}

static FRAME void coroutine(void)
{
	getppid();
}

static FRAME void switches_context(void)
{
	static char stack[OTHER_STACK_SIZE];
	ucontext_t here, there;

	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	there.uc_link = &here;
	makecontext(&there, coroutine, 0);
	swapcontext(&here, &there);
}

static FRAME void *thread(void *unused)
{
	getppid();
	return NULL;
}

static FRAME void called_by_jit(void)
{
	getppid();
}

/* Two frames, each with a frame record and locals below it. The inner calls the argument. */
#ifdef __x86_64__
static const char jit_code[] = "\x55\x48\x89\xe5" /* push %rbp; mov %rsp, %rbp */
			       "\x48\x83\xec\x30" /* sub $48, %rsp */
			       "\xe8\x02\x00\x00\x00" /* call inner */
			       "\xc9\xc3" /* leave; ret */
			       "\x55\x48\x89\xe5" /* inner: push %rbp; mov %rsp, %rbp */
			       "\x48\x83\xec\x30" /* sub $48, %rsp */
			       "\xff\xd7" /* call *%rdi */
			       "\xc9\xc3"; /* leave; ret */
#else
static const uint32_t jit_code[] = {
	0xa9bf7bfd, 0x910003fd, 0xd100c3ff, /* stp x29, x30, [sp, #-16]!; mov x29, sp; sp -= 48 */
	0x94000004, /* bl inner */
	0x910003bf, 0xa8c17bfd, 0xd65f03c0, /* mov sp, x29; ldp x29, x30, [sp], #16; ret */
	0xa9bf7bfd, 0x910003fd, 0xd100c3ff, /* inner: as above */
	0xd63f0000, /* blr x0 */
	0x910003bf, 0xa8c17bfd, 0xd65f03c0,
};
#endif

static FRAME void calls_jit(void)
{
	void (*code)(void (*callee)(void)) = generate(jit_code, sizeof(jit_code));

	code(called_by_jit);
}

static inline __attribute__((always_inline)) void inner_inline(void)
{
	getppid();
}

static inline __attribute__((always_inline)) void outer_inline(void)
{
	inner_inline();
	keep(0);
}

static FRAME void has_inlines(void)
{
	outer_inline();
	keep(0);
}

int main(int argc, char **argv)
{
	pthread_t other;

	if (argc > 1)
		raise(SIGSTOP);
	sparse_frame();
	sorts();
	large_frame(300);
	recurses(1000);
	nests_signals();
	changes_stack();
	survives(ends_in_call);
	survives(traps_at_once);
	realigns(3);
	vforks();
	switches_context();
	calls_jit();
	has_inlines();
	return pthread_create(&other, NULL, thread, NULL) || pthread_join(other, NULL);
}
