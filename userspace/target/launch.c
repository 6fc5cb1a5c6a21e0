// SPDX-License-Identifier: GPL-2.0-only
#include "target/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/signals.h"
#include "base/units.h"
#include "target/launch_stop.h"
#include "target/launch_user.h"

struct launch {
	pid_t pid;
	int pidfd;
	int channel; /* to the child while it is held; else -1 */
	char *program;
	struct rusage before_exec;
	bool finished;
	struct launch_outcome outcome;
};

/* From the child: its program's path, or an error. */
struct report {
	int code;
	struct rusage usage;
	char text[PATH_MAX];
};

static void send_report(int channel, int code, const char *text)
{
	struct report report = { code };

	getrusage(RUSAGE_SELF, &report.usage);
	snprintf(report.text, sizeof(report.text), "%s", text);
	send(channel, &report, sizeof(report), MSG_NOSIGNAL);
}

static struct error *exec_error(const char *name, int code)
{
	if (code == ENOENT)
		return error_new(LAUNCH_NOT_FOUND, "%s: command not found; check its name and PATH",
				 name);
	return error_new(LAUNCH_CANNOT_RUN,
			 "cannot run %s: %s; name a program that user %u may run", name,
			 strerror(code), getuid());
}

/* 0, or the errno that an exec would give. */
static int check_program(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return errno;
	if (S_ISDIR(status.st_mode))
		return EISDIR;
	return access(path, X_OK) ? errno : 0;
}

static struct error *find_program(const char *name, char **program)
{
	AUTO_FREE char *directories = xstrdup(getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin");
	int code = ENOENT;

	*program = xstrdup(name);
	if (strchr(name, '/')) {
		code = check_program(name);
		return code ? exec_error(name, code) : NULL;
	}
	for (char *rest = directories; rest;) {
		const char *directory = strsep(&rest, ":");
		AUTO_FREE char *path = xasprintf("%s/%s", *directory ? directory : ".", name);
		int result = check_program(path);

		if (!result) {
			free(*program);
			*program = TAKE(path);
			return NULL;
		}
		/* A directory that may not be searched says nothing about the program. */
		if (result == EACCES && !access(path, F_OK))
			code = EACCES;
	}
	return exec_error(name, code);
}

struct launch_signals launch_signals_now(void)
{
	struct launch_signals signals;
	struct sigaction action;

	sigemptyset(&signals.ignored);
	for (int number = 1; number < NSIG; number++)
		if (!sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN)
			sigaddset(&signals.ignored, number);
	pthread_sigmask(SIG_SETMASK, NULL, &signals.blocked);
	return signals;
}

static void restore_signals(struct launch_signals signals)
{
	/* A run is ended with these, even where a shell ignores them for its background jobs. */
	static const int endings[] = { SIGINT, SIGTERM };

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		sigdelset(&signals.ignored, endings[i]);
		sigdelset(&signals.blocked, endings[i]);
	}
	/* This drops one that was sent to every ksonde by name, as the held child is one too. */
	signal(SIGUSR2, SIG_IGN);
	for (int number = 1; number < NSIG; number++)
		signal(number, sigismember(&signals.ignored, number) > 0 ? SIG_IGN : SIG_DFL);
	sigprocmask(SIG_SETMASK, &signals.blocked, NULL);
}

/* Every descriptor of ksonde's is close-on-exec; those that it inherited are the user's. */
static struct error *hold_and_exec(const struct launch_options *options, int channel)
{
	AUTO_FREE char *program = NULL;
	struct error *error = launch_become_user(options->user) ?:
				      find_program(options->argv[0], &program);
	char go;

