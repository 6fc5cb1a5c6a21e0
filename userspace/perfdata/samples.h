/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns perf's samples into ours, and keeps each event's accounts. */
#ifndef PERFDATA_SAMPLES_H
#define PERFDATA_SAMPLES_H

#include "perfdata/tasks.h"

/* Zero it, and set the first three. */
struct samples {
	struct perfdata_facts *facts;
	struct tasks *tasks;
	struct perfdata_consumer *consumer;

	uint16_t machine;
	uint32_t losses; /* records of them */
	uint64_t latest_time;
	struct idmap counts; /* a counter's last value, plus one */
	struct ksonde_sample *record;
};

void samples_release(struct samples *samples);

/* Both return false if the record is damaged. */
bool samples_add(struct samples *samples, const struct perfdata_record *record);
/* Takes LOST, LOST_SAMPLES and THROTTLE. */
bool samples_add_loss(struct samples *samples, const struct perfdata_record *record);

#endif
