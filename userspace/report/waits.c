// SPDX-License-Identifier: GPL-2.0-only
/* The view of where the program waited, with the kind of each wait. */
#include "profile/waits.h"

#include <stdlib.h>
#include <string.h>

#include "report/table.h"

static const char *name_of(const struct profile *profile, uint32_t function)
{
	return function == NO_FUNCTION ? NULL : profile->functions.items[function].name;
}

/* Without its brackets. Free it. */
static char *kind_of(const struct profile *profile, const struct wait_site *site)
{
	const char *name = name_of(profile, site->kind) ?: "";

	return xstrndup(name + strspn(name, "["), strcspn(name + strspn(name, "["), "]"));
}

static void add_row(struct table *table, const struct selection *selection,
		    const struct wait_site *site)
{
	const struct profile *profile = selection->profile;
	const struct profile_file *file =
		site->own == NO_FUNCTION ? NULL : profile_file_of(profile, site->own);
	AUTO_FREE char *kind = kind_of(profile, site);

	table_cost(table, selection, site->cost.weight, true);
	table_cell(table, STYLE_PLAIN, "%s", units_count(site->cost.samples).text);
	table_name(table, STYLE_STATE, kind, "");
	table_name(table, file ? style_of(file) : STYLE_DIM,
		   name_of(profile, site->own) ?: "[no stack]", "");
	table_name(table, STYLE_PLAIN, name_of(profile, site->call) ?: "-", "");
	table_name(table, STYLE_DIM, file ? file->name : "", "");
}

static void print_text(const struct page *page, const struct selection *selection,
		       const struct view_options *options)
{
	size_t count;
	AUTO_FREE struct wait_site *sites = waits_find(selection, &count);
	size_t shown = COUNT_SHOWN(selection, options, sites, count, cost.weight);
	struct table table CLEANUP(table_release) = {};

	table_cost_column(&table, "WAITED", COLUMN_NEEDED);
	table_column(&table, "WAITS", COLUMN_NUMBER, COLUMN_OPTIONAL);
	table_column(&table, "KIND", COLUMN_ASIDE, COLUMN_NEEDED);
	table_column(&table, "FUNCTION", COLUMN_NAME, COLUMN_NEEDED);
	table_column(&table, "CALLING", COLUMN_ASIDE, COLUMN_USEFUL);
	table_column(&table, "FILE", COLUMN_ASIDE, COLUMN_SPARE);
	for (size_t i = 0; i < shown; i++)
		add_row(&table, selection, &sites[i]);
	table_print(&table, page);
	page_cut_note(page, options, shown, count, "places");
}

static void print_json(struct json *json, const struct selection *selection,
		       const struct view_options *options)
{
	const struct profile *profile = selection->profile;
	size_t count;
	AUTO_FREE struct wait_site *sites = waits_find(selection, &count);
	size_t shown = COUNT_SHOWN(selection, options, sites, count, cost.weight);

	json_array(json, "waits");
	for (const struct wait_site *site = sites; shown--; site++) {
		AUTO_FREE char *kind = kind_of(profile, site);

		json_object(json, NULL);
		if (site->own != NO_FUNCTION)
			json_function(json, name_of(profile, site->own),
				      profile_file_of(profile, site->own));
		json_string(json, "calling", name_of(profile, site->call));
		json_string(json, "reason", *kind ? kind : NULL);
		json_uint(json, "weight", site->cost.weight);
		json_uint(json, "samples", site->cost.samples);
		json_object_end(json);
	}
	json_array_end(json);
}

const struct view waits_view = { .terminal_limit = 30,
				 .event = OFF_CPU_EVENT,
				 .recorded_by = "--off-cpu",
				 .text = print_text,
				 .json = print_json };
