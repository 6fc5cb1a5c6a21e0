// SPDX-License-Identifier: GPL-2.0-only
/* Counts side by side, for intervals, CPUs and threads. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "report/parts.h"
#include "stat/counts.h"

#define TIME_COLUMNS 9
#define ID_COLUMNS 7
#define COMM_COLUMNS 15
/* Later intervals must fit under the first one's titles. */
#define INTERVAL_COLUMNS 14
#define MOST_THREADS_ON_TERMINAL 30

struct table {
	const struct page *page;
	const struct counts *counts;
	count_results totals;
	int *columns; /* for each figure; 0 to leave it out */
};

static int columns_for(const struct counts *counts, const struct count_result *total)
{
	size_t columns = MAX(strlen(total->name), strlen(count_text(total).text));

	if (total->quality == COUNT_NOT_SUPPORTED)
		return 0;
	if (counts->interval)
		return (int)MAX(strlen(total->name), INTERVAL_COLUMNS);
	return (int)(total->quality < COUNT_ESTIMATE ? columns :
						       MAX(columns, strlen("not counted")));
}

static void print_title(const struct table *table, int columns, const char *title)
{
	AUTO_FREE char *safe = text_safe(title);
	AUTO_FREE char *padded = xasprintf("  %*s", columns, safe);

	page_put(table->page, STYLE_BOLD, padded);
}

static void print_titles(const struct table *table)
{
	if (table->counts->interval)
		print_title(table, TIME_COLUMNS, "seconds");
	if (table->counts->mode == KSONDE_MODE_COUNT_PER_CPU)
		print_title(table, ID_COLUMNS, "CPU");
	if (table->counts->mode == KSONDE_MODE_COUNT_PER_THREAD) {
		print_title(table, ID_COLUMNS, "pid");
		print_title(table, ID_COLUMNS, "tid");
		print_title(table, -COMM_COLUMNS, "name");
	}
	for (size_t i = 0; i < table->totals.count; i++)
		if (table->columns[i])
			print_title(table, table->columns[i], table->totals.items[i].name);
	fputc('\n', table->page->file);
}

static void print_row(const struct table *table, size_t index)
{
	CLEANUP(count_results_clear) count_results results = counts_results(table->counts, index);
	const struct count_span *span = table->counts->spans.items;
	const struct count_row *row = &span->rows.items[index];
	FILE *file = table->page->file;

	if (table->counts->interval)
		fprintf(file, "  %*.3f", TIME_COLUMNS,
			(double)(span->start_ns + span->elapsed_ns) / NS_PER_SECOND);
	if (table->counts->mode == KSONDE_MODE_COUNT_PER_CPU)
		fprintf(file, "  %*u", ID_COLUMNS, row->cpu);
	if (table->counts->mode == KSONDE_MODE_COUNT_PER_THREAD) {
		size_t used;

		fprintf(file, "  %*u  %*u  ", ID_COLUMNS, row->pid, ID_COLUMNS, row->tid);
		used = page_name(table->page, STYLE_PLAIN, row->comm, "", COMM_COLUMNS);
		fprintf(file, "%*s", (int)(COMM_COLUMNS - used), "");
	}
	for (size_t i = 0; i < results.count; i++)
		if (table->columns[i])
			fprintf(file, "  %*s", table->columns[i],
				count_text(&results.items[i]).text);
	fputc('\n', file);
}

void counts_table(const struct page *page, const struct counts *counts)
{
	struct table table = { page, counts, counts_results(counts, COUNT_ALL_ROWS) };
	size_t rows = counts->spans.items[0].rows.count, shown = rows;

	table.columns = xcalloc(table.totals.count, sizeof(*table.columns));
	for (size_t i = 0; i < table.totals.count; i++)
		table.columns[i] = columns_for(counts, &table.totals.items[i]);
	if (page->width && counts->mode == KSONDE_MODE_COUNT_PER_THREAD)
		shown = MIN(rows, MOST_THREADS_ON_TERMINAL);

	if (counts->interval <= 1)
		print_titles(&table);
	for (size_t row = 0; row < shown; row++)
		print_row(&table, row);
	if (shown < rows) {
		AUTO_FREE char *rest = xasprintf("  and %s more; a pipe or -o gets them all",
						 units_count(rows - shown).text);

		page_wrap(page, 0, STYLE_DIM, rest);
	}
	count_results_clear(&table.totals);
	free(table.columns);
}
