// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"
#include "calls/calls.h"
#include "report/parts.h"

#define TIME_COLUMNS 7
#define WIDE_PAGE 100
#define SUM_COLUMNS 9
#define BAR_COLUMNS 40
#define LEVEL_COLUMNS 2
#define MAX_LEVELS 24
/* With more probes than this, those that were never hit are only counted. */
#define FEW_FUNCTIONS 16

struct table {
	const struct page *page;
	const struct calls *calls;
	int time_columns;
	int calls_columns;
	int missed_columns; /* this and the next two are 0 if there are none */
	int unwound_columns;
	int open_columns;
	bool has_times;
	size_t used; /* of the line in hand */
};

static void cell(struct table *table, const char *style, int columns, const char *text)
{
	size_t width = text_width(text);
	AUTO_FREE char *padded = xasprintf("%*s%s ", MAX(columns - (int)width, 0), "", text);

	page_put(table->page, style, padded);
	table->used += text_width(padded);
}

static void time_cell(struct table *table, int columns, bool is_known, uint64_t ns)
{
	cell(table, is_known ? STYLE_PLAIN : STYLE_DIM, columns,
	     is_known ? units_duration(ns).text : "-");
}

static void count_cell(struct table *table, const char *style, int columns, uint64_t count)
{
	if (columns)
		cell(table, count ? style : STYLE_DIM, columns, units_count(count).text);
}

static int columns_for(const char *title, uint64_t most)
{
	return (int)MAX(strlen(title), strlen(units_count(most).text));
}

static uint64_t open_calls(const struct called_function *function)
{
	uint64_t calls = function->sums.calls, ended = function->sums.returns + function->unwound;

	return function->is_timed && calls > ended ? calls - ended : 0;
}

static struct table make_table(const struct page *page, const struct calls *calls)
{
	struct table table = { page, calls };
	uint64_t most = 0, missed = 0, unwound = 0, open = 0;

	vector_for_each(function, &calls->functions) {
		most = MAX(most, function->sums.calls);
		missed = MAX(missed, function->missed);
		unwound = MAX(unwound, function->unwound);
		open = MAX(open, open_calls(function));
		table.has_times |= function->is_timed;
	}
	table.time_columns = TIME_COLUMNS + (!page->width || page->width >= WIDE_PAGE);
	table.calls_columns = columns_for("CALLS", most);
	table.missed_columns = missed ? columns_for("MISSED", missed) : 0;
	table.unwound_columns = unwound ? columns_for("UNWOUND", unwound) : 0;
	table.open_columns = open ? columns_for("OPEN", open) : 0;
	return table;
}

static int counter_columns(const struct event *counter)
{
	return (int)MAX(strlen(counter->name), SUM_COLUMNS);
}

static void counter_titles(struct table *table)
{
	vector_for_each(counter, &table->calls->counters) {
		AUTO_FREE char *safe = text_safe((*counter)->name);

		cell(table, STYLE_BOLD, counter_columns(*counter), safe);
	}
}

static void counter_cells(struct table *table, const struct call_sums *sums, bool is_known)
{
	for (size_t i = 0; i < table->calls->counters.count; i++) {
		const struct event *counter = table->calls->counters.items[i];
		uint64_t count = sums->counts[i].exclusive;

		if (!is_known || counter->kind == EVENT_CLOCK)
			time_cell(table, counter_columns(counter), is_known, count);
		else
			cell(table, STYLE_PLAIN, counter_columns(counter),
			     count < 1000000 ? units_count(count).text : units_rounded(count).text);
	}
}

/* What tells it from a namesake, and what is special about its figures. */
static char *suffix_of(const struct table *table, const struct called_function *function)
{
	const struct probe *probe = function->probe;
	bool has_place = probe && *probe->place &&
			 (function->has_namesake || function->site == SITE_KERNEL);
	AUTO_FREE char *place = has_place ? text_safe(probe->place) : NULL;
	AUTO_FREE char *address =
		probe && function->has_twin ? xasprintf(" at 0x%" PRIx64, probe->address) : NULL;
	const char *gone = function->site == SITE_KERNEL ? " (unloaded)" : " (overwritten)";

	return xasprintf("%s%s%s%s%s%s%s", place ? " [" : "", place ?: "", place ? "]" : "",
			 address ?: "", function->is_throttled ? " (throttled)" : "",
			 function->is_gone    ? gone :
			 function->is_refused ? " (refused)" :
						"",
			 table->has_times && !function->is_timed ? " (counted)" : "");
}

