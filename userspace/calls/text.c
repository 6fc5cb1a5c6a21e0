// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"
#include "calls/calls.h"
#include "report/table.h"

#define TIME_COLUMNS 7
#define WIDE_PAGE 100
#define SUM_COLUMNS 9
#define BAR_COLUMNS 40
#define LEVEL_COLUMNS 2
#define MAX_LEVELS 24
/* With more probes than this, those that were never hit are only counted. */
#define FEW_FUNCTIONS 16

/* What all the tables of one run agree on. */
struct layout {
	const struct page *page;
	const struct calls *calls;
	size_t calls_columns;
	bool has_missed, has_unwound, has_open, has_times;
};

static uint64_t open_calls(const struct called_function *function)
{
	uint64_t calls = function->sums.calls, ended = function->sums.returns + function->unwound;

	return function->is_timed && calls > ended ? calls - ended : 0;
}

static struct layout make_layout(const struct page *page, const struct calls *calls)
{
	struct layout layout = { page, calls, strlen("CALLS") };

	vector_for_each(function, &calls->functions) {
		layout.calls_columns =
			MAX(layout.calls_columns, strlen(units_count(function->sums.calls).text));
		layout.has_missed |= !!function->missed;
		layout.has_unwound |= !!function->unwound;
		layout.has_open |= !!open_calls(function);
		layout.has_times |= function->is_timed;
	}
	return layout;
}

static void number_column(struct table *table, const char *title, size_t width)
{
	table_column(table, title, COLUMN_NUMBER, COLUMN_NEEDED);
	table_widen(table, width);
}

static void last_columns(struct table *table, const struct layout *layout, const char *title)
{
	vector_for_each(counter, &layout->calls->counters)
		number_column(table, (*counter)->name, SUM_COLUMNS);
	table_column(table, title, COLUMN_NAME, COLUMN_NEEDED);
}

static void time_cell(struct table *table, bool is_known, uint64_t ns)
{
	table_name(table, is_known ? STYLE_PLAIN : STYLE_DIM,
		   is_known ? units_duration(ns).text : "-", "");
}

static void count_cell(struct table *table, const char *style, uint64_t count)
{
	table_name(table, count ? style : STYLE_DIM, units_count(count).text, "");
}

static void counter_cells(struct table *table, const struct calls *calls,
			  const struct call_sums *sums, bool is_known)
{
	for (size_t i = 0; i < calls->counters.count; i++) {
		uint64_t count = sums->counts[i].exclusive;

		if (!is_known || calls->counters.items[i]->kind == EVENT_CLOCK)
			time_cell(table, is_known, count);
		else
			table_name(table, STYLE_PLAIN,
				   count < 1000000 ? units_count(count).text :
						     units_rounded(count).text,
				   "");
	}
}

/* What tells it from a namesake, and what is special about its figures. */
static char *suffix_of(const struct layout *layout, const struct called_function *function)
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
			 layout->has_times && !function->is_timed ? " (counted)" : "");
}

/* A name is what a row is read for, so it gets room even if the line then wraps. */
static void name_cell(struct table *table, const struct layout *layout, const char *margin,
		      const struct called_function *function)
{
	AUTO_FREE char *suffix = suffix_of(layout, function);
	AUTO_FREE char *name = xasprintf("%s%s", margin, function->name);

	table->least_name = MAX(table->least_name,
				2 * (strlen(margin) + MIN_NAME_COLUMNS) + text_width(suffix));
	table_name(table, function->site == SITE_KERNEL ? STYLE_KERNEL : STYLE_PLAIN, name, suffix);
}

static void function_columns(struct table *table, const struct layout *layout)
{
	static const char *const spreads[] = { "MIN", "MEAN", "P50", "P99", "MAX" };
	bool is_wide = !layout->page->width || layout->page->width >= WIDE_PAGE;

	number_column(table, "CALLS", layout->calls_columns);
	if (layout->has_missed)
		number_column(table, "MISSED", 0);
	if (layout->has_unwound)
		number_column(table, "UNWOUND", 0);
	if (layout->has_open)
		number_column(table, "OPEN", 0);
	if (layout->has_times) {
		number_column(table, "INCLUSIVE", SUM_COLUMNS + 1);
		number_column(table, "EXCLUSIVE", SUM_COLUMNS);
		for (size_t i = 0; i < ARRAY_SIZE(spreads); i++)
			number_column(table, spreads[i], TIME_COLUMNS + is_wide);
	}
	last_columns(table, layout, "FUNCTION");
}

static void add_function(struct table *table, const struct layout *layout,
			 const struct called_function *function)
{
	bool has_times = function->is_timed && function->sums.returns;
	bool has_percentiles = call_has_percentiles(function);

	count_cell(table, STYLE_PLAIN, function->sums.calls);
	if (layout->has_missed)
		count_cell(table, STYLE_HOT, function->missed);
	if (layout->has_unwound)
		count_cell(table, STYLE_WARM, function->unwound);
	if (layout->has_open)
		count_cell(table, STYLE_WARM, open_calls(function));
	if (layout->has_times) {
		time_cell(table, has_times, function->sums.time.inclusive);
		time_cell(table, has_times, function->sums.time.exclusive);
		time_cell(table, has_times, function->min_ns);
		time_cell(table, has_times, call_mean_ns(function));
		time_cell(table, has_percentiles, call_percentile_ns(function, 50));
		time_cell(table, has_percentiles, call_percentile_ns(function, 99));
		time_cell(table, has_times, function->max_ns);
	}
	counter_cells(table, layout->calls, &function->sums, has_times);
	name_cell(table, layout, "", function);
}

