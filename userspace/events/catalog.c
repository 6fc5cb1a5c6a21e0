// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fnmatch.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "events/family.h"

const char *const catalog_group_names[CATALOG_GROUPS] = {
	[CATALOG_HARDWARE] = "hardware", [CATALOG_CACHE] = "cache",
	[CATALOG_SOFTWARE] = "software", [CATALOG_PMU] = "pmu",
	[CATALOG_LIBPFM] = "libpfm",	 [CATALOG_TRACEPOINT] = "tracepoint",
	[CATALOG_PROBE] = "probe",
};

void catalog_add(event_catalog *catalog, enum catalog_group group, char *name, const char *alias,
		 const char *description)
{
	struct catalog_entry *entry = vector_add(catalog);

	entry->group = group;
	entry->name = name;
	entry->alias = alias;
	entry->description = description ? xstrdup(description) : NULL;
}

static void entry_clear(struct catalog_entry *entry)
{
	free(entry->name);
	free(entry->description);
	free(entry->refusal);
}

void catalog_clear(event_catalog *catalog)
{
	vector_for_each(entry, catalog)
		entry_clear(entry);
	free(catalog->items);
	*catalog = (event_catalog){};
}

/* Every name but the functions'. The error is about tracepoints; the rest is there even so. */
static struct error *load_names(const struct events *events, const pmu_list *pmus,
				event_catalog *catalog)
{
	generic_list(catalog);
	pmu_list_aliases(pmus, catalog);
	/* libpfm goes by the CPU's model, also in a virtual machine that hides the PMU. */
	if (pmus_count_cores(pmus))
		pfm_list(catalog);
	return tracepoint_list(events, catalog);
}

/* "pmu/name/" and "pmu::NAME" may be typed without their PMU. */
static char *short_name(const struct catalog_entry *entry)
{
	const char *name = entry->name;

	if (entry->group == CATALOG_PMU)
		name = strchr(name, '/') + 1;
	else if (entry->group == CATALOG_LIBPFM)
		name = strstr(name, "::") + 2;
	return xstrndup(name, strcspn(name, "/"));
}

char *catalog_suggest(const struct events *events, const char *typed)
{
	CLEANUP(pmus_clear) pmu_list pmus = pmus_load(events);
	CLEANUP(catalog_clear) event_catalog catalog = {};
	struct text_suggestions suggestions = { .typed = typed };

	error_free(load_names(events, &pmus, &catalog));
	vector_for_each(entry, &catalog) {
		AUTO_FREE char *name = short_name(entry);

		text_suggest(&suggestions, strstr(typed, "::") ? entry->name : name);
		if (entry->alias)
			text_suggest(&suggestions, entry->alias);
	}
	return text_suggestions_finish(&suggestions);
}

static bool matches(const struct catalog_entry *entry, const char *pattern)
{
	const char *group = catalog_group_names[entry->group];
	AUTO_FREE char *glob = xasprintf(is_glob(pattern) ? "%s" : "*%s*", pattern);
	AUTO_FREE char *prefixed = xasprintf("%s:%s", group, entry->name);
	AUTO_FREE char *name = short_name(entry);

	if (!strncmp(pattern, group, strlen(group)) && strchr(":", pattern[strlen(group)]))
		return !fnmatch(glob, prefixed, 0);
	return !fnmatch(glob, entry->name, FNM_CASEFOLD) || !fnmatch(glob, name, FNM_CASEFOLD) ||
	       (entry->alias && !fnmatch(glob, entry->alias, FNM_CASEFOLD));
}

/* Only the PMU's driver knows which generic events it has. Asking it needs no module. */
static int try_counter(const struct source_request *request)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = request->perf_type,
		.config = request->config[0],
		.disabled = true,
		.exclude_kernel = true,
		.exclude_guest = true,
	};
	AUTO_CLOSE int fd =
		(int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? errno : 0;
}

static bool is_present(const struct catalog_entry *entry, const pmu_list *pmus, bool *untried)
{
	CLEANUP(event_clear) struct event event = { .name = xstrdup(entry->name) };
	struct generic_event generic;

	if (entry->group != CATALOG_HARDWARE && entry->group != CATALOG_CACHE)
		return true;
	if (!pmus_count_cores(pmus) || !generic_find(entry->name, &generic))
		return false;
	generic_add(&event, generic, pmus, NULL);
	vector_for_each(request, &event.requests) {
		int code = try_counter(request);

		if (code == EACCES || code == EPERM)
			*untried = true;
		if (!code || *untried)
			return true;
	}
	return false;
}

struct error *catalog_load(struct events *events, const char *pattern, event_catalog *catalog)
{
	CLEANUP(error_free_cleanup) struct error *no_tracepoints = NULL;
	CLEANUP(pmus_clear) pmu_list pmus = pmus_load(events);
	bool untried = false;
	size_t kept = 0;

	if (pattern && is_probe(pattern))
		return catalog_try_probes(events, pattern, NULL, catalog);
	no_tracepoints = load_names(events, &pmus, catalog);
	vector_for_each(entry, catalog) {
		if ((!pattern || matches(entry, pattern)) && is_present(entry, &pmus, &untried))
			catalog->items[kept++] = *entry;
		else
			entry_clear(entry);
	}
	catalog->count = kept;
	if (untried)
		events_notice(
			events,
			"this CPU may lack some of the hardware and cache events; with sudo, each is tried");
	if (no_tracepoints && (!pattern || !kept))
		events_notice(events, "%s", no_tracepoints->message);
	return NULL;
}

char *catalog_core_pmus(const struct events *events)
{
	CLEANUP(pmus_clear) pmu_list pmus = pmus_load(events);
	char *names = NULL;

	vector_for_each(pmu, &pmus) {
		if (pmu->is_core) {
			AUTO_FREE char *earlier = names;

			names = xasprintf("%s%s%s", earlier ?: "", earlier ? ", " : "", pmu->name);
		}
	}
	return names;
}