/* A name is what a row is read for, so it gets room even if the line then wraps. */
static void end_with_name(struct table *table, const struct called_function *function)
{
	const struct page *page = table->page;
	AUTO_FREE char *suffix = suffix_of(table, function);
	size_t least = 2 * MIN_NAME_COLUMNS + text_width(suffix);

	fputc(' ', page->file);
	page_name(page, function->site == SITE_KERNEL ? STYLE_KERNEL : STYLE_PLAIN, function->name,
		  suffix,
		  page->width ? MAX(page->width, table->used + 1 + least) - table->used - 1 :
				SIZE_MAX);
	fputc('\n', page->file);
	table->used = 0;
}

static void end_titles(struct table *table, const char *last)
{
	counter_titles(table);
	fputc(' ', table->page->file);
	page_put(table->page, STYLE_BOLD, last);
	fputc('\n', table->page->file);
	table->used = 0;
}

static void print_titles(struct table *table)
{
	static const char *const spreads[] = { "MIN", "MEAN", "P50", "P99", "MAX" };

	cell(table, STYLE_BOLD, table->calls_columns, "CALLS");
	if (table->missed_columns)
		cell(table, STYLE_BOLD, table->missed_columns, "MISSED");
	if (table->unwound_columns)
		cell(table, STYLE_BOLD, table->unwound_columns, "UNWOUND");
	if (table->open_columns)
		cell(table, STYLE_BOLD, table->open_columns, "OPEN");
	if (table->has_times) {
		cell(table, STYLE_BOLD, SUM_COLUMNS + 1, "INCLUSIVE");
		cell(table, STYLE_BOLD, SUM_COLUMNS, "EXCLUSIVE");
		for (size_t i = 0; i < ARRAY_SIZE(spreads); i++)
			cell(table, STYLE_BOLD, table->time_columns, spreads[i]);
	}
	end_titles(table, "FUNCTION");
}

static void print_function(struct table *table, const struct called_function *function)
{
	bool has_times = function->is_timed && function->sums.returns;
	bool has_percentiles = call_has_percentiles(function);

	count_cell(table, STYLE_PLAIN, table->calls_columns, function->sums.calls);
	count_cell(table, STYLE_HOT, table->missed_columns, function->missed);
	count_cell(table, STYLE_WARM, table->unwound_columns, function->unwound);
	count_cell(table, STYLE_WARM, table->open_columns, open_calls(function));
	if (table->has_times) {
		time_cell(table, SUM_COLUMNS + 1, has_times, function->sums.time.inclusive);
		time_cell(table, SUM_COLUMNS, has_times, function->sums.time.exclusive);
		time_cell(table, table->time_columns, has_times, function->min_ns);
		time_cell(table, table->time_columns, has_times, call_mean_ns(function));
		time_cell(table, table->time_columns, has_percentiles,
			  call_percentile_ns(function, 50));
		time_cell(table, table->time_columns, has_percentiles,
			  call_percentile_ns(function, 99));
		time_cell(table, table->time_columns, has_times, function->max_ns);
	}
	counter_cells(table, &function->sums, has_times);
	end_with_name(table, function);
}

static void print_remark(const struct page *page, char *text)
{
	page_wrap(page, 0, STYLE_DIM, text);
	free(text);
}

/* Rows double in length, as the module's finer buckets nest in powers of two. */
static void print_histogram(struct table *table, const struct called_function *function)
{
	uint64_t rows[64] = {}, most = 0;
	FILE *file = table->page->file;
	int first = 63, last = 0;

	vector_for_each(bucket, &function->buckets) {
		int row = 63 - __builtin_clzll(bucket->low_ns | 1);

		rows[row] += bucket->returns;
		most = MAX(most, rows[row]);
		first = MIN(first, row);
		last = MAX(last, row);
	}
	if (!most)
		return;
	fputc('\n', file);
	end_with_name(table, function);
	for (int row = first; row <= last; row++) {
		size_t bar = (size_t)((double)rows[row] / (double)most * BAR_COLUMNS);

		time_cell(table, TIME_COLUMNS + 2, true, row ? 1ULL << row : 0);
		fputs("- ", file);
		time_cell(table, TIME_COLUMNS, true, row < 63 ? 2ULL << row : UINT64_MAX);
		count_cell(table, STYLE_PLAIN, table->calls_columns + 1, rows[row]);
		for (size_t i = 0; i < bar; i++)
			fputs("█", file);
		fputs(rows[row] && !bar ? "▏\n" : "\n", file);
	}
	table->used = 0;
}

