// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "stat/counts.h"

static const char *const quality_names[] = {
	[COUNT_EXACT] = "exact",
	[COUNT_INCOMPLETE] = "incomplete",
	[COUNT_ESTIMATE] = "estimate",
	[COUNT_NOT_COUNTED] = "not_counted",
	[COUNT_NOT_SUPPORTED] = "not_supported",
};

static void put_mean(struct json *json, const char *key, const struct count_spread *spread,
		     bool known)
{
	if (known)
		json_uint(json, key, (uint64_t)roundl(spread->mean));
	else
		json_null(json, key);
}

static void put_spread(struct json *json, const char *key, const struct count_spread *spread)
{
	json_object(json, key);
	json_double(json, "mean", (double)spread->mean);
	json_double(json, "stddev", spread->deviation);
	json_uint(json, "min", spread->least);
	json_uint(json, "max", spread->most);
	json_object_end(json);
}

static void put_details(struct json *json, const struct count_result *result, size_t runs)
{
	const struct count_reading *reading = &result->reading;
	const struct event *event = result->event;

	json_double(json, "share",
		    result->quality != COUNT_ESTIMATE ?
			    1 :
			    (double)reading->running_ns / (double)reading->enabled_ns);
	if (result->quality == COUNT_ESTIMATE)
		json_uint(json, "raw_count", reading->value / runs);
	if (event->scaled_unit || event->scale != 1) {
		json_double(json, "scaled", (double)result->spread.mean * event->scale);
		json_string(json, "scaled_unit", event->scaled_unit);
	}
	if (result->rate_kind)
		json_double(json, result->rate_kind->key, result->rate);
	if (runs == 1)
		return;
	put_spread(json, "spread", &result->spread);
	json_array(json, "counts");
	for (size_t run = 0; run < runs; run++)
		json_uint(json, NULL, result->counts[run]);
	json_array_end(json);
}

static void put_events(struct json *json, const struct counts *counts, size_t row,
		       const struct count_times *times)
{
	CLEANUP(count_results_clear) count_results results = counts_results(counts, row);

	count_results_add_rates(&results, (double)times->elapsed.mean);
	json_array(json, "events");
	vector_for_each(result, &results) {
		bool has_count = result->quality <= COUNT_ESTIMATE;

		json_object(json, NULL);
		json_string(json, "name", result->name);
		put_mean(json, "count", &result->spread, has_count);
		json_string(json, "unit", result->event->unit);
		json_string(json, "status", quality_names[result->quality]);
		if (has_count)
			put_details(json, result, counts->spans.count);
		json_object_end(json);
	}
	json_array_end(json);
}

static void put_rows(struct json *json, const struct counts *counts,
		     const struct count_times *times)
{
	bool per_cpu = counts->mode == KSONDE_MODE_COUNT_PER_CPU;
	const struct count_span *span = counts->spans.items;

	json_array(json, per_cpu ? "cpus" : "threads");
	vector_for_each(row, &span->rows) {
		json_object(json, NULL);
		if (per_cpu) {
			json_uint(json, "cpu", row->cpu);
		} else {
			json_uint(json, "pid", row->pid);
			json_uint(json, "tid", row->tid);
			json_string(json, "comm", row->comm);
		}
		put_events(json, counts, row - span->rows.items, times);
		json_object_end(json);
	}
	json_array_end(json);
}

static void put_run(struct json *json, const struct counts *counts, const struct count_times *times)
{
	put_mean(json, "user_ns", &times->user, times->has_cpu_times);
	put_mean(json, "system_ns", &times->system, times->has_cpu_times);
	json_uint(json, "runs", counts->spans.count);
	if (counts->spans.count > 1)
		put_spread(json, "elapsed_spread", &times->elapsed);
	if (counts->has_command)
		json_uint(json, "exit_status", counts->exit_status);
	json_array(json, "notices");
	vector_for_each(notice, &counts->notices)
		json_string(json, NULL, *notice);
	json_array_end(json);
}

void counts_json(struct json *json, const struct counts *counts)
{
	struct count_times times = counts_times(counts);

	json_object(json, NULL);
	json_string(json, "target", counts->target);
	if (counts->interval) {
		json_uint(json, "interval", counts->interval);
		json_uint(json, "start_ns", counts->spans.items[0].start_ns);
	}
	put_mean(json, "elapsed_ns", &times.elapsed, true);
	if (!counts->interval)
		put_run(json, counts, &times);
	put_events(json, counts, COUNT_ALL_ROWS, &times);
	if (counts->mode != KSONDE_MODE_COUNT)
		put_rows(json, counts, &times);
	json_object_end(json);
}
