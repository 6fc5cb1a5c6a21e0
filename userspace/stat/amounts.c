// SPDX-License-Identifier: GPL-2.0-only
/* Counts as text. */
#include <math.h>
#include <stdio.h>

#include "stat/counts.h"

uint64_t count_rounded(long double mean)
{
	return (uint64_t)roundl(mean);
}

struct units_text count_milliseconds(long double ns)
{
	uint64_t us = count_rounded(ns / NS_PER_US);
	struct units_text result;

	snprintf(result.text, sizeof(result.text), "%.20s.%03u ms", units_count(us / 1000).text,
		 (unsigned int)(us % 1000));
	return result;
}

struct units_text count_text(const struct count_result *result)
{
	const char *mark = result->quality == COUNT_ESTIMATE ? "~" : "";
	const struct event *event = result->event;
	struct units_text shown;

	if (result->quality == COUNT_NOT_SUPPORTED)
		return (struct units_text){ "not supported" };
	if (result->quality == COUNT_NOT_COUNTED)
		return (struct units_text){ "not counted" };
	if (event->kind == EVENT_CLOCK)
		return count_milliseconds(result->spread.mean);
	if (event->scaled_unit || event->scale != 1)
		snprintf(shown.text, sizeof(shown.text), "%s%.3Lf%s%s", mark,
			 result->spread.mean * event->scale, event->scaled_unit ? " " : "",
			 event->scaled_unit ?: "");
	else
		snprintf(shown.text, sizeof(shown.text), "%s%.30s", mark,
			 units_count(count_rounded(result->spread.mean)).text);
	return shown;
}
