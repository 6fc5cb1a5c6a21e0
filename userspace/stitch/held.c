// SPDX-License-Identifier: GPL-2.0-only
#include "stitch/held.h"

#include <errno.h>
#include <unistd.h>

#include "base/spool.h"

_Static_assert(KSONDE_END_COUNT < 1 << (32 - HELD_NUMBER_BITS), "an end fits a slot");

/* In the user_end of a slot without a path. Its last two fields hold the values. */
enum change {
	CHANGE_TIME,
	CHANGE_PLACE, /* with the event as its join */
	CHANGE_WEIGHT,
};

void held_release(struct held *held)
{
	cleanup_close(&held->spool);
	error_free(held->error);
}

static void spill(struct held *held)
{
	if (!held->error)
		held->error =
			spool_append(&held->spool, held->slots, held->count * sizeof(*held->slots));
	held->count = 0;
}

static void put(struct held *held, struct held_slot slot)
{
	if (held->count == HELD_SLOTS)
		spill(held);
	held->slots[held->count++] = slot;
}

void held_add(struct held *held, const struct sink_sample *sample, uint32_t path, uint32_t join)
{
	struct held_context *context = &held->context;
	uint64_t step = sample->time - context->time;

	if (step > UINT32_MAX) {
		put(held,
		    (struct held_slot){ 0, CHANGE_TIME, 0, 0, sample->time >> 32, sample->time });
		step = 0;
	}
	if (sample->thread != context->thread || sample->cpu != context->cpu ||
	    sample->event != context->event)
		put(held, (struct held_slot){ 0, CHANGE_PLACE, sample->event, 0, sample->thread,
					      sample->cpu });
	if (sample->weight >> 32 != context->weight_high)
		put(held, (struct held_slot){ 0, CHANGE_WEIGHT, .weight = sample->weight >> 32 });
	put(held, (struct held_slot){ path, sample->user_end, join, sample->kernel_end, step,
				      sample->weight });
	*context = (struct held_context){ sample->time, sample->weight >> 32, sample->thread,
					  sample->cpu, sample->event };
}

void held_rewind(struct held *held)
{
	held->context = (struct held_context){};
	if (held->spool >= 0)
		spill(held);
}

bool held_refill(struct held *held)
{
	ssize_t size;

	if (held->spool < 0)
		return !held->error && !held->read_bytes++;
	size = pread(held->spool, held->slots, sizeof(held->slots), held->read_bytes);
	if (size < 0 && !held->error)
		held->error = error_new(errno, "cannot read a temporary file: %m");
	if (held->error)
		return false;
	held->read_bytes += size;
	held->count = size / sizeof(*held->slots);
	return size;
}

bool held_read(struct held *held, const struct held_slot *slot, struct sink_sample *sample)
{
	struct held_context *context = &held->context;

	if (slot->path) {
		context->time += slot->time_step;
		sample->time = context->time;
		sample->weight = (uint64_t)context->weight_high << 32 | slot->weight;
		sample->thread = context->thread;
		sample->cpu = context->cpu;
		sample->event = context->event;
		sample->user_end = slot->user_end;
		sample->kernel_end = slot->kernel_end;
	} else if (slot->user_end == CHANGE_TIME) {
		context->time = (uint64_t)slot->time_step << 32 | slot->weight;
	} else if (slot->user_end == CHANGE_PLACE) {
		context->event = slot->join;
		context->thread = slot->time_step;
		context->cpu = slot->weight;
	} else {
		context->weight_high = slot->weight;
	}
	return slot->path;
}
