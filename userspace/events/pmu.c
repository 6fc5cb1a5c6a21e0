// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "events/family.h"

#define CONFIG_BITS 64
#define MAX_CPUS 8192

pmu_list pmus_load(const struct events *events)
{
	const char *root = events->paths.pmus ?: "/sys/bus/event_source/devices";
	CLEANUP(string_list_clear) string_list names = system_list("%s", root);
	pmu_list pmus = {};

	vector_for_each(name, &names) {
		AUTO_FREE char *type = system_read("%s/%s/type", root, *name);
		/* A core PMU has the CPUs of its type; any other, one CPU to read it from. */
		AUTO_FREE char *cpus = system_read("%s/%s/cpus", root, *name);
		AUTO_FREE char *mask = system_read("%s/%s/cpumask", root, *name);
		struct pmu *pmu;

		if (!type || (cpus && !*cpus))
			continue;
		pmu = vector_add(&pmus);
		pmu->name = xstrdup(*name);
		pmu->path = xasprintf("%s/%s", root, *name);
		pmu->type = strtoul(type, NULL, 10);
		pmu->is_core = cpus || !strcmp(*name, "cpu");
		if (cpus || mask)
			error_free(system_parse_ids(cpus ?: mask, MAX_CPUS, &pmu->cpus));
	}
	return pmus;
}

void pmus_clear(pmu_list *pmus)
{
	vector_for_each(pmu, pmus) {
		free(pmu->name);
		free(pmu->path);
		free(pmu->cpus.items);
	}
	free(pmus->items);
}

static int config_index(const char *name)
{
	static const char *const names[] = { "config", "config1", "config2" };

	for (int i = 0; i < (int)ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i]))
			return i;
	return -1;
}

/* @format is like "config:0-7,32-35": the value's bits go there, the lowest first. */
static struct error *deposit(struct source_request *request, const char *term, char *format,
			     uint64_t value)
{
	int index = config_index(strsep(&format, ":"));
	id_list bits = {};
	struct error *error = system_parse_ids(format ?: "", CONFIG_BITS, &bits);
	AUTO_FREE uint32_t *places = bits.items;

	if (error || index < 0 || places[bits.count - 1] >= CONFIG_BITS) {
		error_free(error);
		return error_new(EOPNOTSUPP,
				 "the term %s lies outside config to config2; leave it out", term);
	}
	for (size_t i = 0; i < bits.count; i++, value >>= 1) {
		request->config[index] &= ~(1ULL << places[i]);
		request->config[index] |= (value & 1) << places[i];
	}
	if (value)
		return error_new(ERANGE, "%s has only %zu bits; give it a smaller value", term,
				 bits.count);
	return NULL;
}

static struct error *unknown_term(const struct pmu *pmu, const char *term)
{
	CLEANUP(string_list_clear) string_list terms = system_list("%s/format", pmu->path);
	CLEANUP(string_list_clear) string_list aliases = system_list("%s/events", pmu->path);
	struct text_suggestions suggestions = { .typed = term };
	AUTO_FREE char *near = NULL;

	vector_for_each(name, &terms)
		text_suggest(&suggestions, *name);
	vector_for_each(name, &aliases)
		if (!strchr(*name, '.'))
			text_suggest(&suggestions, *name);
	near = text_suggestions_finish(&suggestions);
	if (near)
		return error_new(ENOENT, "%s has no event or term '%s'; did you mean %s?",
				 pmu->name, term, near);
	return error_new(ENOENT, "%s has no event or term '%s'; see %s", pmu->name, term,
			 pmu->path);
}

/* TERM=VALUE, or TERM for a value of 1. */
static struct error *apply_term(struct source_request *request, const struct pmu *pmu,
				const char *text)
{
	AUTO_FREE char *term = xstrndup(text, strcspn(text, "="));
	AUTO_FREE char *format = system_read("%s/format/%s", pmu->path, term);
	const char *number = strchr(text, '=');
	uint64_t value = 1;

	if (!format && config_index(term) < 0)
		return unknown_term(pmu, term);
	if (number && !parse_number(number + 1, &value))
		return error_new(EINVAL, "%s needs a number; write it like %s=12 or %s=0x3c", term,
				 term, term);
	if (format)
		return deposit(request, term, format, value);
	request->config[config_index(term)] = value;
	return NULL;
}