static void print_tree(struct table *table)
{
	FILE *file = table->page->file;

	fputc('\n', file);
	cell(table, STYLE_BOLD, table->calls_columns, "CALLS");
	cell(table, STYLE_BOLD, SUM_COLUMNS + 1, "INCLUSIVE");
	cell(table, STYLE_BOLD, SUM_COLUMNS, "EXCLUSIVE");
	end_titles(table, "PATH");
	vector_for_each(path, &table->calls->paths) {
		const struct call_sums *sums = &path->sums;
		int indent = (int)MIN(path->depth, MAX_LEVELS) * LEVEL_COLUMNS;
		bool has_times = path->function->is_timed && sums->returns;

		count_cell(table, STYLE_PLAIN, table->calls_columns, sums->calls);
		time_cell(table, SUM_COLUMNS + 1, has_times, sums->time.inclusive);
		time_cell(table, SUM_COLUMNS, has_times, sums->time.exclusive);
		counter_cells(table, sums, has_times);
		if (path->depth > MAX_LEVELS)
			table->used += fprintf(file, "%*zu:", indent - 1, path->depth);
		else
			table->used += fprintf(file, "%*s", indent, "");
		end_with_name(table, path->function);
	}
}

static void print_cost(const struct page *page, const struct calls *calls, enum probe_site site,
		       bool is_timed, uint64_t count)
{
	static const char *const sites[] = {
		[SITE_KERNEL] = "kernel call",
		[SITE_USER_STEPPED] = "user call",
		[SITE_USER_EMULATED] = "user call whose first instruction is emulated",
	};
	const struct probe_cost *cost = &calls->costs[site][is_timed];
	AUTO_FREE char *inside = NULL;

	if (!cost->is_known || !count)
		return;
	inside = xasprintf("; each call's own figures include %s",
			   units_duration(cost->inside_ns).text);
	for (size_t i = 0; i < calls->counters.count; i++) {
		AUTO_FREE char *name = text_safe(calls->counters.items[i]->name);
		AUTO_FREE char *earlier = inside;

		inside = xasprintf("%s and %s %s", earlier,
				   units_count(cost->inside_counts[i]).text, name);
	}
	print_remark(page,
		     xasprintf("%s a %s costs %s, or %s in all%s", is_timed ? "Timing" : "Counting",
			       sites[site], units_duration(cost->total_ns).text,
			       units_duration(cost->total_ns * count).text,
			       is_timed ? inside : ""));
}

static void print_remarks(const struct table *table)
{
	const struct calls *calls = table->calls;
	const struct page *page = table->page;
	uint64_t counts[PROBE_SITES][2] = {};
	bool throttled = false;

	vector_for_each(function, &calls->functions) {
		counts[function->site][function->is_timed] += function->sums.calls;
		throttled |= function->is_throttled;
	}
	if (table->unwound_columns)
		page_wrap(
			page, 0, STYLE_DIM,
			"UNWOUND calls have no time: an exception, a panic or a longjmp left them");
	if (table->open_columns)
		page_wrap(
			page, 0, STYLE_DIM,
			"OPEN calls have no time: the run or their thread ended with no return seen");
	if (throttled)
		page_wrap(
			page, 0, STYLE_DIM,
			"A throttled function's figures end early; its later calls count as its callers' time");
	if (calls->counters.count)
		page_wrap(page, 0, STYLE_DIM,
			  "Counters are exclusive, and stop while a thread is off the CPU");
	for (enum probe_site site = 0; site < SITE_TRACEPOINT; site++) {
		print_cost(page, calls, site, true, counts[site][true]);
		print_cost(page, calls, site, false, counts[site][false]);
	}
}

static void print_heading(const struct page *page, const struct calls *calls, size_t called)
{
	AUTO_FREE char *target = text_safe(calls->target);
	AUTO_FREE char *heading = xasprintf("%s: %s of %s probed function%s called in %s%s", target,
					    units_count(called).text,
					    units_count(calls->functions.count).text,
					    calls->functions.count == 1 ? "" : "s",
					    units_duration(calls->elapsed_ns).text,
					    calls->is_incomplete ? " (incomplete)" : "");

	page_wrap(page, 0, STYLE_BOLD, heading);
	fputc('\n', page->file);
}

void calls_text(const struct page *page, const struct calls *calls, const struct calls_view *view)
{
	AUTO_FREE const struct called_function **rows = calls_sorted(calls, view->order);
	struct table table = make_table(page, calls);
	size_t count = 0, called = 0, shown;

	for (size_t i = 0; i < calls->functions.count; i++) {
		bool was_called = rows[i]->sums.calls || rows[i]->missed;

		called += was_called;
		if (was_called || calls->functions.count <= FEW_FUNCTIONS)
			rows[count++] = rows[i];
	}
	shown = view->limit ? MIN(count, view->limit) : count;
	print_heading(page, calls, called);
	if (shown)
		print_titles(&table);
	for (size_t i = 0; i < shown; i++)
		print_function(&table, rows[i]);
	if (shown < count)
		print_remark(page, xasprintf("%s more; --limit 0 shows all",
					     units_count(count - shown).text));
	for (size_t i = 0; view->histograms && i < shown; i++)
		print_histogram(&table, rows[i]);
	if (view->tree && calls->paths.count)
		print_tree(&table);
	if (called) {
		fputc('\n', page->file);
		print_remarks(&table);
	}
}
