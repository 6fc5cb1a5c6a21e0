// SPDX-License-Identifier: GPL-2.0-only
/* The view of one function's instructions, between the source lines that they come from. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "report/code.h"
#include "report/table.h"

#define CONTEXT_ROWS 8

static int compare_rows(const void *left, const void *right)
{
	const struct code_row *a = *(struct code_row *const *)left;
	const struct code_row *b = *(struct code_row *const *)right;

	return compare_costs(a->cost.self, a->cost.total, b->cost.self, b->cost.total, true) ?:
		       (a > b) - (a < b);
}

/* Under a limit, the heaviest rows and those around them. Returns a flag for each row. */
static bool *choose_rows(const struct code *code, const struct selection *selection,
			 const struct view_options *options)
{
	AUTO_FREE struct code_row **order = xcalloc(code->rows.count, sizeof(struct code_row *));
	bool *shown = xcalloc(code->rows.count, sizeof(*shown));
	bool is_cut = options->limit || options->min_percent;
	size_t count = code->rows.count;

	for (size_t i = 0; i < count; i++) {
		order[i] = &code->rows.items[i];
		shown[i] = !is_cut;
	}
	qsort(order, count, sizeof(struct code_row *), compare_rows);
	for (size_t i = 0; i < count && order[i]->cost.total.samples &&
			   is_within_limits(selection, options, i, order[i]->cost.total.weight);
	     i++) {
		size_t at = order[i] - code->rows.items, around = code->lack ? 0 : CONTEXT_ROWS;

		for (size_t near = MAX(at, around) - around; near <= at + around && near < count;
		     near++)
			shown[near] = true;
	}
	return shown;
}

static void add_source(struct table *table, struct source_files *sources,
		       const struct code_row *row)
{
	AUTO_FREE char *text = source_text(source_files_find(sources, row->source), row->line);
	AUTO_FREE char *line = xasprintf("%s:%u%s%s", basename(row->source), row->line,
					 text ? "  " : "", text ? text + strspn(text, " ") : "");

	for (size_t i = 1; i < table->columns.count; i++)
		table_name(table, STYLE_PLAIN, "", "");
	table_name(table, STYLE_DIM, line, "");
}

static void add_row(struct table *table, const struct selection *selection,
		    const struct code_row *row)
{
	AUTO_FREE char *text = row->target ? xasprintf("  %s <%s>", row->text, row->target) :
			       row->text   ? xasprintf("  %s", row->text) :
					     xstrdup("");

	table_marginal_costs(table, selection, row->cost.self.weight, row->cost.total.weight);
	table_cell(table, STYLE_DIM, "%" PRIx64, row->address);
	table_cell(table, STYLE_DIM, "+0x%" PRIx64, row->offset);
	table_name(table, STYLE_PLAIN, text, "");
}

static void print_text(const struct page *page, const struct selection *selection,
		       const struct view_options *options)
{
	const struct profile *profile = selection->profile;
	struct code code CLEANUP(code_release) =
		code_find(selection, options->function, options->names);
	AUTO_FREE bool *shown = choose_rows(&code, selection, options);
	struct table table CLEANUP(table_release) = {};
	const struct code_row *last = NULL;
	size_t count = 0;

	table_cost_column(&table, "SELF", COLUMN_USEFUL);
	table_cost_column(&table, "TOTAL", COLUMN_NEEDED);
	table_column(&table, "ADDRESS", COLUMN_NUMBER, COLUMN_SPARE);
	table_column(&table, "OFFSET", COLUMN_NUMBER, COLUMN_NEEDED);
	table_column(&table, "CODE", COLUMN_TEXT, COLUMN_NEEDED);
	vector_for_each(row, &code.rows) {
		bool jumps = last && ((row != last + 1 && row->text) || row->offset < last->offset);

		if (!shown[row - code.rows.items])
			continue;
		if (jumps)
			table_gap(&table);
		if (row->line &&
		    (!last || jumps || row->line != last->line || row->source != last->source))
			add_source(&table, options->sources, row);
		add_row(&table, selection, row);
		last = row;
		count++;
	}
	page_function(page, profile, code.function);
	fputc('\n', page->file);
	table_print(&table, page);

	if (count < code.rows.count)
		page_note(page, "%s of %s instructions; --limit 0 shows all",
			  units_count(count).text, units_count(code.rows.count).text);
	if (code.function != options->function)
		page_note(page, "%s was always inlined, and most of it is in this function",
			  profile->functions.items[options->function].name);
	if (code.lack)
		page_note(page, "Only the sampled addresses are shown: %s", code.lack->message);
}

static void put_row(struct json *json, const struct code_row *row)
{
	char address[sizeof("0x") + 16];

	snprintf(address, sizeof(address), "0x%" PRIx64, row->address);
	json_object(json, NULL);
	json_string(json, "address", address);
	json_uint(json, "offset", row->offset);
	json_string(json, "text", row->text);
	json_string(json, "target", row->target);
	json_line(json, row->source, row->line);
	json_costs(json, row->cost.self, row->cost.total);
	json_object_end(json);
}

static void print_json(struct json *json, const struct selection *selection,
		       const struct view_options *options)
{
	struct code code CLEANUP(code_release) = {};
	AUTO_FREE bool *shown = NULL;

	if (options->function == NO_FUNCTION) {
		json_null(json, "function");
	} else {
		code = code_find(selection, options->function, options->names);
		shown = choose_rows(&code, selection, options);
		json_object(json, "function");
		json_function(json, selection->profile->functions.items[code.function].name,
			      profile_file_of(selection->profile, code.function));
		json_object_end(json);
	}
	json_string(json, "not_disassembled", code.lack ? code.lack->message : NULL);
	json_array(json, "instructions");
	for (size_t i = 0; shown && i < code.rows.count; i++)
		if (shown[i])
			put_row(json, &code.rows.items[i]);
	json_array_end(json);
}

const struct view asm_view = {
	.terminal_limit = 20,
	.needs_samples = true,
	.needs_function = true,
	.text = print_text,
	.json = print_json,
};
