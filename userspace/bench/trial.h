/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A session on this process, set up as trace or record would. The thread that makes the events
 * also reads them, in turn, so that each part has a time of its own. All output is thrown away.
 */
#ifndef BENCH_TRIAL_H
#define BENCH_TRIAL_H

#include "bench/rounds.h"
#include "collect/collector.h"
#include "recording/writer.h"
#include "trace/printer.h"

struct trial_options {
	const char *script;
	struct limits limits;

	/* Without a script, this is recorded. */
	const char *event;
	uint64_t period;
	enum ksonde_unwind unwind;
	uint64_t slower_than_ns;

	uint32_t buffer_size; /* 0 for the module's default */
};

struct trial {
	struct collector_parts parts;
	struct events events;
	/* The most that the first record of a block has had. */
	uint32_t kernel_frames;
	uint32_t user_frames;

	/* The rest is private. */
	struct bench *bench;
	struct script *script;
	struct collector *collector;
	struct stack_store *stacks;
	struct recording_writer *writer;
	struct printer printer;
	FILE *nowhere;
};

typedef struct error *block_taker(void *context, struct cursor blocks);

/* Events begin with KSONDE_CMD_START. Only one trial may be open at a time. */
struct error *trial_open(struct bench *bench, const struct trial_options *options,
			 struct trial **trial) MUST_CHECK;
void trial_close(struct trial *trial);
DEFINE_CLEANUP(trial_close, struct trial)

struct error *trial_command(struct trial *trial, enum ksonde_command command) MUST_CHECK;
/* Runs the script's BEGIN block of that @index, and adds the time to @lap unless that is NULL. */
struct error *trial_run(struct trial *trial, size_t index, struct lap *lap) MUST_CHECK;
/* Reads, names and writes what the module holds, and adds the time to @lap. */
struct error *trial_deliver(struct trial *trial, struct lap *lap) MUST_CHECK;
/* In place of that, gives the blocks as they are to @take, or drops them if that is NULL. */
struct error *trial_read_raw(struct trial *trial, block_taker *take, void *context) MUST_CHECK;

struct error *trial_accounts(struct trial *trial, struct ksonde_accounts *accounts) MUST_CHECK;
struct error *trial_script_status(struct trial *trial,
				  struct ksonde_script_status *status) MUST_CHECK;
/* Fails unless at least @hits were handled with no loss or fault, since those cost less. */
struct error *trial_check(struct trial *trial, uint64_t hits) MUST_CHECK;
/* Raises @kernel_frames and @user_frames to the deepest stacks that its script has stored. */
struct error *trial_note_stacks(struct trial *trial) MUST_CHECK;

#endif
