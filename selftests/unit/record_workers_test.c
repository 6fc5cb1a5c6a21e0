// SPDX-License-Identifier: GPL-2.0-only
/* Jobs that hang hold up neither the jobs behind them nor the end of a run. */
#include <poll.h>
#include <unistd.h>

#include "loader/workers.h"

#include "kselftest_harness.h"

#define HUNG_JOBS 100
#define PAUSE_MS 10

struct test_job {
	struct job job;
	int fd; /* it reads a byte from this, unless it is 0 */
	unsigned int overdue;
	bool ran;
	bool finished;
};

static struct test_job *test_job_of(struct job *job)
{
	return container_of(job, struct test_job, job);
}

static void run(struct job *base, struct control *control)
{
	struct test_job *job = test_job_of(base);
	char byte;

	job->ran = !job->fd || read(job->fd, &byte, 1) == 1;
}

static void note_overdue(struct job *job)
{
	test_job_of(job)->overdue++;
}

static void note_finished(struct job *job)
{
	test_job_of(job)->finished = true;
}

static const struct job_type type = { QUEUE_READERS, run, note_overdue, note_finished };

static void watch(struct workers *workers)
{
	poll(&(struct pollfd){ .fd = workers_fd(workers), .events = POLLIN }, 1, PAUSE_MS);
	workers_finish(workers);
	workers_watch(workers);
}

FIXTURE(pool)
{
	struct workers *workers;
	int gate[2];
};

FIXTURE_SETUP(pool)
{
	ASSERT_EQ(NULL, workers_create(&self->workers));
	ASSERT_EQ(0, pipe(self->gate));
}

FIXTURE_TEARDOWN(pool)
{
}

TEST_F(pool, a_job_gets_past_many_that_hang)
{
	static struct test_job hung[HUNG_JOBS], last = { .job.type = &type };

	for (size_t i = 0; i < HUNG_JOBS; i++) {
		hung[i] = (struct test_job){ .job.type = &type, .fd = self->gate[0] };
		workers_submit(self->workers, &hung[i].job);
	}
	workers_submit(self->workers, &last.job);
	while (!last.finished)
		watch(self->workers);
	EXPECT_TRUE(last.ran);
	EXPECT_FALSE(hung[0].finished);
	EXPECT_FALSE(workers_destroy(self->workers));
}

TEST_F(pool, a_hung_job_is_overdue_once_and_may_still_finish)
{
	struct test_job hung = { .job.type = &type, .fd = self->gate[0] };
	unsigned int watches = 0;

	workers_submit(self->workers, &hung.job);
	for (; !hung.overdue; watches++)
		watch(self->workers);
	EXPECT_GE(watches * WORKERS_WATCH_MS, 5000);
	watch(self->workers);
	EXPECT_EQ(1, hung.overdue);
	ASSERT_EQ(1, write(self->gate[1], "", 1));
	while (!hung.finished)
		watch(self->workers);
	EXPECT_TRUE(hung.ran);
}

TEST_HARNESS_MAIN
