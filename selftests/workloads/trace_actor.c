// SPDX-License-Identifier: GPL-2.0-only
/*
 * trace_actor calls COUNT     two threads, each on a CPU, call getpriority() COUNT times
 * trace_actor stacks PID      calls it from 4,096 distinct stacks, while PID is stopped
 * trace_actor everything LOOP does one of each thing that bpftrace's tools watch for
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PORT 4567
#define BLOCK_SIZE 65536
#define FORKS_IN_A_PATH 12

static long count;

static void check(int succeeded, const char *what)
{
	if (succeeded)
		return;
	perror(what);
	exit(1);
}

__attribute__((noipa)) long actor_inner(long number)
{
	return syscall(SYS_getpriority, 1234, number) + number;
}

__attribute__((noipa)) void *actor_outer(void *cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET((long)cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
	for (long i = 0; i < count; i++)
		actor_inner(i);
	return NULL;
}

static void descend(int levels);

__attribute__((noipa)) void turn_left(int levels)
{
	descend(levels);
}

__attribute__((noipa)) void turn_right(int levels)
{
	descend(levels);
}

__attribute__((noipa)) static void descend(int levels)
{
	if (!levels) {
		actor_inner(0);
		return;
	}
	turn_left(levels - 1);
	turn_right(levels - 1);
}

static void use_files(const char *device)
{
	static char block[BLOCK_SIZE] __attribute__((aligned(4096)));
	char missing[] = "/no/such/file", name[] = "actor.txt";
	int fd = open(name, O_RDWR | O_CREAT, 0600), disk = open(device, O_RDONLY | O_DIRECT);
	struct statx status;

	check(fd >= 0 && write(fd, "hello", 5) == 5 && !fsync(fd), name);
	check(pread(fd, block, 123, 0) == 5 && !fchown(fd, 1, 1), name);
	check(open(missing, O_RDONLY) < 0 && statx(AT_FDCWD, missing, 0, 0, &status), missing);
	/* A write would wait in a plug, which the scheduler hands to a worker when this sleeps. */
	check(read(disk, block, BLOCK_SIZE) == BLOCK_SIZE, device);
	for (int i = 0; i < 77; i++)
		check(readlink("/proc/self", block, 16) > 0, "readlink");
}

static void use_network(void)
{
	struct sockaddr_in address = { AF_INET, htons(PORT), { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	static char bytes[8192];
	char host[] = "127.0.0.9";
	struct addrinfo *found;
	int server;

	check(!getaddrinfo(host, NULL, &(struct addrinfo){ AI_NUMERICHOST }, &found), host);
	check(!bind(listener, &address, sizeof(address)) && !listen(listener, 7), "listen");
	check(!connect(client, &address, sizeof(address)), "connect");
	server = accept(listener, NULL, NULL);
	check(write(client, bytes, sizeof(bytes)) == sizeof(bytes) && !close(client), "write");
	while (read(server, bytes, sizeof(bytes)) > 0)
		continue;
	close(server);
}

static void use_processes(void)
{
	char path[] = "/bin/true", argument[] = "with an argument";
	struct timespec nap = { 0, 123000000 };
	pid_t child = fork();

	if (!child)
		_exit(execv(path, (char *[]){ path, argument, NULL }));
	waitpid(child, NULL, 0);
	kill(getpid(), SIGWINCH);
	syscall(SYS_nanosleep, &nap, NULL);
	/* Long enough for a profile at 99 Hz. */
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
		continue;
}

int main(int argc, char **argv)
{
	pthread_t other;

	check(argc == 3, "usage");
	if (!strcmp(argv[1], "everything")) {
		use_files(argv[2]);
		use_network();
		use_processes();
		printf("%d", getpid());
		return 0;
	}
	count = strtol(argv[2], NULL, 10);
	if (!strcmp(argv[1], "stacks")) {
		check(!kill((pid_t)count, SIGSTOP), "kill");
		descend(FORKS_IN_A_PATH);
		return kill((pid_t)count, SIGCONT);
	}
	pthread_create(&other, NULL, actor_outer, (void *)1);
	actor_outer(NULL);
	return pthread_join(other, NULL);
}
