// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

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

void catalog_entry_clear(struct catalog_entry *entry)
{
	free(entry->name);
	free(entry->description);
	free(entry->refusal);
}

void catalog_clear(event_catalog *catalog)
{
	vector_for_each(entry, catalog)
		catalog_entry_clear(entry);
	free(catalog->items);
	*catalog = (event_catalog){};
}
