// SPDX-License-Identifier: GPL-2.0-only
#include "stat/counts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

void count_span_clear(struct count_span *span)
{
	vector_for_each(row, &span->rows)
		free(row->readings);
	free(span->rows.items);
	*span = (struct count_span){};
}

void counts_clear(struct counts *counts)
{
	vector_for_each(span, &counts->spans)
		count_span_clear(span);
	free(counts->spans.items);
	string_list_clear(&counts->notices);
}

static struct count_spread spread_of(const uint64_t *values, size_t count)
{
	struct count_spread spread = { .least = UINT64_MAX };
	long double squares = 0;

	for (size_t i = 0; i < count; i++) {
		spread.mean += values[i];
		spread.least = MIN(spread.least, values[i]);
		spread.most = MAX(spread.most, values[i]);
	}
	spread.mean /= count;
	for (size_t i = 0; i < count; i++)
		squares += (values[i] - spread.mean) * (values[i] - spread.mean);
	spread.deviation = count > 1 ? sqrt((double)(squares / (count - 1))) : 0;
	return spread;
}

static void add_reading(struct count_reading *sum, struct count_reading reading)
{
	sum->value += reading.value;
	sum->enabled_ns += reading.enabled_ns;
	sum->running_ns += reading.running_ns;
}

static uint64_t estimate(struct count_reading reading)
{
	unsigned __int128 scaled = (unsigned __int128)reading.value * reading.enabled_ns;

	if (!reading.running_ns || reading.running_ns >= reading.enabled_ns)
		return reading.value;
	return MIN(scaled / reading.running_ns, UINT64_MAX);
}

static enum count_quality quality_of(struct count_reading reading)
{
	/* A target that never ran has no enabled time either, and its 0 is true. */
	if (reading.running_ns >= reading.enabled_ns)
		return COUNT_EXACT;
	return reading.running_ns ? COUNT_ESTIMATE : COUNT_NOT_COUNTED;
}

static uint64_t add_span(struct count_result *result, const struct count_span *span, size_t event,
			 size_t only_row)
{
	size_t first = only_row == COUNT_ALL_ROWS ? 0 : only_row;
	size_t end = only_row == COUNT_ALL_ROWS ? span->rows.count : only_row + 1;
	struct count_reading sum = {};
	enum count_quality quality;
	uint64_t count = 0;

	for (size_t row = first; row < MIN(end, span->rows.count); row++) {
		add_reading(&sum, span->rows.items[row].readings[event]);
		count += estimate(span->rows.items[row].readings[event]);
	}
	quality = span->never_counted ? COUNT_NOT_COUNTED : quality_of(sum);
	if (span->is_incomplete)
		quality = MAX(quality, COUNT_INCOMPLETE);
	result->quality = MAX(result->quality, quality);
	add_reading(&result->reading, sum);
	return count;
}

static struct count_result figure_of(const struct counts *counts, size_t index, bool is_sum,
				     size_t row)
{
	const struct event *event = &counts->events->list.items[index];
	struct count_result result = {
		.event = event,
		.is_sum = is_sum,
		.name = xstrndup(event->name, strlen(event->name) - (is_sum ? strlen(":u") : 0)),
		.counts = xcalloc(counts->spans.count, sizeof(*result.counts)),
	};

	for (size_t part = 0; part <= is_sum; part++) {
		if (event[part].missing)
			result.quality = COUNT_NOT_SUPPORTED;
		for (size_t i = 0; i < counts->spans.count; i++)
			result.counts[i] +=
				add_span(&result, &counts->spans.items[i], index + part, row);
	}
	result.spread = spread_of(result.counts, counts->spans.count);
	return result;
}

count_results counts_results(const struct counts *counts, size_t row)
{
	count_results results = {};

	for (size_t i = 0; i < counts->events->list.count; i++) {
		if (counts->events->list.items[i].part == EVENT_USER_PART)
			*vector_add(&results) = figure_of(counts, i, true, row);
		*vector_add(&results) = figure_of(counts, i, false, row);
	}
	return results;
}

void count_results_clear(count_results *results)
{
	vector_for_each(result, results) {
		free(result->name);
		free(result->counts);
	}
	free(results->items);
}

struct count_times counts_times(const struct counts *counts)
{
	size_t count = counts->spans.count;
	AUTO_FREE uint64_t *elapsed = xcalloc(3 * count, sizeof(*elapsed));
	uint64_t *user = elapsed + count, *system = user + count;
	bool has_cpu_times = true;

	for (size_t i = 0; i < count; i++) {
		elapsed[i] = counts->spans.items[i].elapsed_ns;
		user[i] = counts->spans.items[i].user_ns;
		system[i] = counts->spans.items[i].system_ns;
		has_cpu_times &= counts->spans.items[i].has_cpu_times;
	}
	return (struct count_times){ spread_of(elapsed, count), spread_of(user, count),
				     spread_of(system, count), has_cpu_times };
}
