/* SPDX-License-Identifier: GPL-2.0-only */
/* The events that a machine has. */
#ifndef EVENTS_CATALOG_H
#define EVENTS_CATALOG_H

#include "events/events.h"

enum catalog_group {
	CATALOG_HARDWARE,
	CATALOG_CACHE,
	CATALOG_SOFTWARE,
	CATALOG_PMU,
	CATALOG_LIBPFM,
	CATALOG_TRACEPOINT,
	CATALOG_PROBE,
	CATALOG_GROUPS
};

extern const char *const catalog_group_names[CATALOG_GROUPS];

struct catalog_entry {
	enum catalog_group group;
	char *name; /* as -e takes it */
	const char *alias; /* another name, or NULL */
	char *description; /* or NULL */
	char *refusal; /* why a probe there is unsafe, or NULL */
};

/* In the order of the groups. */
typedef VECTOR(struct catalog_entry) event_catalog;

/*
 * @pattern is a glob, part of a name, a group's name, or NULL for all. Functions are listed
 * only for one that starts like a probe. What could not be looked at goes to events->notices.
 */
struct error *catalog_load(struct events *events, const char *pattern,
			   event_catalog *catalog) MUST_CHECK;
/* The same for a probe's @pattern. With a @control, the module is asked about each function. */
struct error *catalog_try_probes(struct events *events, const char *pattern,
				 struct control *control, event_catalog *catalog) MUST_CHECK;
void catalog_clear(event_catalog *catalog);

/* The core PMUs, as in "cpu_atom, cpu_core", or NULL if there is none. Free it. */
char *catalog_core_pmus(const struct events *events);

struct lbr_support {
	unsigned long entries; /* 0 if no PMU records branches */
	int refusal; /* the errno from a trial of its call-stack mode */
};

struct lbr_support catalog_lbr(const struct events *events);

#endif
