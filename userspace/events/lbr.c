// SPDX-License-Identifier: GPL-2.0-only
/* Whether events can take their user stacks from the LBR. */
#include <errno.h>
#include <ksonde/records.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "events/family.h"

static unsigned long entries_of(const struct pmu *pmu)
{
	AUTO_FREE char *text = system_read("%s/caps/branches", pmu->path);

	return text ? strtoul(text, NULL, 10) : 0;
}

/* Returns 0 or an errno. Only the driver knows: AMD's and Arm's records lack this mode. */
static int try_call_stack(const struct pmu *pmu, const pmu_list *pmus)
{
	CLEANUP(event_clear) struct event event = { .name = xstrdup("cycles") };
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = pmu->type,
		.sample_period = KSONDE_MIN_BUSY_PERIOD,
		.sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
				      PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_NO_FLAGS |
				      PERF_SAMPLE_BRANCH_HW_INDEX,
		.disabled = true,
		.exclude_kernel = true,
		.exclude_guest = true,
	};
	AUTO_CLOSE int fd = -1;

	if (pmu->is_core) {
		generic_add(&event,
			    (struct generic_event){ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
			    pmus, pmu);
		vector_for_each(request, &event.requests) {
			attr.type = request->perf_type;
			attr.config = request->config[0];
		}
	}
	fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? errno : 0;
}

struct lbr_support catalog_lbr(const struct events *events)
{
	CLEANUP(pmus_clear) pmu_list pmus = pmus_load(events);
	struct lbr_support support = {};

	vector_for_each(pmu, &pmus) {
		unsigned long entries = entries_of(pmu);

		if (entries && (!support.entries || support.refusal))
			support = (struct lbr_support){ entries, try_call_stack(pmu, &pmus) };
	}
	return support;
}

struct error *events_use_lbr(struct events *events)
{
	CLEANUP(pmus_clear) pmu_list pmus = pmus_load(events);
	bool sizes_differ = false;
	unsigned long size = 0;

	vector_for_each(pmu, &pmus) {
		unsigned long own = entries_of(pmu);

		sizes_differ |= size && own && own != size;
		size = own ?: size;
	}
	if (!size)
		return error_new(
			EOPNOTSUPP,
			"--unwind lbr: this CPU has no LBR, or its hypervisor hides it; it takes an Intel CPU from Haswell on; use --unwind auto");
	vector_for_each(event, &events->list) {
		if (event->kind != EVENT_HARDWARE)
			return error_new(
				EINVAL,
				"--unwind lbr: only the CPU's own counters have it, and %s is none; choose one such as cycles, or use --unwind auto",
				event->name);
		/* No clock can stand in. */
		event->is_default = false;
	}
	events->lbr_size = sizes_differ || size > KSONDE_MAX_LBR ? 0 : size;
	return NULL;
}
