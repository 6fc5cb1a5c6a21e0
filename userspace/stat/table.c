// SPDX-License-Identifier: GPL-2.0-only
/* Counts side by side, for intervals, CPUs and threads. */
#include "report/table.h"

#include <sys/param.h>

#include "stat/counts.h"

#define INDENT 2
#define TIME_COLUMNS 9
#define ID_COLUMNS 7
#define COMM_COLUMNS 15
/* Later intervals must fit under the first one's titles. */
#define INTERVAL_COLUMNS 14
#define MOST_THREADS_ON_TERMINAL 30

static void add_column(struct table *table, const char *title, enum column_kind kind, size_t width)
{
	table_column(table, title, kind, COLUMN_NEEDED);
	table_widen(table, width);
}

static void add_columns(struct table *table, const struct counts *counts,
			const count_results *totals)
{
	if (counts->interval)
		add_column(table, "seconds", COLUMN_NUMBER, TIME_COLUMNS);
	if (counts->mode == KSONDE_MODE_COUNT_PER_CPU)
		add_column(table, "CPU", COLUMN_NUMBER, ID_COLUMNS);
	if (counts->mode == KSONDE_MODE_COUNT_PER_THREAD) {
		add_column(table, "pid", COLUMN_NUMBER, ID_COLUMNS);
		add_column(table, "tid", COLUMN_NUMBER, ID_COLUMNS);
		add_column(table, "name", COLUMN_NAME, COMM_COLUMNS);
	}
	vector_for_each(total, totals)
		if (total->quality != COUNT_NOT_SUPPORTED)
			add_column(table, total->name, COLUMN_NUMBER,
				   counts->interval ? INTERVAL_COLUMNS : 0);
}

static void add_row(struct table *table, const struct counts *counts, const count_results *totals,
		    size_t index)
{
	CLEANUP(count_results_clear) count_results results = counts_results(counts, index);
	const struct count_span *span = counts->spans.items;
	const struct count_row *row = &span->rows.items[index];

	if (counts->interval)
		table_cell(table, STYLE_PLAIN, "%.3f",
			   (double)(span->start_ns + span->elapsed_ns) / NS_PER_SECOND);
	if (counts->mode == KSONDE_MODE_COUNT_PER_CPU)
		table_cell(table, STYLE_PLAIN, "%u", row->cpu);
	if (counts->mode == KSONDE_MODE_COUNT_PER_THREAD) {
		table_cell(table, STYLE_PLAIN, "%u", row->pid);
		table_cell(table, STYLE_PLAIN, "%u", row->tid);
		table_name(table, STYLE_PLAIN, row->comm, "");
	}
	for (size_t i = 0; i < results.count; i++)
		if (totals->items[i].quality != COUNT_NOT_SUPPORTED)
			table_name(table, STYLE_PLAIN, count_text(&results.items[i]).text, "");
}

void counts_table(const struct page *page, const struct counts *counts)
{
	CLEANUP(count_results_clear) count_results totals = counts_results(counts, COUNT_ALL_ROWS);
	CLEANUP(table_release)
	struct table table = {
		.hides_titles = counts->interval > 1,
		.indent = INDENT,
		.least_name = COMM_COLUMNS,
	};
	size_t rows = counts->spans.items[0].rows.count, shown = rows;

	if (page->width && counts->mode == KSONDE_MODE_COUNT_PER_THREAD)
		shown = MIN(rows, MOST_THREADS_ON_TERMINAL);
	add_columns(&table, counts, &totals);
	for (size_t row = 0; row < shown; row++)
		add_row(&table, counts, &totals, row);
	table_print(&table, page);
	if (shown < rows) {
		AUTO_FREE char *rest = xasprintf("  and %s more; a pipe or -o gets them all",
						 units_count(rows - shown).text);

		page_wrap(page, 0, STYLE_DIM, rest);
	}
}
