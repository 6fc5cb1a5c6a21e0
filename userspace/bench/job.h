/* SPDX-License-Identifier: GPL-2.0-only */
/* A job is one measurement, which may yield several rows. */
#ifndef BENCH_JOB_H
#define BENCH_JOB_H

#include "bench/bench.h"
#include "symbolize/kernel.h"
#include "target/target.h"

#define MAX_JOB_ROWS 4

/* One run of jobs. */
struct bench {
	const struct bench_options *options;
	struct target *target; /* this process */
	struct kernel_symbols *kernel; /* lent to each trial, once one has loaded them */
	const char *row; /* these three for progress */
	size_t done;
	size_t total;
};

/* Fills in a figure for each of the job's rows. */
typedef struct error *job_measure(struct bench *bench, const void *detail, struct figure *figures);

struct bench_job {
	job_measure *measure;
	const void *detail;
	struct bench_row rows[MAX_JOB_ROWS];
	bool goes_last; /* it changes the process for good */
};

/* Each ends with an empty job. */
extern const struct bench_job probe_jobs[];
extern const struct bench_job map_jobs[];
extern const struct bench_job script_jobs[];
extern const struct bench_job stack_jobs[];
extern const struct bench_job transport_jobs[];
extern const struct bench_job limit_jobs[];

#endif