	if (error)
		return error;
	if (options->stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	send_report(channel, 0, program);
	if (TEMP_FAILURE_RETRY(recv(channel, &go, 1, 0)) != 1)
		_exit(EXIT_FAILURE);
	restore_signals(*options->signals);
	execvp(program, options->argv);
	if (errno == ENOENT && !access(program, F_OK))
		return error_new(
			LAUNCH_NOT_FOUND,
			"cannot run %s: its interpreter is missing; check its #! line, also for a CR",
			program);
	return exec_error(program, errno);
}

static bool receive_report(const struct launch *launch, struct report *report)
{
	ssize_t size = TEMP_FAILURE_RETRY(recv(launch->channel, report, sizeof(*report), 0));

	report->text[sizeof(report->text) - 1] = '\0';
	return size == sizeof(*report);
}

static struct error *fork_held(struct launch *launch, const struct launch_options *options)
{
	int channel[2], code;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel))
		return error_new(errno, "cannot start the command: %m");
	/* Were it inherited as ignored, the kernel would throw the exit status away. */
	signal(SIGCHLD, SIG_DFL);
	launch->pid = fork();
	if (!launch->pid) {
		struct error *error;

		close(channel[0]);
		error = hold_and_exec(options, channel[1]);
		send_report(channel[1], error->code, error->message);
		_exit(error->code < 0 ? -error->code : EXIT_FAILURE);
	}
	if (launch->pid > 0)
		launch->pidfd = (int)syscall(SYS_pidfd_open, launch->pid, 0);
	code = errno;
	launch->channel = channel[0];
	close(channel[1]);
	return launch->pidfd < 0 ? error_new(code, "cannot start the command: %m") : NULL;
}

struct error *launch_create(const struct launch_options *options, struct launch **launch)
{
	CLEANUP(launch_destroy_cleanup) struct launch *created = xmalloc(sizeof(*created));
	struct report report;
	struct error *error;

	*created = (struct launch){ .pid = -1, .pidfd = -1, .channel = -1 };
	error = fork_held(created, options);
	if (error)
		return error;
	if (!receive_report(created, &report))
		return error_new(ECHILD, "the command was killed before it could start");
	if (report.code)
		return error_new(report.code, "%s", report.text);
	created->program = xstrdup(report.text);
	created->before_exec = report.usage;
	*launch = TAKE(created);
	return NULL;
}

void launch_destroy(struct launch *launch)
{
	if (!launch)
		return;
	if (launch->pid > 0)
		launch_finish(launch, SIGTERM);
	cleanup_close(&launch->channel);
	cleanup_close(&launch->pidfd);
	free(launch->program);
	free(launch);
}

pid_t launch_pid(const struct launch *launch)
{
	return launch->pid;
}

const char *launch_program(const struct launch *launch)
{
	return launch->program;
}

int launch_fd(const struct launch *launch)
{
	return launch->pidfd;
}

int launch_fatal_signal(const struct launch *launch)
{
	siginfo_t info = {};

	waitid(P_PID, launch->pid, &info, WEXITED | WNOHANG | WNOWAIT);
	return info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED ? info.si_status : 0;
}

struct error *launch_release(struct launch *launch)
{
	struct report report;
	bool failed;

	/* The exec closes the other end. If the child is dead, launch_finish() tells of that. */
	send(launch->channel, "", 1, MSG_NOSIGNAL);
	failed = receive_report(launch, &report);
	close(launch->channel);
	launch->channel = -1;
	return failed ? error_new(report.code, "%s", report.text) : NULL;
}

static bool has_exited(const struct launch *launch)
{
	return poll(&(struct pollfd){ launch->pidfd, POLLIN }, 1, 0) > 0;
}

static uint64_t ns_between(struct timeval from, struct timeval to)
{
	int64_t ns = (to.tv_sec - from.tv_sec) * (int64_t)NS_PER_SECOND +
		     (to.tv_usec - from.tv_usec) * 1000;

	return ns > 0 ? ns : 0;
}

struct launch_outcome launch_finish(struct launch *launch, int signal)
{
	struct launch_outcome *outcome = &launch->outcome;
	bool held = launch->channel >= 0;
	/* It stays so for a process that even SIGKILL has not ended, which is not waited for. */
	int status = W_EXITCODE(0, SIGKILL);
	struct rusage usage = {};

	if (launch->finished)
		return *outcome;
	outcome->was_stopped = !held && !has_exited(launch);
	if (held)
		kill(launch->pid, SIGKILL);
	else if (outcome->was_stopped)
		launch_stop_tree(launch->pid, signal);
	if (!TEMP_FAILURE_RETRY(wait4(launch->pid, &status, held ? 0 : WNOHANG, &usage)))
		kill(launch->pid, SIGKILL);
	outcome->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	outcome->status = signals_shell_status(status);
	outcome->user_ns = ns_between(launch->before_exec.ru_utime, usage.ru_utime);
	outcome->system_ns = ns_between(launch->before_exec.ru_stime, usage.ru_stime);
	launch->finished = true;
	return *outcome;
}
