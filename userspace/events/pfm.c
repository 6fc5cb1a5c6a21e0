// SPDX-License-Identifier: GPL-2.0-only
/* The names in the CPU makers' manuals, through libpfm4. */
#include "events/family.h"

#ifdef HAVE_LIBPFM

#include <errno.h>
#include <perfmon/pfmlib_perf_event.h>
#include <string.h>

static bool find_present(pfm_pmu_t id, pfm_pmu_info_t *info)
{
	*info = (pfm_pmu_info_t){ .size = sizeof(*info) };
	return pfm_get_pmu_info(id, info) == PFM_SUCCESS && info->is_present;
}

static int encode(struct event *event, const pmu_list *pmus, const char *name)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t argument = { .attr = &attr, .size = sizeof(argument) };
	int result = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
					       PFM_OS_PERF_EVENT, &argument);
	const struct pmu *owner = NULL;
	struct source_request *request;

	if (result != PFM_SUCCESS)
		return result;
	/* Those are looked up in tracefs, which leaves out the unsafe ones. */
	if (attr.type == PERF_TYPE_TRACEPOINT)
		return PFM_ERR_NOTFOUND;
	/* Several of libpfm's tables may describe one PMU. */
	vector_for_each(earlier, &event->requests)
		if (earlier->perf_type == attr.type)
			return PFM_SUCCESS;
	vector_for_each(pmu, pmus)
		if (pmu->type == attr.type)
			owner = pmu;
	request = event_add_counter(event, owner, attr.type, attr.config);
	request->config[1] = attr.config1;
	request->config[2] = attr.config2;
	request->exclude |= (attr.exclude_user ? KSONDE_EXCLUDE_USER : 0) |
			    (attr.exclude_kernel ? KSONDE_EXCLUDE_KERNEL : 0);
	return PFM_SUCCESS;
}

static void encode_for_each_core(struct event *event, const pmu_list *pmus, const char *name)
{
	pfm_pmu_info_t info;

	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		AUTO_FREE char *qualified = NULL;

		if (!find_present(id, &info) || info.type != PFM_PMU_TYPE_CORE)
			continue;
		qualified = xasprintf("%s::%s", info.name, name);
		encode(event, pmus, qualified);
	}
}

struct error *pfm_parse(struct event *event, const pmu_list *pmus, const char *name)
{
	const char *base = strstr(name, "::") ? strstr(name, "::") + 2 : name;
	int result;

	if (pfm_initialize() != PFM_SUCCESS)
		return NULL;
	if (pmus_count_cores(pmus) > 1 && !strstr(name, "::"))
		encode_for_each_core(event, pmus, name);
	result = event->requests.count ? PFM_SUCCESS : encode(event, pmus, name);
	if (result == PFM_SUCCESS || result == PFM_ERR_NOTFOUND)
		return NULL;
	return error_new(EINVAL, "%s; 'ksonde list %.*s' shows its forms", pfm_strerror(result),
			 (int)strcspn(base, ":"), base);
}

static void list_event(const pfm_pmu_info_t *pmu, int index, event_catalog *catalog)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	size_t before = catalog->count;

	if (pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) == PFM_SUCCESS &&
		    mask.type == PFM_ATTR_UMASK)
			catalog_add(catalog, CATALOG_LIBPFM,
				    xasprintf("%s::%s:%s", pmu->name, event.name, mask.name), NULL,
				    mask.desc);
	}
	if (catalog->count == before)
		catalog_add(catalog, CATALOG_LIBPFM, xasprintf("%s::%s", pmu->name, event.name),
			    NULL, event.desc);
}

void pfm_list(event_catalog *catalog)
{
	pfm_pmu_info_t pmu;

	if (pfm_initialize() != PFM_SUCCESS)
		return;
	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		if (!find_present(id, &pmu) || pmu.type == PFM_PMU_TYPE_OS_GENERIC)
			continue;
		for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index))
			list_event(&pmu, index, catalog);
	}
}

#else

struct error *pfm_parse(struct event *event, const pmu_list *pmus, const char *name)
{
	return NULL;
}

void pfm_list(event_catalog *catalog)
{
}

#endif
