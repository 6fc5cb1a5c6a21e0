// SPDX-License-Identifier: GPL-2.0-only
#include "recording/sink.h"

#include <string.h>

static size_t offset_of_count(unsigned int index)
{
	static const size_t beside_tally[] = {
		offsetof(struct sink_totals, missed),
		offsetof(struct sink_totals, missed_returns),
		offsetof(struct sink_totals, throttled),
	};

	if (index >= SINK_HIT_COUNTS)
		return beside_tally[index - SINK_HIT_COUNTS];
	return index ? offsetof(struct sink_totals, tally.lost) + (index - 1) * sizeof(uint64_t) :
		       offsetof(struct sink_totals, tally.filtered);
}

uint64_t sink_count(const struct sink_totals *totals, unsigned int index)
{
	uint64_t count;

	memcpy(&count, (const char *)totals + offset_of_count(index), sizeof(count));
	return count;
}

void sink_set_count(struct sink_totals *totals, unsigned int index, uint64_t count)
{
	memcpy((char *)totals + offset_of_count(index), &count, sizeof(count));
}
