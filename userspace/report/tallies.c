// SPDX-License-Identifier: GPL-2.0-only
/* The views that sum samples by the values of fields: those of --by, I/O and messages. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "profile/messages.h"
#include "recording/analyses.h"
#include "report/table.h"

#define MOST_MATRIX_RANKS 16
#define MATRIX_COLUMNS 8

enum extra {
	WITH_BYTES = 1 << 0,
	WITH_ERRORS = 1 << 1,
	WITH_LONGEST = 1 << 2,
};

static struct tally by_values(const struct selection *selection)
{
	const pattern_list *names = &selection->profile->field_options.by;
	struct tally tally = { selection, names->items, names->count };

	tally_add_picks(&tally);
	tally_sort(&tally);
	return tally;
}

/* A copy's time is its destination's, and its bytes count for its source too. */
static struct tally by_file(const struct selection *selection)
{
	static const char *const names[] = { "operation", "path" };
	const struct profile *profile = selection->profile;
	struct tally tally = { selection, names, ARRAY_SIZE(names) };

	tally_add_picks(&tally);
	vector_for_each(pick, &selection->picks) {
		const struct profile_sample *sample = &profile->samples.items[*pick];
		const struct sink_field *keys[] = { field_named(profile, sample, "operation"),
						    field_named(profile, sample, "from") };
		const struct sink_field *bytes = field_named(profile, sample, "bytes");
		struct tally_row *row = keys[1] && bytes ? tally_row_for(&tally, keys) : NULL;

		if (row) {
			row->samples++;
			row->bytes += bytes->number;
		}
	}
	tally_sort(&tally);
	return tally;
}

static struct tally by_function(const struct selection *selection)
{
	static const char *const names[] = { "function" };
	struct tally tally = { selection, names, ARRAY_SIZE(names) };

	tally_add_picks(&tally);
	tally_sort(&tally);
	return tally;
}

static const char *error_name(const struct tally_row *row)
{
	return row->errors && row->last_error < 4096 ? strerrorname_np((int)row->last_error) : NULL;
}

static void add_row(struct table *table, const struct tally *tally, const struct tally_row *row,
		    unsigned int extras)
{
	table_cost(table, tally->selection, row->weight, true);
	table_cell(table, STYLE_PLAIN, "%s", units_count(row->samples).text);
	if (extras & WITH_LONGEST)
		table_cell(table, STYLE_PLAIN, "%s", units_duration(row->longest).text);
	if (extras & WITH_BYTES)
		table_cell(table, STYLE_PLAIN, "%s",
			   row->bytes ? units_count(row->bytes).text : "-");
	if (extras & WITH_ERRORS)
		table_cell(table, row->errors ? STYLE_WARM : STYLE_DIM, "%s%s%s",
			   row->errors ? units_count(row->errors).text : "-",
			   error_name(row) ? " " : "", error_name(row) ?: "");
	for (size_t i = 0; i < tally->key_count; i++) {
		AUTO_FREE char *text = field_text(row->keys[i]);

		table_name(table, STYLE_PLAIN, text, "");
	}
}

/* Takes @tally. */
static void print_tally(const struct page *page, struct tally tally,
			const struct view_options *options, unsigned int extras)
{
	CLEANUP(table_release) struct table table = {};
	size_t shown =
		COUNT_SHOWN(tally.selection, options, tally.rows.items, tally.rows.count, weight);

	table_cost_column(&table, "TOTAL", COLUMN_NEEDED);
	table_column(&table, extras & WITH_BYTES ? "CALLS" : "SAMPLES", COLUMN_NUMBER,
		     COLUMN_USEFUL);
	if (extras & WITH_LONGEST)
		table_column(&table, "LONGEST", COLUMN_NUMBER, COLUMN_SPARE);
	if (extras & WITH_BYTES)
		table_column(&table, "BYTES", COLUMN_NUMBER, COLUMN_NEEDED);
	if (extras & WITH_ERRORS)
		table_column(&table, "ERRORS", COLUMN_NUMBER, COLUMN_OPTIONAL);
	for (size_t i = 0; i < tally.key_count; i++) {
		AUTO_FREE char *title = text_safe(tally.keys[i]);

		for (char *at = title; *at; at++)
			*at = (char)toupper((unsigned char)*at);
		table_column(&table, title, i + 1 < tally.key_count ? COLUMN_ASIDE : COLUMN_TEXT,
			     COLUMN_NEEDED);
	}
	for (size_t i = 0; i < shown; i++)
		add_row(&table, &tally, &tally.rows.items[i], extras);
	table_print(&table, page);
	page_cut_note(page, options, shown, tally.rows.count, "rows");
	tally_release(&tally);
}

/* Takes @tally. */
static void put_tally(struct json *json, const char *key, struct tally tally,
		      const struct view_options *options, unsigned int extras)
{
	size_t shown =
		COUNT_SHOWN(tally.selection, options, tally.rows.items, tally.rows.count, weight);

	json_array(json, key);
	for (const struct tally_row *row = tally.rows.items; shown--; row++) {
		json_object(json, NULL);
		if (!(extras & WITH_BYTES))
			json_object(json, "fields");
		for (size_t i = 0; i < tally.key_count; i++)
			json_field(json, tally.keys[i], row->keys[i]);
		if (!(extras & WITH_BYTES))
			json_object_end(json);
		json_uint(json, "weight", row->weight);
		json_uint(json, "samples", row->samples);
		if (extras & WITH_LONGEST)
			json_uint(json, "longest_ns", row->longest);
		if (extras & WITH_BYTES)
			json_uint(json, "bytes", row->bytes);
		if (extras & WITH_ERRORS) {
			json_uint(json, "errors", row->errors);
			json_string(json, "last_error", error_name(row));
		}
		json_object_end(json);
	}
	json_array_end(json);
	tally_release(&tally);
}

