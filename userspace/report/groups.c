// SPDX-License-Identifier: GPL-2.0-only
/* The views by thread, process, rank, cgroup, host, CPU and file. */
#include "profile/groups.h"

#include <stdlib.h>
#include <string.h>

#include "report/spread.h"

enum field {
	FIELD_RANK = 1 << 0,
	FIELD_HOST = 1 << 1,
	FIELD_CPU = 1 << 2,
	FIELD_PID = 1 << 3,
	FIELD_TID = 1 << 4,
	FIELD_THREADS = 1 << 5,
	FIELD_COMM = 1 << 6,
	FIELD_CGROUP = 1 << 7,
	FIELD_FILE = 1 << 8,
};

#define PROCESS_FIELDS (FIELD_RANK | FIELD_HOST | FIELD_PID | FIELD_COMM)

static const struct {
	const char *plural;
	unsigned int fields;
	unsigned int keys; /* those among them that a narrow terminal keeps */
} groupings[] = {
	[BY_THREAD] = { "threads", PROCESS_FIELDS | FIELD_TID, FIELD_TID | FIELD_COMM },
	[BY_PROCESS] = { "processes", PROCESS_FIELDS | FIELD_THREADS, FIELD_PID | FIELD_COMM },
	[BY_RANK] = { "ranks", PROCESS_FIELDS | FIELD_THREADS, FIELD_RANK },
	[BY_CGROUP] = { "cgroups", FIELD_THREADS | FIELD_CGROUP, FIELD_CGROUP },
	[BY_HOST] = { "hosts", FIELD_HOST | FIELD_THREADS, FIELD_HOST },
	[BY_CPU] = { "cpus", FIELD_HOST | FIELD_CPU, FIELD_HOST | FIELD_CPU },
	[BY_FILE] = { "files", FIELD_FILE, FIELD_FILE },
};

static const struct {
	const char *title;
	const char *key;
	enum column_kind kind;
} fields[] = {
	{ "RANK", "rank", COLUMN_NUMBER }, { "HOST", "host", COLUMN_ASIDE },
	{ "CPU", "cpu", COLUMN_NUMBER },   { "PID", "pid", COLUMN_NUMBER },
	{ "TID", "tid", COLUMN_NUMBER },   { "THREADS", "threads", COLUMN_NUMBER },
	{ "NAME", "comm", COLUMN_NAME },   { "CGROUP", "path", COLUMN_NAME },
	{ "FILE", "file", COLUMN_NAME },
};

/* Text if it is not NULL, or else a number unless it is absent. */
struct value {
	const char *text;
	uint32_t number;
	bool absent;
};

struct listing {
	const struct selection *selection;
	enum grouping by;
	struct group *rows;
	size_t count;
	size_t shown;
	bool has_waits;
	bool has_running; /* beside the waits */
	struct spread spread; /* if it is by rank */
};

static struct value value_of(const struct listing *listing, const struct group *group,
			     enum field field)
{
	const struct profile *profile = listing->selection->profile;
	const struct profile_thread *thread = group->thread;

	/* What has no rank is any number of processes. */
	if (listing->by == BY_RANK && group->rank == PROFILE_NO_RANK && field != FIELD_THREADS)
		return (struct value){ .absent = true };
	switch (field) {
	case FIELD_RANK:
		return (struct value){ NULL, group->rank, group->rank == PROFILE_NO_RANK };
	case FIELD_HOST:
		return (struct value){ profile->runs.items[thread->run].facts.host };
	case FIELD_CPU:
		return (struct value){ NULL, group->cpu };
	case FIELD_PID:
		return (struct value){ NULL, thread->pid };
	case FIELD_TID:
		return (struct value){ NULL, thread->tid };
	case FIELD_THREADS:
		return (struct value){ NULL, group->threads };
	case FIELD_COMM:
		return (struct value){ thread->comm };
	case FIELD_CGROUP:
		return (struct value){ profile->cgroups.items[thread->cgroup].path };
	default:
		return (struct value){ profile->files.items[group->file].path };
	}
}

static struct listing make_listing(const struct selection *selection,
				   const struct view_options *options)
{
	struct listing listing = { selection, options->grouping };
	const struct profile *profile = selection->profile;

	listing.rows = groups_find(selection, listing.by, &listing.count);
	listing.shown = COUNT_SHOWN(selection, options, listing.rows, listing.count, cost.weight);
	for (size_t i = 0; i < profile->events.count; i++) {
		bool waits = profile_is_off_cpu(&profile->events.items[i]);

		listing.has_waits |= selection->scales[i].selected && waits;
		listing.has_running |= selection->scales[i].selected && !waits;
	}
	for (size_t i = 0; listing.by == BY_RANK && i < listing.count; i++)
		if (listing.rows[i].rank != PROFILE_NO_RANK)
			spread_add(&listing.spread, listing.rows[i].rank,
				   listing.rows[i].cost.weight);
	return listing;
}

static void listing_release(struct listing *listing)
{
	free(listing->rows);
}

/* A column that tells nothing is left out. */
static unsigned int fields_to_show(const struct listing *listing)
{
	const struct profile *profile = listing->selection->profile;
	unsigned int idle = FIELD_HOST | FIELD_RANK;

	vector_for_each(run, &profile->runs)
		if (run->facts.host != profile->runs.items[0].facts.host || listing->by == BY_HOST)
			idle &= ~FIELD_HOST;
	for (size_t i = 0; i < listing->count; i++)
		if (listing->rows[i].rank != PROFILE_NO_RANK || listing->by == BY_RANK)
			idle &= ~FIELD_RANK;
	return groupings[listing->by].fields & ~idle;
}