/* The alias's name as sysfs spells it, or NULL. Files with a dot describe another. */
static char *find_alias(const struct pmu *pmu, const char *name)
{
	CLEANUP(string_list_clear) string_list aliases = system_list("%s/events", pmu->path);

	vector_for_each(alias, &aliases)
		if (!strcasecmp(*alias, name) && !strchr(name, '.'))
			return xstrdup(*alias);
	return NULL;
}

/* An alias leaves a term to the user by writing TERM=?. */
static bool is_left_to(const char *term, const string_list *typed)
{
	size_t length = strcspn(term, "?");

	vector_for_each(other, typed)
		if (term[length] && !strncmp(*other, term, length))
			return true;
	return false;
}

static struct error *apply_alias(struct event *event, struct source_request *request,
				 const struct pmu *pmu, const char *alias, const string_list *typed)
{
	AUTO_FREE char *terms = system_read("%s/events/%s", pmu->path, alias);
	AUTO_FREE char *scale = system_read("%s/events/%s.scale", pmu->path, alias);
	struct error *error = NULL;

	if (!terms)
		return error_new(errno, "cannot read %s/events/%s: %m", pmu->path, alias);
	for (char *rest = terms; rest && !error;) {
		const char *term = strsep(&rest, ", ");

		if (*term && !is_left_to(term, typed))
			error = apply_term(request, pmu, term);
	}
	if (scale)
		event->scale = strtod(scale, NULL);
	if (!event->scaled_unit)
		event->scaled_unit = system_read("%s/events/%s.unit", pmu->path, alias);
	return error;
}

static struct error *add_terms(struct event *event, const pmu_list *pmus, const struct pmu *pmu,
			       const string_list *terms)
{
	struct source_request *request;
	struct generic_event generic;
	struct error *error = NULL;

	if (pmu->is_core && terms->count == 1 && generic_find(terms->items[0], &generic)) {
		generic_add(event, generic, pmus, pmu);
		return NULL;
	}
	request = event_add_counter(event, pmu, pmu->type, 0);
	/* Aliases go first, so that terms refine them wherever they stand. */
	vector_for_each(term, terms) {
		AUTO_FREE char *alias = find_alias(pmu, *term);

		if (alias)
			error = error ?: apply_alias(event, request, pmu, alias, terms);
	}
	vector_for_each(term, terms) {
		AUTO_FREE char *alias = find_alias(pmu, *term);

		if (!alias && generic_find_raw(*term, &generic))
			request->config[0] = generic.config;
		else if (!alias)
			error = error ?: apply_term(request, pmu, *term);
	}
	return error;
}

/* "cpu" is every core PMU, and "imc" is each of uncore_imc_0, uncore_imc_1 and so on. */
static bool goes_by(const struct pmu *pmu, const char *name)
{
	AUTO_FREE char *pattern = xasprintf("?(uncore_)%s?(_+([0-9]))", name);

	return !fnmatch(pattern, pmu->name, FNM_EXTMATCH) || (pmu->is_core && !strcmp(name, "cpu"));
}

struct error *pmu_parse_terms(struct event *event, const pmu_list *pmus, const char *name,
			      const string_list *terms)
{
	struct error *error = NULL;

	vector_for_each(pmu, pmus)
		if (!error && goes_by(pmu, name))
			error = add_terms(event, pmus, pmu, terms);
	return error;
}

struct error *pmu_parse_alias(struct event *event, const pmu_list *pmus, const char *name)
{
	struct error *error = NULL;

	vector_for_each(pmu, pmus) {
		AUTO_FREE char *alias = find_alias(pmu, name);

		if (alias && !error)
			error = apply_alias(event, event_add_counter(event, pmu, pmu->type, 0), pmu,
					    alias, &(string_list){});
	}
	return error;
}

void pmu_list_aliases(const pmu_list *pmus, event_catalog *catalog)
{
	vector_for_each(pmu, pmus) {
		CLEANUP(string_list_clear) string_list names = system_list("%s/events", pmu->path);

		vector_for_each(name, &names) {
			AUTO_FREE char *terms = system_read("%s/events/%s", pmu->path, *name);

			if (!strchr(*name, '.'))
				catalog_add(catalog, CATALOG_PMU,
					    xasprintf("%s/%s/", pmu->name, *name), NULL, terms);
		}
	}
}
