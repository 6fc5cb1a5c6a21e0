// SPDX-License-Identifier: GPL-2.0-only
/*
 * Spends time in code that the kernel generates, one argument after the other, and takes each
 * argument as its own name meanwhile:
 *	-1		moves to CPU 1
 *	seccomp		runs a long seccomp filter; this must come last
 *	hold		loads a BPF program, and runs it once the process has been stopped
 *	any other	loads a program called job_ARGUMENT, runs it and unloads it
 */
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define CPU_TIME (CLOCKS_PER_SEC / 10)
#define STEPS 1000

/* Long enough that a successor at nearly its address has most instructions in the same places. */
static int load(const char *name)
{
	struct bpf_insn program[STEPS + 2] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K } };
	union bpf_attr request;
	int fd;

	for (int i = 1; i <= STEPS; i++)
		program[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_DIV | BPF_K, .imm = 3 };
	program[STEPS + 1].code = BPF_JMP | BPF_EXIT;
	memset(&request, 0, sizeof(request));
	request.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	request.insns = (uintptr_t)program;
	request.insn_cnt = STEPS + 2;
	request.license = (uintptr_t) "GPL";
	snprintf(request.prog_name, sizeof(request.prog_name), "job_%s", name);
	fd = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));
	if (fd < 0)
		abort();
	return fd;
}

static void run(int fd)
{
	union bpf_attr request;
	char packet[64] = {};

	for (clock_t end = clock() + CPU_TIME; clock() < end;) {
		memset(&request, 0, sizeof(request));
		request.test.prog_fd = fd;
		request.test.data_in = (uintptr_t)packet;
		request.test.data_size_in = sizeof(packet);
		request.test.repeat = 200;
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &request, sizeof(request)))
			abort();
	}
}

/* It reads an argument, so the kernel cannot answer from its cache. */
static void run_filter(void)
{
	struct sock_filter filter[STEPS + 2] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, __builtin_offsetof(struct seccomp_data, args)),
	};

	for (int i = 1; i <= STEPS; i++)
		filter[i] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_DIV | BPF_K, 3);
	filter[STEPS + 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ STEPS + 2, filter }))
		abort();
	for (clock_t end = clock() + CPU_TIME; clock() < end;)
		getppid();
}

static void move_to_second_cpu(void)
{
	unsigned long cpus = 1 << 1;

	if (syscall(SYS_sched_setaffinity, 0, sizeof(cpus), &cpus))
		abort();
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		int fd;

		prctl(PR_SET_NAME, argv[i]);
		if (!strcmp(argv[i], "-1")) {
			move_to_second_cpu();
			continue;
		}
		if (!strcmp(argv[i], "seccomp")) {
			run_filter();
			continue;
		}
		fd = load(argv[i]);
		if (!strcmp(argv[i], "hold"))
			raise(SIGSTOP);
		run(fd);
		close(fd);
		/* The kernel frees it after a grace period, and the next can then take its place. */
		usleep(100000);
	}
	return 0;
}
