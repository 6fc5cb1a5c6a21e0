// SPDX-License-Identifier: GPL-2.0-only
#include "report/table.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

#define GAP_COLUMNS 2
/* In a file or a pipe, longer names push their own row out and leave the others alone. */
#define MAX_PADDED_COLUMNS 48

/* Columns are also narrowed in these proportions. */
static const size_t least_columns[] = {
	[COLUMN_NAME] = MIN_NAME_COLUMNS,
	[COLUMN_ASIDE] = MIN_NAME_COLUMNS / 2,
	[COLUMN_TEXT] = MIN_NAME_COLUMNS * 3 / 2,
};

void table_release(struct table *table)
{
	vector_for_each(cell, &table->cells) {
		free(cell->text);
		free(cell->suffix);
	}
	free(table->cells.items);
	free(table->columns.items);
}

void table_column(struct table *table, const char *title, enum column_kind kind,
		  enum column_need need)
{
	*vector_add(&table->columns) = (struct table_column){ kind, need };
	table_name(table, STYLE_BOLD, title, "");
}

void table_widen(struct table *table, size_t width)
{
	struct table_column *column = &table->columns.items[table->columns.count - 1];

	column->width = MAX(column->width, width);
}

void table_cost_column(struct table *table, const char *title, enum column_need need)
{
	table_column(table, cost_title(title).text, COLUMN_NUMBER, need);
}

void table_name(struct table *table, const char *style, const char *bytes, const char *suffix)
{
	struct table_column *column =
		&table->columns.items[table->cells.count % table->columns.count];
	char *safe = text_safe(bytes);

	column->width = MAX(column->width, text_width(safe) + text_width(suffix));
	*vector_add(&table->cells) = (struct table_cell){ safe, style, xstrdup(suffix) };
}

void table_cell(struct table *table, const char *style, const char *format, ...)
{
	char text[80];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	table_name(table, style, text, "");
}

void table_cost(struct table *table, const struct selection *selection, uint64_t weight,
		bool stressed)
{
	struct cost_text cost = cost_text(selection, weight, stressed);

	table_name(table, cost.style, cost.text, "");
}

void table_amount(struct table *table, const struct selection *selection, uint64_t weight)
{
	table_name(table, weight ? STYLE_PLAIN : STYLE_DIM,
		   weight ? selection_amount(selection, weight).text : "-", "");
}

void table_marginal_costs(struct table *table, const struct selection *selection, uint64_t self,
			  uint64_t total)
{
	if (self)
		table_cost(table, selection, self, true);
	else
		table_name(table, STYLE_PLAIN, "", "");
	if (total)
		table_cost(table, selection, total, false);
	else
		table_name(table, STYLE_PLAIN, "", "");
}

void table_gap(struct table *table)
{
	for (size_t i = 0; i < table->columns.count; i++)
		table_name(table, STYLE_PLAIN, "", "");
}

static size_t least_width(const struct table_column *column)
{
	if (column->kind == COLUMN_NUMBER)
		return column->width;
	return MIN(column->width, least_columns[column->kind]);
}

static size_t gap_before(const struct table *table, const struct table_column *column)
{
	return GAP_COLUMNS - (table->is_tight && column->kind == COLUMN_NUMBER);
}

static size_t row_width(const struct table *table, bool at_least)
{
	size_t width = 0;

	vector_for_each(column, &table->columns)
		if (column->width)
			width += (width ? gap_before(table, column) : table->indent) +
				 (at_least ? least_width(column) : column->width);
	return width;
}

static bool drop_column(struct table *table)
{
	struct table_column *spare = NULL;

	vector_for_each(column, &table->columns)
		if (column->width && column->need && (!spare || column->need >= spare->need))
			spare = column;
	if (spare)
		spare->width = 0;
	return spare;
}

static bool narrow_column(struct table *table)
{
	struct table_column *widest = NULL;

	vector_for_each(column, &table->columns)
		if (column->kind != COLUMN_NUMBER && column->width > MAX(table->least_name, 1) &&
		    (!widest || column->width * least_columns[widest->kind] >=
					widest->width * least_columns[column->kind]))
			widest = column;
	if (widest)
		widest->width--;
	return widest;
}

static void fit_columns(struct table *table, size_t width)
{
	vector_for_each(column, &table->columns)
		if (column->kind != COLUMN_NUMBER)
			column->width = MIN(column->width, width ? MAX(width, table->least_name) :
								   MAX_PADDED_COLUMNS);
	while (width && row_width(table, true) > width && drop_column(table))
		continue;
	while (width && row_width(table, false) > width && narrow_column(table))
		continue;
}

/* Spaces are owed until text follows, so that no line ends in them. */
static void print_cell(const struct page *page, const struct table_column *column,
		       const struct table_cell *cell, size_t *owed)
{
	size_t suffix_width = text_width(cell->suffix);
	bool has_suffix = !page->width || column->width > suffix_width + 1;
	AUTO_FREE char *shown = text_shorten(
		cell->text, page->width ? column->width - has_suffix * suffix_width : SIZE_MAX);
	size_t used = text_width(shown) + has_suffix * suffix_width;
	size_t padding = MAX(column->width, used) - used;

	*owed += column->kind == COLUMN_NUMBER ? padding : 0;
	if (used) {
		fprintf(page->file, "%*s", (int)*owed, "");
		*owed = 0;
		page_put(page, cell->style, shown);
		if (has_suffix && suffix_width)
			page_put(page, STYLE_DIM, cell->suffix);
	}
	*owed += column->kind == COLUMN_NUMBER ? 0 : padding;
}

void table_print(struct table *table, const struct page *page)
{
	size_t count = table->columns.count;

	fit_columns(table, page->width);
	for (size_t first = table->hides_titles * count; first < table->cells.count;
	     first += count) {
		size_t owed = table->indent, shown = 0;

		for (size_t i = 0; i < count; i++) {
			const struct table_column *column = &table->columns.items[i];

			if (!column->width)
				continue;
			owed += shown++ ? gap_before(table, column) : 0;
			print_cell(page, column, &table->cells.items[first + i], &owed);
		}
		fputc('\n', page->file);
	}
}
