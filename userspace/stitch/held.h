/* SPDX-License-Identifier: GPL-2.0-only */
/* LBR samples that wait for the verdict on their join: 16 bytes each, mostly on disk. */
#ifndef STITCH_HELD_H
#define STITCH_HELD_H

#include <sys/types.h>

#include "recording/sink.h"

#define HELD_NUMBER_BITS 27
#define HELD_SLOTS 8192

struct held_slot {
	uint32_t path : HELD_NUMBER_BITS; /* 0 in a slot that changes the context */
	uint32_t user_end : 32 - HELD_NUMBER_BITS;
	uint32_t join : HELD_NUMBER_BITS;
	uint32_t kernel_end : 32 - HELD_NUMBER_BITS;
	uint32_t time_step;
	uint32_t weight;
};

/* What a sample shares with the one before it. */
struct held_context {
	uint64_t time;
	uint32_t weight_high;
	uint32_t thread;
	uint32_t cpu;
	uint32_t event;
};

/* Zero it, and set the spool to -1. */
struct held {
	int spool;
	struct error *error; /* the first */
	struct held_context context;
	off_t read_bytes;
	size_t count;
	struct held_slot slots[HELD_SLOTS];
};

void held_release(struct held *held);

/* Keeps all of @sample but its stack, flags and ring. */
void held_add(struct held *held, const struct sink_sample *sample, uint32_t path, uint32_t join);

/* Ends the adding. Each call then refills the slots, until it returns false. */
void held_rewind(struct held *held);
bool held_refill(struct held *held);
/* For each slot in turn. False if it holds no sample. */
bool held_read(struct held *held, const struct held_slot *slot, struct sink_sample *sample);

#endif
