// SPDX-License-Identifier: GPL-2.0-only
#include "bench/event_rate.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "bench/loops.h"
#include "bench/trial.h"
#include "collect/drain.h"

#define QUICK_BUFFER_SIZE (512 << 10)
/* No sample of the loop is smaller, so a burst fills the buffer this many times or more. */
#define SAMPLE_BYTES (sizeof(struct ksonde_sample) + 6 * sizeof(uint64_t))
#define BUFFERS_PER_BURST 4
#define HITS_PER_BATCH 128
#define HALVINGS 5

struct burst {
	uint64_t batches;
	double pace; /* hits a second, or 0 for as many as can be */
	int done_fd;
	double offered;
};

struct searching {
	struct bench *bench;
	struct trial *trial;
	bool saw_loss;
};

static double rate_since(uint64_t start, const struct burst *burst)
{
	return (double)(burst->batches * HITS_PER_BATCH) * NS_PER_SECOND /
	       (double)(clock_ns(CLOCK_MONOTONIC) - start);
}

static void *make_hits(void *context)
{
	uint64_t start = clock_ns(CLOCK_MONOTONIC);
	struct burst *burst = context;
	double batch_ns = burst->pace ? HITS_PER_BATCH * (double)NS_PER_SECOND / burst->pace : 0;

	for (uint64_t i = 0; i < burst->batches; i++) {
		uint64_t due = start + (uint64_t)((double)i * batch_ns);
		struct timespec until = clock_timespec(due);

		if (clock_ns(CLOCK_MONOTONIC) < due)
			clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
		loop_plain(0, HITS_PER_BATCH);
	}
	burst->offered = rate_since(start, burst);
	eventfd_write(burst->done_fd, 1);
	return NULL;
}

static struct error *record_burst(struct trial *trial, struct burst *burst)
{
	AUTO_CLOSE int done_fd = eventfd(0, EFD_CLOEXEC);
	struct error *error = NULL;
	struct wake wake = {};
	pthread_t thread;
	int failure;

	if (done_fd < 0)
		return error_new(errno, "cannot make an eventfd: %m");
	burst->done_fd = done_fd;
	failure = pthread_create(&thread, NULL, make_hits, burst);
	if (failure)
		return error_new(failure, "cannot start a thread: %m");
	while (!error && !wake.readable)
		error = drain_wait(trial->parts.drain, done_fd, &wake);
	pthread_join(thread, NULL);
	return error ?: trial_deliver(trial, &(struct lap){});
}

/* @rate is 0 after a loss. It counts until the last sample is out, so a backlog cannot raise it. */
static struct error *try_burst(struct searching *searching, struct burst *burst, double *rate)
{
	struct ksonde_accounts before, after;
	struct error *error = bench_pause(searching->bench) ?:
				      trial_accounts(searching->trial, &before);
	uint64_t start = clock_ns(CLOCK_MONOTONIC);

	error = error ?: record_burst(searching->trial, burst);
	*rate = rate_since(start, burst);
	error = error ?: trial_accounts(searching->trial, &after);
	if (!error && after.delivered - before.delivered < burst->batches * HITS_PER_BATCH)
		*rate = 0;
	return error;
}

static struct error *search(void *context, struct reading *reading)
{
	struct searching *searching = context;
	uint64_t bytes = (uint64_t)BUFFERS_PER_BURST * searching->trial->parts.session->buffer_size;
	struct burst burst = { bytes / SAMPLE_BYTES / HITS_PER_BATCH };
	struct error *error = try_burst(searching, &burst, &reading->value);
	double low = 0, high = burst.offered, rate;

	if (error || reading->value)
		return error;
	searching->saw_loss = true;
	for (int i = 0; i < HALVINGS; i++) {
		burst.pace = (low + high) / 2;
		error = try_burst(searching, &burst, &rate);
		if (error)
			return error;
		*(rate ? &low : &high) = burst.pace;
		if (rate > reading->value)
			reading->value = rate;
	}
	return NULL;
}

struct error *measure_event_rate(struct bench *bench, const void *detail, struct figure *figure)
{
	const struct trial_options options = {
		.event = "kprobe:" LOOP_FUNCTION,
		.buffer_size = bench->options->is_quick ? QUICK_BUFFER_SIZE : 0,
	};
	CLEANUP(trial_close_cleanup) struct trial *trial = NULL;
	struct error *error = trial_open(bench, &options, &trial);
	struct searching searching = { bench, trial };

	error = error ?: trial_command(trial, KSONDE_CMD_START);
	error = error ?: rounds_take(bench, (struct rounds){ search, &searching, 1, true }, figure);
	if (error)
		return error;
	if (!figure->value)
		return error_new(ENOBUFS,
				 "every rate lost events; try when the machine is less busy");
	if (!searching.saw_loss)
		figure->note = xstrdup("the tool kept up with all that one thread could make");
	return NULL;
}
