// SPDX-License-Identifier: GPL-2.0-only
/* The view of one function between its callers and its callees. */
#include "profile/callers.h"

#include "report/table.h"

/* In each of the two lists. */
static size_t count_shown(const struct selection *selection, const struct view_options *options,
			  const neighbour_list *list)
{
	return COUNT_SHOWN(selection, options, list->items, list->count, cost.weight);
}

static void add_row(struct table *table, const struct selection *selection, uint64_t whole,
		    const char *role, const struct neighbour *row, const char *style)
{
	table_name(table, STYLE_BOLD, role, "");
	table_cost(table, selection, row->cost.weight, false);
	table_name(table, STYLE_PLAIN, units_percent(row->cost.weight, whole).text, "");
	table_name(table,
		   style	     ?:
			   row->file ? style_of(row->file) :
				       STYLE_WARM,
		   row->name,
		   row->kind == CALL_INLINED ? INLINED_SUFFIX :
		   row->kind == CALL_COMM    ? " (thread)" :
					       "");
	table_name(table, STYLE_DIM, row->file ? row->file->name : "", "");
}

static void print_text(const struct page *page, const struct selection *selection,
		       const struct view_options *options)
{
	struct neighbours found CLEANUP(neighbours_release) =
		neighbours_find(selection, options->function);
	struct neighbour own = { selection->profile->functions.items[options->function].name,
				 profile_file_of(selection->profile, options->function),
				 CALL_FUNCTION, found.total };
	size_t callers = count_shown(selection, options, &found.callers);
	size_t callees = count_shown(selection, options, &found.callees);
	struct table table CLEANUP(table_release) = {};
	uint64_t whole = found.total.weight;

	table_column(&table, "", COLUMN_NUMBER, COLUMN_NEEDED);
	table_cost_column(&table, "COST", COLUMN_NEEDED);
	table_column(&table, "OF IT", COLUMN_NUMBER, COLUMN_USEFUL);
	table_column(&table, "FUNCTION", COLUMN_NAME, COLUMN_NEEDED);
	table_column(&table, "FILE", COLUMN_ASIDE, COLUMN_SPARE);
	for (size_t i = 0; i < callers; i++)
		add_row(&table, selection, whole, i ? "" : "callers", &found.callers.items[i],
			NULL);
	table_gap(&table);
	add_row(&table, selection, whole, "total", &own, STYLE_BOLD);
	own.cost = found.self;
	add_row(&table, selection, whole, "self", &own, STYLE_BOLD);
	if (callees)
		table_gap(&table);
	for (size_t i = 0; i < callees; i++)
		add_row(&table, selection, whole, i ? "" : "callees", &found.callees.items[i],
			NULL);
	table_print(&table, page);

	page_cut_note(page, options, callers, found.callers.count, "callers");
	page_cut_note(page, options, callees, found.callees.count, "callees");
	if (found.recursive.samples)
		page_note(page, "In %s of it the function is inside itself; %s",
			  units_percent(found.recursive.weight, whole).text,
			  "there the outermost call's caller and the innermost's callee count");
}

static void put_list(struct json *json, const char *key, const neighbour_list *list, size_t shown)
{
	json_array(json, key);
	for (const struct neighbour *row = list->items; row < list->items + shown; row++) {
		json_object(json, NULL);
		json_call(json, row->name, row->file, row->kind);
		json_uint(json, "weight", row->cost.weight);
		json_uint(json, "samples", row->cost.samples);
		json_object_end(json);
	}
	json_array_end(json);
}

static void print_json(struct json *json, const struct selection *selection,
		       const struct view_options *options)
{
	struct neighbours found CLEANUP(neighbours_release) =
		neighbours_find(selection, options->function);

	if (options->function == NO_FUNCTION) {
		json_null(json, "function");
	} else {
		json_object(json, "function");
		json_function(json, selection->profile->functions.items[options->function].name,
			      profile_file_of(selection->profile, options->function));
		json_costs(json, found.self, found.total);
		json_uint(json, "recursive", found.recursive.weight);
		json_object_end(json);
	}
	put_list(json, "callers", &found.callers, count_shown(selection, options, &found.callers));
	put_list(json, "callees", &found.callees, count_shown(selection, options, &found.callees));
}

const struct view callers_view = {
	.terminal_limit = 15,
	.needs_function = true,
	.text = print_text,
	.json = print_json,
};