static void add_columns(struct table *table, const struct listing *listing, unsigned int shown)
{
	table_cost_column(table, "TOTAL", COLUMN_NEEDED);
	if (listing->has_waits && listing->has_running)
		table_column(table, "ON CPU", COLUMN_NUMBER, COLUMN_USEFUL);
	if (listing->has_waits) {
		table_column(table, "WAITING", COLUMN_NUMBER, COLUMN_USEFUL);
		table_column(table, "PREEMPTED", COLUMN_NUMBER, COLUMN_USEFUL);
	}
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (shown & 1 << i)
			table_column(table, fields[i].title, fields[i].kind,
				     groupings[listing->by].keys & 1 << i ? COLUMN_NEEDED :
									    COLUMN_OPTIONAL);
	table_column(table, listing->has_waits ? "MOSTLY" : "HOTTEST", COLUMN_NAME, COLUMN_SPARE);
}

static uint64_t running_of(const struct group *group)
{
	return group->cost.weight - group->waiting - group->preempted;
}

static void add_row(struct table *table, const struct listing *listing, const struct group *group,
		    unsigned int shown)
{
	const struct selection *selection = listing->selection;
	const struct profile *profile = selection->profile;

	table_cost(table, selection, group->cost.weight, true);
	if (listing->has_waits && listing->has_running)
		table_amount(table, selection, running_of(group));
	if (listing->has_waits) {
		table_amount(table, selection, group->waiting);
		table_amount(table, selection, group->preempted);
	}
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		struct value value = value_of(listing, group, 1 << i);

		if (!(shown & 1 << i))
			continue;
		if (value.absent || (value.text && !*value.text))
			table_cell(table, STYLE_DIM, "-");
		else if (value.text)
			table_name(table, STYLE_PLAIN, value.text, "");
		else
			table_cell(table, STYLE_PLAIN, "%u", value.number);
	}
	table_name(table, STYLE_DIM,
		   group->hottest == NO_FUNCTION ? "-" :
						   profile->functions.items[group->hottest].name,
		   "");
}

static void print_spread(const struct page *page, const struct listing *listing)
{
	const struct selection *selection = listing->selection;
	const struct spread *spread = &listing->spread;
	AUTO_FREE char *text = NULL;

	if (spread->ranks)
		text = xasprintf(
			"Of %s rank%s: mean %s, min %s, max %s at rank %u, imbalance %.1f%%",
			units_count(spread->ranks).text, spread->ranks == 1 ? "" : "s",
			selection_amount(selection, spread_mean(spread, spread->ranks)).text,
			selection_amount(selection, spread->min).text,
			selection_amount(selection, spread->max).text, spread->max_rank,
			spread_imbalance(spread, spread->ranks));
	fputc('\n', page->file);
	page_wrap(page, 0, STYLE_PLAIN,
		  text ?: "No sampled process had an MPI or Slurm rank in its environment");
}

static void print_text(const struct page *page, const struct selection *selection,
		       const struct view_options *options)
{
	struct listing listing CLEANUP(listing_release) = make_listing(selection, options);
	struct table table CLEANUP(table_release) = {};
	unsigned int shown = fields_to_show(&listing);

	add_columns(&table, &listing, shown);
	for (size_t i = 0; i < listing.shown; i++)
		add_row(&table, &listing, &listing.rows[i], shown);
	table_print(&table, page);
	page_cut_note(page, options, listing.shown, listing.count, groupings[listing.by].plural);
	if (listing.by == BY_RANK)
		print_spread(page, &listing);
}

static void put_group(struct json *json, const struct listing *listing, const struct group *group)
{
	const struct profile *profile = listing->selection->profile;

	json_object(json, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		struct value value = value_of(listing, group, 1 << i);

		if (!(groupings[listing->by].fields & 1 << i))
			continue;
		if (value.absent || value.text)
			json_string(json, fields[i].key, value.text);
		else
			json_uint(json, fields[i].key, value.number);
	}
	json_uint(json, "weight", group->cost.weight);
	json_uint(json, "samples", group->cost.samples);
	if (listing->has_waits && listing->has_running)
		json_uint(json, "on_cpu", running_of(group));
	if (listing->has_waits) {
		json_uint(json, "waiting", group->waiting);
		json_uint(json, "preempted", group->preempted);
		json_uint(json, "runnable_ns", group->runnable);
	}
	json_string(json, "hottest",
		    group->hottest == NO_FUNCTION ? NULL :
						    profile->functions.items[group->hottest].name);
	json_object_end(json);
}

static void print_json(struct json *json, const struct selection *selection,
		       const struct view_options *options)
{
	struct listing listing CLEANUP(listing_release) = make_listing(selection, options);

	if (listing.spread.ranks)
		json_spread(json, "per_rank", &listing.spread, listing.spread.ranks);
	json_array(json, groupings[listing.by].plural);
	for (size_t i = 0; i < listing.shown; i++)
		put_group(json, &listing, &listing.rows[i]);
	json_array_end(json);
}

const struct view groups_view = {
	.terminal_limit = 30,
	.needs_samples = true,
	.text = print_text,
	.json = print_json,
};
