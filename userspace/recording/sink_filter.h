/* SPDX-License-Identifier: GPL-2.0-only */
/* A sink that passes everything on. Its owner replaces the callbacks that it cares about. */
#ifndef RECORDING_SINK_FILTER_H
#define RECORDING_SINK_FILTER_H

#include "recording/sink.h"

struct sink_filter {
	struct sink sink;
	struct sink *next; /* may change between streams */
};

struct sink_filter sink_filter_to(struct sink *next);

#endif
