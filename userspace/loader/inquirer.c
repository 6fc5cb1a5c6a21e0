// SPDX-License-Identifier: GPL-2.0-only
#include "loader/inquirer.h"

#include <stdlib.h>

/* Meanwhile that process's samples wait in memory. */
#define PATIENCE_MS 2000

struct inquiry_job {
	struct job job;
	struct inquiry *inquiry;
};

static struct inquiry *inquiry_of(struct job *job)
{
	return container_of(job, struct inquiry_job, job)->inquiry;
}

static void ask(struct job *job, struct control *control)
{
	inquiry_of(job)->ask(inquiry_of(job));
}

static void give_up(struct job *job)
{
	inquiry_give_up(inquiry_of(job));
}

static void finish(struct job *job)
{
	inquiry_done(inquiry_of(job));
	free(job);
}

static void send_to_worker(struct inquirer *inquirer, struct inquiry *inquiry)
{
	static const struct job_type asking = { QUEUE_INQUIRIES, ask, give_up, finish,
						PATIENCE_MS };
	struct inquiry_job *job = xmalloc(sizeof(*job));

	*job = (struct inquiry_job){ { &asking }, inquiry };
	workers_submit(container_of(inquirer, struct worker_inquirer, inquirer)->workers,
		       &job->job);
}

struct worker_inquirer inquirer_on(struct workers *workers)
{
	return (struct worker_inquirer){ { send_to_worker }, workers };
}
