// SPDX-License-Identifier: GPL-2.0-only
#include "bench/actions.h"

#include <errno.h>

#include "base/clock.h"
#include "bench/loops.h"
#include "bench/trial.h"

#define HITS 1000

/* One session serves both, so that they can take turns. */
#define SCRIPT "BEGIN { @on = 0; } BEGIN { @on = 1; } kprobe:%s { if (@on) { %s return; } %s }"

struct comparing {
	const struct actions *actions;
	struct trial *trial;
};

static struct error *time_hits(const struct comparing *comparing, bool on, struct lap *lap)
{
	const struct actions *actions = comparing->actions;
	struct error *error = trial_run(comparing->trial, on, NULL);
	uint64_t start = clock_ns(CLOCK_MONOTONIC);

	if (actions->kernel_frames)
		loop_deep_in_kernel(HITS);
	else
		loop_plain(actions->user_frames, HITS);
	lap->own_ns = clock_ns(CLOCK_MONOTONIC) - start;
	return error ?: trial_deliver(comparing->trial, lap);
}

static struct error *time_both(void *context, struct reading *reading)
{
	const struct comparing *comparing = context;
	struct lap baseline = {}, subject = {};
	struct error *error = time_hits(comparing, false, &baseline) ?:
				      time_hits(comparing, true, &subject);

	*reading = reading_between(baseline, subject,
				   (uint64_t)HITS * (comparing->actions->operations ?: 1));
	return error;
}

struct error *measure_actions(struct bench *bench, const void *detail, struct figure *figure)
{
	const struct actions *actions = detail;
	AUTO_FREE char *script =
		xasprintf(SCRIPT, actions->kernel_frames ? LOOP_DEEP_FUNCTION : LOOP_FUNCTION,
			  actions->subject, actions->baseline);
	CLEANUP(trial_close_cleanup) struct trial *trial = NULL;
	struct error *error = trial_open(bench, &(struct trial_options){ script }, &trial);
	struct comparing comparing = { actions, trial };

	error = error ?: trial_command(trial, KSONDE_CMD_START);
	error = error ?: rounds_take(bench, (struct rounds){ time_both, &comparing, 1 }, figure);
	error = error ?: trial_check(trial, 2ULL * figure->rounds * HITS);
	if (actions->kernel_frames || actions->user_frames)
		error = error ?: trial_note_stacks(trial);
	if (!error && (trial->kernel_frames < actions->kernel_frames ||
		       trial->user_frames < actions->user_frames))
		return error_new(EIO, "its stack ended after %u frames",
				 trial->kernel_frames + trial->user_frames);
	return error;
}
