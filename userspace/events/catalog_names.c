// SPDX-License-Identifier: GPL-2.0-only
/* The names of all events but probes, for listings and for suggestions. */
#include <string.h>

#include "events/family.h"

struct error *catalog_load_names(const struct events *events, const pmu_list *pmus,
				 event_catalog *catalog)
{
	generic_list(catalog);
	pmu_list_aliases(pmus, catalog);
	/* libpfm goes by the CPU's model, also in a virtual machine that hides the PMU. */
	if (pmus_count_cores(pmus))
		pfm_list(catalog);
	return tracepoint_list(events, catalog);
}

char *catalog_short_name(const struct catalog_entry *entry)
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

	error_free(catalog_load_names(events, &pmus, &catalog));
	vector_for_each(entry, &catalog) {
		AUTO_FREE char *name = catalog_short_name(entry);

		text_suggest(&suggestions, strstr(typed, "::") ? entry->name : name);
		if (entry->alias)
			text_suggest(&suggestions, entry->alias);
	}
	return text_suggestions_finish(&suggestions);
}
