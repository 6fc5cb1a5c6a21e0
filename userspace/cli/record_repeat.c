// SPDX-License-Identifier: GPL-2.0-only
#include "cli/record_repeat.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/signals.h"
#include "cli/cli.h"
#include "cli/target.h"

struct series {
	const struct record_options *options;
	int (*run)(void *context, struct repetition *repetition);
	void *context;
	struct repetition *repetition;
	struct output output;
	sigset_t awaited, earlier_mask;
	int interruption;
	uint64_t kept;
};

static void block_signals(struct series *series)
{
	series->awaited = signals_that_end();
	sigaddset(&series->awaited, SIGCHLD);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &series->awaited, &series->earlier_mask);
}

static int await_run(struct series *series, pid_t child)
{
	siginfo_t info;
	int status = 0;

	while (!waitpid(child, &status, WNOHANG)) {
		if (sigwaitinfo(&series->awaited, &info) <= 0 || info.si_signo == SIGCHLD)
			continue;
		series->interruption = info.si_signo;
		/* The terminal has signalled the whole group, and a second one means "at once". */
		if (info.si_signo != SIGINT || info.si_code != SI_KERNEL)
			kill(child, info.si_signo);
	}
	return signals_shell_status(status);
}

static int run_once(struct series *series, uint64_t number)
{
	pid_t child;

	*series->repetition = (struct repetition){ number, fileno(series->output.file),
						   series->output.name, .failed = true };
	child = fork();
	if (child < 0)
		return cli_target_fail(&series->options->target,
				       error_new(errno, "cannot start run %ju: %m",
						 (uintmax_t)number));
	if (child)
		return await_run(series, child);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigprocmask(SIG_SETMASK, &series->earlier_mask, NULL);
	_exit(series->run(series->context, series->repetition));
}

/* A part of a run would spoil the mean, but is better than nothing. */
static void keep_or_drop(struct series *series, off_t start)
{
	const struct repetition *run = series->repetition;

	if (run->began && (!series->kept || (!run->failed && !run->interrupted))) {
		series->kept++;
		output_commit(&series->output);
	} else if (series->kept && !ftruncate(run->fd, start) && run->began) {
		cli_notice("run %ju was not finished, and is left out", (uintmax_t)run->number);
	}
}

static int run_all(struct series *series)
{
	int status = 0;

	for (uint64_t number = 1; number <= series->options->runs; number++) {
		off_t start = lseek(fileno(series->output.file), 0, SEEK_CUR);
		int latest = run_once(series, number);

		keep_or_drop(series, start);
		if (series->repetition->failed || series->repetition->interrupted)
			return latest;
		if (series->interruption)
			return SIGNAL_STATUS_BASE + series->interruption;
		status = status ?: latest;
	}
	return status;
}

int record_repeat(const struct record_options *options,
		  int (*run)(void *context, struct repetition *repetition), void *context)
{
	struct series series = { options, run, context,
				 mmap(NULL, sizeof(struct repetition), PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0) };
	struct error *error;
	int status;

	if (series.repetition == MAP_FAILED)
		return cli_target_fail(&options->target, error_new(errno, "cannot repeat: %m"));
	block_signals(&series);
	error = output_open(&series.output, options->output, OUTPUT_PRIVATE | OUTPUT_KEEP_OLD);
	if (error)
		return cli_target_fail(&options->target, error);
	status = run_all(&series);
	if (series.kept)
		error = output_close(&series.output);
	else
		output_abandon(&series.output);
	return error ? cli_target_fail(&options->target, error) : status;
}
