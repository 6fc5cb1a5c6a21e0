// SPDX-License-Identifier: GPL-2.0-only
/* The view of source lines: the hottest of all, or one function's as a listing. */
#include "profile/lines.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "report/table.h"

#define CONTEXT_LINES 3

struct listing {
	const struct selection *selection;
	const struct view_options *options;
	struct line_cost *rows;
	size_t count;
	size_t shown;
};

static int compare_places(const void *left, const void *right)
{
	const struct profile_place *a = &((const struct line_cost *)left)->place;
	const struct profile_place *b = &((const struct line_cost *)right)->place;

	return strcmp(a->source, b->source)			 ?:
		       (a->line > b->line) - (a->line < b->line) ?:
		       (a->function > b->function) - (a->function < b->function);
}

static int compare_rows(const void *left, const void *right, void *by_total)
{
	const struct line_cost *a = left, *b = right;

	return compare_costs(a->self, a->total, b->self, b->total, *(bool *)by_total) ?:
		       compare_places(left, right);
}

static struct listing make_listing(const struct selection *selection,
				   const struct view_options *options)
{
	bool of_one = options->function != NO_FUNCTION;
	bool by_total = of_one || options->order == ORDER_TOTAL;
	struct listing listing = { selection, options };
	size_t all;

	listing.rows = line_costs(selection, &all);
	for (size_t i = 0; i < all; i++)
		if (!of_one || listing.rows[i].place.function == options->function)
			listing.rows[listing.count++] = listing.rows[i];
	qsort_r(listing.rows, listing.count, sizeof(*listing.rows), compare_rows, &by_total);
	listing.shown =
		by_total ?
			COUNT_SHOWN(selection, options, listing.rows, listing.count, total.weight) :
			COUNT_SHOWN(selection, options, listing.rows, listing.count, self.weight);
	if (of_one)
		qsort(listing.rows, listing.shown, sizeof(*listing.rows), compare_places);
	return listing;
}

static void listing_release(struct listing *listing)
{
	free(listing->rows);
}

static char *text_of(const struct listing *listing, const char *source, uint32_t line)
{
	return source_text(source_files_find(listing->options->sources, source), line);
}

static void add_hot_line(struct table *table, const struct listing *listing,
			 const struct line_cost *row)
{
	const struct profile *profile = listing->selection->profile;
	const struct profile_file *file = profile_file_of(profile, row->place.function);
	AUTO_FREE char *text = text_of(listing, row->place.source, row->place.line);
	AUTO_FREE char *where = xasprintf("%s:%u", basename(row->place.source), row->place.line);

	table_cost(table, listing->selection, row->self.weight, true);
	table_cost(table, listing->selection, row->total.weight, false);
	table_name(table, row->place.line ? STYLE_PLAIN : STYLE_DIM,
		   row->place.line ? where : file->name, "");
	table_name(table, style_of(file), profile->functions.items[row->place.function].name, "");
	table_name(table, STYLE_PLAIN, text ? text + strspn(text, " ") : "", "");
}

static void print_hot_lines(const struct page *page, const struct listing *listing)
{
	bool by_total = listing->options->order == ORDER_TOTAL;
	struct table table CLEANUP(table_release) = {};

	table_cost_column(&table, "SELF", by_total ? COLUMN_SPARE : COLUMN_NEEDED);
	table_cost_column(&table, "TOTAL", by_total ? COLUMN_NEEDED : COLUMN_SPARE);
	table_column(&table, "LINE", COLUMN_NAME, COLUMN_NEEDED);
	table_column(&table, "FUNCTION", COLUMN_ASIDE, COLUMN_USEFUL);
	table_column(&table, "SOURCE", COLUMN_TEXT, COLUMN_OPTIONAL);
	for (size_t i = 0; i < listing->shown; i++)
		add_hot_line(&table, listing, &listing->rows[i]);
	table_print(&table, page);
}

/* @row is NULL for a line without samples. */
static void add_line(struct table *table, const struct listing *listing, const char *source,
		     uint32_t line, const struct line_cost *row)
{
	AUTO_FREE char *text = text_of(listing, source, line);

	if (!row && !text)
		return;
	table_marginal_costs(table, listing->selection, row ? row->self.weight : 0,
			     row ? row->total.weight : 0);
	table_cell(table, STYLE_DIM, "%u", line);
	table_name(table, STYLE_PLAIN, text ?: "", "");
}