static void print_values(const struct page *page, const struct selection *selection,
			 const struct view_options *options)
{
	print_tally(page, by_values(selection), options,
		    selection->event->has_returns ? WITH_LONGEST : 0);
}

static void put_values(struct json *json, const struct selection *selection,
		       const struct view_options *options)
{
	put_tally(json, "values", by_values(selection), options,
		  selection->event->has_returns ? WITH_LONGEST : 0);
}

static void print_io(const struct page *page, const struct selection *selection,
		     const struct view_options *options)
{
	print_tally(page, by_file(selection), options, WITH_BYTES | WITH_ERRORS | WITH_LONGEST);
}

static void put_io(struct json *json, const struct selection *selection,
		   const struct view_options *options)
{
	put_tally(json, "io", by_file(selection), options, WITH_BYTES | WITH_ERRORS | WITH_LONGEST);
}

static void print_matrix(const struct page *page, const struct tally *pairs, uint64_t ranks)
{
	uint64_t bytes[MOST_MATRIX_RANKS][MOST_MATRIX_RANKS] = {};
	CLEANUP(table_release) struct table table = {};

	vector_for_each(pair, &pairs->rows)
		bytes[pair->keys[0]->number][pair->keys[1]->number] = pair->bytes;
	table_column(&table, "FROM", COLUMN_NUMBER, COLUMN_NEEDED);
	for (uint64_t to = 0; to < ranks; to++) {
		AUTO_FREE char *title = xasprintf("TO %ju", (uintmax_t)to);

		table_column(&table, title, COLUMN_NUMBER, COLUMN_NEEDED);
	}
	for (uint64_t from = 0; from < ranks; from++) {
		table_cell(&table, STYLE_BOLD, "%ju", (uintmax_t)from);
		for (uint64_t to = 0; to < ranks; to++)
			table_cell(&table, bytes[from][to] ? STYLE_PLAIN : STYLE_DIM, "%s",
				   bytes[from][to] ? units_rounded(bytes[from][to]).text : "-");
	}
	table_print(&table, page);
}

static void print_pairs(const struct page *page, const struct tally *pairs,
			const struct view_options *options)
{
	size_t shown = MIN(pairs->rows.count, options->limit ?: SIZE_MAX);
	CLEANUP(table_release) struct table table = {};

	table_column(&table, "BYTES", COLUMN_NUMBER, COLUMN_NEEDED);
	table_column(&table, "MESSAGES", COLUMN_NUMBER, COLUMN_NEEDED);
	table_column(&table, "FROM", COLUMN_NUMBER, COLUMN_NEEDED);
	table_column(&table, "TO", COLUMN_NUMBER, COLUMN_NEEDED);
	for (const struct tally_row *pair = pairs->rows.items; pair < pairs->rows.items + shown;
	     pair++) {
		table_cell(&table, STYLE_PLAIN, "%s", units_count(pair->bytes).text);
		table_cell(&table, STYLE_PLAIN, "%s", units_count(pair->samples).text);
		table_cell(&table, STYLE_PLAIN, "%ju", (uintmax_t)pair->keys[0]->number);
		table_cell(&table, STYLE_PLAIN, "%ju", (uintmax_t)pair->keys[1]->number);
	}
	table_print(&table, page);
	page_cut_note(page, options, shown, pairs->rows.count, "pairs");
}

static void print_messages(const struct page *page, const struct selection *selection,
			   const struct view_options *options)
{
	CLEANUP(tally_release) struct tally pairs = messages_between_ranks(selection);
	uint64_t highest = 0;

	print_tally(page, by_function(selection), options, WITH_BYTES | WITH_LONGEST);
	vector_for_each(pair, &pairs.rows)
		highest = MAX(highest, MAX(pair->keys[0]->number, pair->keys[1]->number));
	if (!pairs.rows.count) {
		page_note(page, "No message from one rank to another is known");
		return;
	}
	page_note(page, "Bytes sent from one rank to another, without the collective calls:");
	if (highest < MOST_MATRIX_RANKS &&
	    (!page->width || MATRIX_COLUMNS * (highest + 2) <= page->width))
		print_matrix(page, &pairs, highest + 1);
	else
		print_pairs(page, &pairs, options);
}

static void put_messages(struct json *json, const struct selection *selection,
			 const struct view_options *options)
{
	CLEANUP(tally_release) struct tally pairs = messages_between_ranks(selection);

	put_tally(json, "functions", by_function(selection), options, WITH_BYTES | WITH_LONGEST);
	json_array(json, "pairs");
	vector_for_each(pair, &pairs.rows) {
		json_object(json, NULL);
		json_field(json, "from", pair->keys[0]);
		json_field(json, "to", pair->keys[1]);
		json_uint(json, "bytes", pair->bytes);
		json_uint(json, "messages", pair->samples);
		json_object_end(json);
	}
	json_array_end(json);
}

const struct view values_view = {
	.terminal_limit = 30, .needs_samples = true, .text = print_values, .json = put_values
};

const struct view io_view = { .terminal_limit = 30,
			      .event = IO_EVENT,
			      .recorded_by = "--io",
			      .needs_samples = true,
			      .text = print_io,
			      .json = put_io };

const struct view messages_view = { .terminal_limit = 20,
				    .event = MPI_EVENT,
				    .recorded_by = "--mpi",
				    .needs_samples = true,
				    .text = print_messages,
				    .json = put_messages };