static void print_remark(const struct page *page, char *text)
{
	page_wrap(page, 0, STYLE_DIM, text);
	free(text);
}

/* Rows double in length, as the module's finer buckets nest in powers of two. */
static void print_histogram(const struct layout *layout, const struct called_function *function)
{
	CLEANUP(table_release) struct table heading = { .hides_titles = true, .indent = 1 };
	FILE *file = layout->page->file;
	uint64_t rows[64] = {}, most = 0;
	size_t first = 63, last = 0;

	vector_for_each(bucket, &function->buckets) {
		size_t row = 63 - __builtin_clzll(bucket->low_ns | 1);

		rows[row] += bucket->returns;
		most = MAX(most, rows[row]);
		first = MIN(first, row);
		last = MAX(last, row);
	}
	if (!most)
		return;
	table_column(&heading, "", COLUMN_NAME, COLUMN_NEEDED);
	name_cell(&heading, layout, "", function);
	fputc('\n', file);
	table_print(&heading, layout->page);
	for (size_t row = first; row <= last && row < ARRAY_SIZE(rows); row++) {
		size_t bar = (size_t)((double)rows[row] / (double)most * BAR_COLUMNS);
		struct units_text from = units_duration(row ? 1ULL << row : 0);
		struct units_text to = units_duration(row < 63 ? 2ULL << row : UINT64_MAX);

		/* A width in bytes would be wrong for "µs". */
		fprintf(file, "%*s%s - %*s%s %*s ", TIME_COLUMNS + 2 - (int)text_width(from.text),
			"", from.text, MAX(TIME_COLUMNS - (int)text_width(to.text), 0), "", to.text,
			(int)layout->calls_columns + 1, units_count(rows[row]).text);
		for (size_t i = 0; i < bar; i++)
			fputs("█", file);
		fputs(rows[row] && !bar ? "▏\n" : "\n", file);
	}
}

static void print_tree(const struct layout *layout)
{
	CLEANUP(table_release) struct table table = { .is_tight = true };

	number_column(&table, "CALLS", layout->calls_columns);
	number_column(&table, "INCLUSIVE", SUM_COLUMNS + 1);
	number_column(&table, "EXCLUSIVE", SUM_COLUMNS);
	last_columns(&table, layout, "PATH");
	vector_for_each(path, &layout->calls->paths) {
		const struct call_sums *sums = &path->sums;
		int indent = (int)MIN(path->depth, MAX_LEVELS) * LEVEL_COLUMNS;
		bool has_times = path->function->is_timed && sums->returns;
		AUTO_FREE char *margin = path->depth > MAX_LEVELS ?
						 xasprintf("%*zu: ", indent - 2, path->depth) :
						 xasprintf("%*s", indent, "");

		count_cell(&table, STYLE_PLAIN, sums->calls);
		time_cell(&table, has_times, sums->time.inclusive);
		time_cell(&table, has_times, sums->time.exclusive);
		counter_cells(&table, layout->calls, sums, has_times);
		name_cell(&table, layout, margin, path->function);
	}
	fputc('\n', layout->page->file);
	table_print(&table, layout->page);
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

static void print_remarks(const struct layout *layout)
{
	const struct calls *calls = layout->calls;
	const struct page *page = layout->page;
	uint64_t counts[PROBE_SITES][2] = {};
	bool throttled = false;

	vector_for_each(function, &calls->functions) {
		counts[function->site][function->is_timed] += function->sums.calls;
		throttled |= function->is_throttled;
	}
	if (layout->has_unwound)
		page_wrap(
			page, 0, STYLE_DIM,
			"UNWOUND calls have no time: an exception, a panic or a longjmp left them");
	if (layout->has_open)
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
	CLEANUP(table_release) struct table table = { .is_tight = true };
	const struct layout layout = make_layout(page, calls);
	size_t count = 0, called = 0, shown;

	for (size_t i = 0; i < calls->functions.count; i++) {
		bool was_called = rows[i]->sums.calls || rows[i]->missed;

		called += was_called;
		if (was_called || calls->functions.count <= FEW_FUNCTIONS)
			rows[count++] = rows[i];
	}
	shown = view->limit ? MIN(count, view->limit) : count;
	print_heading(page, calls, called);
	function_columns(&table, &layout);
	for (size_t i = 0; i < shown; i++)
		add_function(&table, &layout, rows[i]);
	if (shown)
		table_print(&table, page);
	if (shown < count)
		print_remark(page, xasprintf("%s more; --limit 0 shows all",
					     units_count(count - shown).text));
	for (size_t i = 0; view->histograms && i < shown; i++)
		print_histogram(&layout, rows[i]);
	if (view->tree && calls->paths.count)
		print_tree(&layout);
	if (called) {
		fputc('\n', page->file);
		print_remarks(&layout);
	}
}
