/* SPDX-License-Identifier: GPL-2.0-only */
/* The first records of a stream. */
#ifndef COLLECT_PREAMBLE_H
#define COLLECT_PREAMBLE_H

#include "collect/collector.h"

/* Gives @sink the run, which starts now or after its delay, and its events. */
void preamble_give(const struct collector_options *options, const struct collector_summary *run,
		   uint64_t start_time, struct sink *sink);

#endif
