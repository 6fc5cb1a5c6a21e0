// SPDX-License-Identifier: GPL-2.0-only
/* The view of functions, each with its self and total cost, and its spread over ranks. */
#include "profile/functions.h"

#include <stdlib.h>
#include <string.h>

#include "report/spread.h"

struct listing {
	const struct profile *profile;
	bool by_total;
	struct function_cost *rows;
	size_t count;
	size_t shown;
	struct balance balance;
};

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct function_cost *a = left, *b = right;
	const struct listing *listing = context;
	const struct profile_function *functions = listing->profile->functions.items;

	return compare_costs(a->self, a->total, b->self, b->total, listing->by_total)	?:
		       strcmp(functions[a->function].name, functions[b->function].name) ?:
		       (a->function > b->function) - (a->function < b->function);
}

static struct listing make_listing(const struct selection *selection,
				   const struct view_options *options)
{
	struct listing listing = { selection->profile, options->order == ORDER_TOTAL };

	listing.rows = function_costs(selection, &listing.count);
	listing.balance = balance_find(selection);
	qsort_r(listing.rows, listing.count, sizeof(*listing.rows), compare_rows, &listing);
	listing.shown =
		listing.by_total ?
			COUNT_SHOWN(selection, options, listing.rows, listing.count, total.weight) :
			COUNT_SHOWN(selection, options, listing.rows, listing.count, self.weight);
	return listing;
}

static void listing_release(struct listing *listing)
{
	free(listing->rows);
	balance_release(&listing->balance);
}

static void print_text(const struct page *page, const struct selection *selection,
		       const struct view_options *options)
{
	struct listing listing CLEANUP(listing_release) = make_listing(selection, options);
	const struct function_spread *spreads = listing.balance.functions;
	const struct profile *profile = selection->profile;
	struct table table CLEANUP(table_release) = {};
	enum column_need other = spreads ? COLUMN_SPARE : COLUMN_USEFUL;

	table_cost_column(&table, "SELF", listing.by_total ? other : COLUMN_NEEDED);
	table_cost_column(&table, "TOTAL", listing.by_total ? COLUMN_NEEDED : other);
	if (spreads)
		table_spread_columns(&table);
	table_column(&table, "FUNCTION", COLUMN_NAME, COLUMN_NEEDED);
	table_column(&table, "FILE", COLUMN_ASIDE, COLUMN_SPARE);
	for (const struct function_cost *row = listing.rows; row < listing.rows + listing.shown;
	     row++) {
		const struct profile_file *file = profile_file_of(profile, row->function);

		table_cost(&table, selection, row->self.weight, true);
		table_cost(&table, selection, row->total.weight, false);
		if (spreads)
			table_spread(&table, selection,
				     listing.by_total ? &spreads[row->function].total :
							&spreads[row->function].self,
				     listing.balance.ranks);
		table_name(&table, style_of(file), profile->functions.items[row->function].name,
			   row->called ? "" : INLINED_SUFFIX);
		table_name(&table, STYLE_DIM, file->name, "");
	}
	table_print(&table, page);
	page_cut_note(page, options, listing.shown, listing.count, "functions");
	if (spreads)
		page_note(page, "MEAN, MIN and MAX are of the %s cost in each of %s ranks; %s",
			  listing.by_total ? "total" : "self",
			  units_count(listing.balance.ranks).text,
			  "the imbalance is how far MAX exceeds MEAN");
}

static void print_json(struct json *json, const struct selection *selection,
		       const struct view_options *options)
{
	struct listing listing CLEANUP(listing_release) = make_listing(selection, options);
	const struct function_spread *spreads = listing.balance.functions;
	const struct profile *profile = selection->profile;

	json_uint(json, "rank_count", listing.balance.ranks);
	json_array(json, "functions");
	for (const struct function_cost *row = listing.rows; row < listing.rows + listing.shown;
	     row++) {
		const struct profile_function *function = &profile->functions.items[row->function];

		json_object(json, NULL);
		json_function(json, function->name, profile_file_of(profile, row->function));
		json_string(json, "source", *function->source ? function->source : NULL);
		json_bool(json, "inlined", !row->called);
		json_costs(json, row->self, row->total);
		if (spreads) {
			json_spread(json, "self_per_rank", &spreads[row->function].self,
				    listing.balance.ranks);
			json_spread(json, "total_per_rank", &spreads[row->function].total,
				    listing.balance.ranks);
		}
		json_object_end(json);
	}
	json_array_end(json);
}

const struct view functions_view = {
	.terminal_limit = 30,
	.text = print_text,
	.json = print_json,
};
