// SPDX-License-Identifier: GPL-2.0-only
#include "params.h"

#include <ksonde/control.h>
#include <linux/capability.h>
#include <linux/module.h>

struct ks_params ks_params = {
	.map_entries = KS_DEFAULT_MAX_MAP_ENTRIES,
	.steps = KS_DEFAULT_MAX_STEPS,
	.string = KS_DEFAULT_MAX_STRING,
	.script_mb = KS_DEFAULT_MAX_SCRIPT_MB,
	.frames = KSONDE_MAX_FRAMES,
	.probes = KSONDE_MAX_SOURCES,
	.active_returns = KSONDE_MAX_ACTIVE_RETURNS,
};

struct ceiling {
	u32 *value;
	u32 most;
};

static int set_ceiling(const char *text, const struct kernel_param *parameter)
{
	const struct ceiling *ceiling = parameter->arg;
	u32 value;
	int error = kstrtou32(text, 0, &value);

	/* The file's mode lets in any process of uid 0, whatever it has dropped. */
	if (THIS_MODULE->state == MODULE_STATE_LIVE && !capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (error)
		return error;
	if (!value || value > ceiling->most)
		return -ERANGE;
	WRITE_ONCE(*ceiling->value, value);
	return 0;
}

static int get_ceiling(char *text, const struct kernel_param *parameter)
{
	const struct ceiling *ceiling = parameter->arg;

	return scnprintf(text, PAGE_SIZE, "%u\n", READ_ONCE(*ceiling->value));
}

static const struct kernel_param_ops operations = { .set = set_ceiling, .get = get_ceiling };

#define CEILING(name, most, what)                                                              \
	module_param_cb(max_##name, &operations, (&(struct ceiling){ &ks_params.name, most }), \
			0644);                                                                 \
	MODULE_PARM_DESC(max_##name, "Most " what ", up to " __stringify(most))

CEILING(map_entries, 1073741824, "entries in a script's map");
/* A hit may keep interrupts off, and has to end long before the watchdog's 10 seconds. */
CEILING(steps, 100000000, "steps of a script for one hit");
CEILING(string, 8192, "bytes in a string that a script reads");
CEILING(script_mb, 1048576, "MiB for the maps and stacks of all scripts");
CEILING(frames, KSONDE_MAX_FRAMES, "frames in a stack");
CEILING(probes, KSONDE_MAX_SOURCES, "probes and other events in a session");
CEILING(active_returns, KSONDE_MAX_ACTIVE_RETURNS, "calls that a session follows at once");
