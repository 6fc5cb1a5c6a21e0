// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "calls/calls.h"

static void write_optional(struct json *json, const char *key, bool is_known, uint64_t value)
{
	if (is_known)
		json_uint(json, key, value);
	else
		json_null(json, key);
}

static void write_identity(struct json *json, const struct called_function *function)
{
	static const char *const kinds[PROBE_SITES] = { "kernel", "user", "user", "tracepoint" };
	const struct probe *probe = function->probe;
	AUTO_FREE char *address =
		probe && probe->address ? xasprintf("0x%" PRIx64, probe->address) : NULL;

	json_string(json, "name", function->name);
	json_string(json, "kind", kinds[function->site]);
	json_string(json, "file", probe && *probe->place ? probe->place : NULL);
	json_string(json, "address", address);
}

static void write_sums(struct json *json, const struct calls *calls, const struct call_sums *sums,
		       bool is_timed)
{
	json_uint(json, "calls", sums->calls);
	write_optional(json, "returns", is_timed, sums->returns);
	write_optional(json, "inclusive_ns", is_timed, sums->time.inclusive);
	write_optional(json, "exclusive_ns", is_timed, sums->time.exclusive);
	json_array(json, "counters");
	for (size_t i = 0; is_timed && i < calls->counters.count; i++) {
		json_object(json, NULL);
		json_string(json, "name", calls->counters.items[i]->name);
		json_uint(json, "inclusive", sums->counts[i].inclusive);
		json_uint(json, "exclusive", sums->counts[i].exclusive);
		json_object_end(json);
	}
	json_array_end(json);
}

static void write_cost(struct json *json, const struct calls *calls,
		       const struct called_function *function)
{
	const struct probe_cost *cost = calls_cost_of(calls, function);

	if (!cost->is_known) {
		json_null(json, "probe_cost");
		return;
	}
	json_object(json, "probe_cost");
	json_uint(json, "total_ns", cost->total_ns);
	write_optional(json, "inside_ns", function->is_timed, cost->inside_ns);
	json_array(json, "counters");
	for (size_t i = 0; function->is_timed && i < calls->counters.count; i++) {
		json_object(json, NULL);
		json_string(json, "name", calls->counters.items[i]->name);
		json_uint(json, "inside", cost->inside_counts[i]);
		json_object_end(json);
	}
	json_array_end(json);
	json_object_end(json);
}

static void write_histogram(struct json *json, const struct called_function *function)
{
	json_array(json, "histogram");
	vector_for_each(bucket, &function->buckets) {
		json_object(json, NULL);
		json_uint(json, "low_ns", bucket->low_ns);
		json_uint(json, "high_ns", bucket->high_ns);
		json_uint(json, "returns", bucket->returns);
		json_object_end(json);
	}
	json_array_end(json);
}

static void write_function(struct json *json, const struct calls *calls,
			   const struct called_function *function, const struct calls_view *view)
{
	bool has_times = function->is_timed && function->sums.returns;
	bool has_percentiles = call_has_percentiles(function);

	json_object(json, NULL);
	write_identity(json, function);
	write_sums(json, calls, &function->sums, function->is_timed);
	json_uint(json, "missed", function->missed);
	write_optional(json, "unwound", function->is_timed, function->unwound);
	write_optional(json, "min_ns", has_times, function->min_ns);
	write_optional(json, "mean_ns", has_times, call_mean_ns(function));
	write_optional(json, "p50_ns", has_percentiles, call_percentile_ns(function, 50));
	write_optional(json, "p99_ns", has_percentiles, call_percentile_ns(function, 99));
	write_optional(json, "max_ns", has_times, function->max_ns);
	json_bool(json, "timed", function->is_timed);
	json_bool(json, "throttled", function->is_throttled);
	json_bool(json, "refused", function->is_refused);
	json_bool(json, "unloaded", function->is_gone);
	write_cost(json, calls, function);
	if (view->histograms)
		write_histogram(json, function);
	json_object_end(json);
}

/* A flat list, since readers of JSON refuse deep nesting. */
static void write_tree(struct json *json, const struct calls *calls)
{
	json_array(json, "tree");
	vector_for_each(path, &calls->paths) {
		json_object(json, NULL);
		write_identity(json, path->function);
		json_uint(json, "depth", path->depth);
		write_optional(json, "parent", path->depth, path->parent);
		write_sums(json, calls, &path->sums, path->function->is_timed);
		json_object_end(json);
	}
	json_array_end(json);
}

void calls_json(struct json *json, const struct calls *calls, const struct calls_view *view)
{
	AUTO_FREE const struct called_function **sorted = calls_sorted(calls, view->order);

	json_object(json, NULL);
	json_string(json, "target", calls->target);
	json_uint(json, "elapsed_ns", calls->elapsed_ns);
	write_optional(json, "exit_status", calls->has_command, calls->exit_status);
	json_bool(json, "complete", !calls->is_incomplete);
	json_uint(json, "probed", calls->functions.count);
	json_uint(json, "skipped", calls->skipped);
	json_array(json, "functions");
	for (size_t i = 0; i < calls->functions.count && (!view->limit || i < view->limit); i++)
		write_function(json, calls, sorted[i], view);
	json_array_end(json);
	if (view->tree)
		write_tree(json, calls);
	json_array(json, "notices");
	vector_for_each(notice, &calls->notices)
		json_string(json, NULL, *notice);
	json_array_end(json);
	json_object_end(json);
}
