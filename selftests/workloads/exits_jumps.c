// SPDX-License-Identifier: GPL-2.0-only
/* Functions that end in tail calls of every kind, loop at their start, or go deep. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROBED __attribute__((noinline))
#define NAP_US 20000

static volatile int sink;

__attribute__((visibility("hidden"))) int e_ping(int left);

PROBED int e_pong(int left)
{
	return left ? e_ping(left - 1) : 42;
}

PROBED int e_ping(int left)
{
	return left ? e_pong(left - 1) : 42;
}

PROBED int nap(int value)
{
	usleep(NAP_US);
	return value + 1;
}

int (*volatile nap_pointer)(int) = nap;

PROBED int e_jumps_directly(int value)
{
	return nap(value + 10);
}

PROBED int e_jumps_by_pointer(int value)
{
	return nap_pointer(value + 20);
}

PROBED size_t e_jumps_by_plt(const char *text)
{
	return strlen(text + 1);
}

PROBED int e_deep(int left)
{
	return left ? e_deep(left - 1) + sink : 0;
}

/* In assembly, since a compiler may put anything before the loop. */
void e_loops_at_start(long turns);
asm(".text\n.globl e_loops_at_start\n.type e_loops_at_start, %function\n"
    "e_loops_at_start: .cfi_startproc\n"
#ifdef __aarch64__
    "1: subs x0, x0, 1\nb.ne 1b\n"
#else
    "1: sub $1, %rdi\njnz 1b\n"
#endif
    "ret\n.cfi_endproc\n.size e_loops_at_start, . - e_loops_at_start");

#ifdef __x86_64__
/* Under a probe, the kernel would take each vmovq for a conditional jump, and skip it. */
long bits_after_call(int value, double bits);
asm(".text\n.type bits_of, %function\nbits_of: vmovq %xmm0, %rax\nret\n"
    "bits_after_call: sub $8, %rsp\ncall e_jumps_by_pointer@PLT\nvmovq %xmm0, %rax\n"
    "add $8, %rsp\nret");

static void report_no_avx(int signal)
{
	_exit(write(STDOUT_FILENO, "no AVX\n", 7) != 7);
}

static int same(int value)
{
	return value;
}

static int run_vector_instruction(void)
{
	signal(SIGILL, report_no_avx);
	nap_pointer = same;
	return printf("%lx\n", bits_after_call(1, 1.5)) < 0;
}
#endif

/* Calls its second argument with its first, from memory that belongs to no file. */
static size_t call_from_generated_code(const char *text, size_t (*function)(const char *))
{
#ifdef __aarch64__
	static const unsigned int code[] = { 0xa9bf7bfd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0 };
#else
	static const unsigned char code[] = { 0x55, 0xff, 0xd6, 0x5d, 0xc3 };
#endif
	char *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	return ((size_t(*)(const char *, void *))page)(text, function);
}

static void measure_thrice(const char *text)
{
	for (int i = 0; i < 3; i++)
		printf("%zu ", e_jumps_by_plt(text + sink + i));
	fflush(stdout);
}

int main(int argc, char **argv)
{
	const char *volatile text = "letters";

#ifdef __x86_64__
	if (argc > 1 && !strcmp(argv[1], "vector"))
		return run_vector_instruction();
#endif
	if (argc > 1)
		return call_from_generated_code(text, e_jumps_by_plt) != strlen(text) - 1;
	for (int i = 0; i < 5; i++)
		printf("%d ", e_ping(199 + sink));
	printf("%d ", e_jumps_directly(1));
	printf("%d ", e_jumps_by_pointer(1));
	printf("%d ", e_deep(499 + sink));
	for (int i = 0; i < 4; i++)
		e_loops_at_start(25);
	measure_thrice(text);
	if (!fork()) {
		measure_thrice(text);
		_exit(0);
	}
	wait(NULL);
	puts("done");
	return 0;
}