/* The rows of one file, each with some lines around it. */
static void print_file(const struct page *page, const struct listing *listing,
		       const struct line_cost *first, const struct line_cost *end)
{
	const char *source = first->place.source;
	struct table table CLEANUP(table_release) = {};
	uint64_t next = 1;

	table_cost_column(&table, "SELF", COLUMN_USEFUL);
	table_cost_column(&table, "TOTAL", COLUMN_NEEDED);
	table_column(&table, "LINE", COLUMN_NUMBER, COLUMN_NEEDED);
	table_column(&table, first->place.line ? source : "", COLUMN_TEXT, COLUMN_NEEDED);
	for (const struct line_cost *row = first; row < end; row++) {
		uint64_t line = row->place.line;
		uint64_t stop = row + 1 < end ? row[1].place.line : UINT32_MAX;
		uint64_t from = MAX(next + CONTEXT_LINES, line) - CONTEXT_LINES;

		if (!line) {
			table_marginal_costs(&table, listing->selection, row->self.weight,
					     row->total.weight);
			table_cell(&table, STYLE_DIM, "-");
			table_cell(&table, STYLE_DIM, "(code without a line)");
			continue;
		}
		if (row != first && from > next &&
		    source_files_find(listing->options->sources, source)->text)
			table_gap(&table);
		for (next = from; next <= line + CONTEXT_LINES && (next <= line || next < stop);
		     next++)
			add_line(&table, listing, source, next, next == line ? row : NULL);
	}
	table_print(&table, page);
}

static void print_function(const struct page *page, const struct listing *listing)
{
	const struct line_cost *last = listing->rows + listing->shown;

	page_function(page, listing->selection->profile, listing->options->function);
	for (const struct line_cost *first = listing->rows, *end; first < last; first = end) {
		for (end = first; end < last && !strcmp(end->place.source, first->place.source);)
			end++;
		fputc('\n', page->file);
		print_file(page, listing, first, end);
	}
}

static bool has_changed(const struct listing *listing, const char *source)
{
	const struct source_file *file = source_files_find(listing->options->sources, source);

	return file->text &&
	       file->modified > listing->selection->profile->runs.items[0].facts.wall_time;
}

static void print_doubts(const struct page *page, const struct listing *listing)
{
	const char *missing = NULL, *changed = NULL;
	bool has_lines = false, has_native = false;

	for (size_t i = listing->shown; i--;) {
		const struct profile_place *place = &listing->rows[i].place;

		has_lines |= !!place->line;
		has_native |= profile_file_of(listing->selection->profile, place->function)->kind !=
			      OBJECT_LANGUAGE;
		if (place->line &&
		    !source_files_find(listing->options->sources, place->source)->text)
			missing = place->source;
		else if (place->line && has_changed(listing, place->source))
			changed = place->source;
	}
	if (has_native && !has_lines)
		page_note(page,
			  "No lines are known; build with -g, or give the debug files with %s",
			  "--debug-dir");
	if (missing)
		page_note(page, "%s was not found; say where it is with --source-dir", missing);
	if (changed)
		page_note(page, "%s is newer than the recording, so its lines may have moved",
			  changed);
}

static void print_text(const struct page *page, const struct selection *selection,
		       const struct view_options *options)
{
	struct listing listing CLEANUP(listing_release) = make_listing(selection, options);

	if (options->function == NO_FUNCTION)
		print_hot_lines(page, &listing);
	else
		print_function(page, &listing);
	page_cut_note(page, options, listing.shown, listing.count, "lines");
	print_doubts(page, &listing);
}

static void print_json(struct json *json, const struct selection *selection,
		       const struct view_options *options)
{
	struct listing listing CLEANUP(listing_release) = make_listing(selection, options);
	const struct profile *profile = selection->profile;

	json_array(json, "lines");
	for (const struct line_cost *row = listing.rows; row < listing.rows + listing.shown;
	     row++) {
		AUTO_FREE char *text = text_of(&listing, row->place.source, row->place.line);

		json_object(json, NULL);
		json_function(json, profile->functions.items[row->place.function].name,
			      profile_file_of(profile, row->place.function));
		json_line(json, row->place.source, row->place.line);
		json_string(json, "text", text);
		json_bool(json, "source_is_newer", has_changed(&listing, row->place.source));
		json_costs(json, row->self, row->total);
		json_object_end(json);
	}
	json_array_end(json);
}

const struct view lines_view = {
	.terminal_limit = 30,
	.needs_samples = true,
	.text = print_text,
	.json = print_json,
};
