/* SPDX-License-Identifier: GPL-2.0-only */
/* Rows in columns that fit the terminal. In a file or a pipe, nothing is cut. */
#ifndef REPORT_TABLE_H
#define REPORT_TABLE_H

#include "report/parts.h"

enum column_kind {
	COLUMN_NUMBER, /* to the right, and never shortened */
	COLUMN_NAME,
	COLUMN_ASIDE, /* a name that may get shorter still */
	COLUMN_TEXT, /* code, which wants more room than a name */
};

/* Where room is short, columns go from the last of these to the first. */
enum column_need {
	COLUMN_NEEDED,
	COLUMN_USEFUL,
	COLUMN_OPTIONAL,
	COLUMN_SPARE,
};

struct table_column {
	enum column_kind kind;
	enum column_need need;
	size_t width; /* 0 once it is dropped */
};

struct table_cell {
	char *text;
	const char *style;
	char *suffix;
};

/* Set any of the options, add the columns, and then the cells row by row. */
struct table {
	bool is_tight; /* numbers are one space apart */
	bool hides_titles;
	size_t indent;
	size_t least_name; /* no column is narrowed below this, even if its lines then wrap */

	VECTOR(struct table_column) columns;
	VECTOR(struct table_cell) cells; /* the titles first */
};

void table_release(struct table *table);

void table_column(struct table *table, const char *title, enum column_kind kind,
		  enum column_need need);
/* Widens the last column, for a table that must line up with another. */
void table_widen(struct table *table, size_t width);
void table_cost_column(struct table *table, const char *title, enum column_need need);

/* Both are copied. @bytes are untrusted. @suffix is safe, and stays when they are shortened. */
void table_name(struct table *table, const char *style, const char *bytes, const char *suffix);
void table_cell(struct table *table, const char *style, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void table_cost(struct table *table, const struct selection *selection, uint64_t weight,
		bool stressed);
/* Two cells beside a listing, which are blank where there is no cost. */
void table_marginal_costs(struct table *table, const struct selection *selection, uint64_t self,
			  uint64_t total);
/* Without its share. */
void table_amount(struct table *table, const struct selection *selection, uint64_t weight);
/* An empty row. */
void table_gap(struct table *table);

void table_print(struct table *table, const struct page *page);

#endif
