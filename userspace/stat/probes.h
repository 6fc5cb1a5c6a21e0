/* SPDX-License-Identifier: GPL-2.0-only */
/* The probes among stat's events. A counting session takes none, so they get one of their own. */
#ifndef STAT_PROBES_H
#define STAT_PROBES_H

#include "events/events.h"

/* Zeroed, or after finding no probes, it does nothing. */
struct count_probes {
	struct control *control;
	const struct events *events;
	struct ksonde_session_status session;
	uint64_t start_ns;
	uint64_t missed; /* as of the end */
	bool ended_early;
};

/* After events_add() for the session that @like created. */
struct error *count_probes_create(struct count_probes *probes, struct control *control,
				  const struct session_request *like,
				  struct events *events) MUST_CHECK;
struct error *count_probes_start(struct count_probes *probes) MUST_CHECK;
/* Appends a count for each probe, with its source numbered as in the events. */
struct error *count_probes_read(const struct count_probes *probes, count_list *counts) MUST_CHECK;
struct error *count_probes_end(struct count_probes *probes) MUST_CHECK;

#endif
