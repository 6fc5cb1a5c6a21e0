/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells what lies among a stream's records without being one. */
#ifndef PERFDATA_JUNK_H
#define PERFDATA_JUNK_H

#include "perfdata/format.h"

/* Whether these could be a message for a terminal. No record's header could: it has zeros. */
static inline bool junk_is_text(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] < '\a')
			return false;
	return true;
}

/* Whether a header is of a common kind and so exact that junk would hardly have it by chance. */
static inline bool junk_ends_at(const struct perfdata_record *record)
{
	unsigned int mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return mode && record->size > PERFDATA_RECORD_HEADER_SIZE && !(record->size % 8) &&
		       !(record->misc & ~(mode | PERF_RECORD_MISC_EXACT_IP));
	case PERFDATA_FINISHED_ROUND:
		return !record->misc && record->size == PERFDATA_RECORD_HEADER_SIZE;
	case PERFDATA_COMPRESSED:
	case PERFDATA_COMPRESSED2:
		return !record->misc && record->size > PERFDATA_RECORD_HEADER_SIZE;
	default:
		return false;
	}
}

#endif
