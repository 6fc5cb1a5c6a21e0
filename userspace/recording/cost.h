/* SPDX-License-Identifier: GPL-2.0-only */
/* What a recording cost its machine: the one figure that record and info both give. */
#ifndef RECORDING_COST_H
#define RECORDING_COST_H

#include "recording/sink.h"

/* The CPU time of the collector and the handlers while they measured. @end must have phases. */
uint64_t cost_while_measuring(const struct sink_end *end, uint32_t cpus);
/* That, its share of a CPU, and the time before and after, in words. Free it. */
char *cost_describe(const struct sink_end *end, uint32_t cpus);

#endif
