// SPDX-License-Identifier: GPL-2.0-only
#include "lib/reports.h"

#include "lib/run.h"

yajl_val reported_json(const char *arguments)
{
	return json_parse(run_shell("ksonde report --json %s", arguments).out);
}

char *reported_table(const char *arguments)
{
	return reported_rows(1000, arguments);
}

char *reported_rows(int most, const char *arguments)
{
	return run_shell("TZ=UTC ksonde report %s | sed -n 4,%dp", arguments, most + 3).out;
}

char *exported_folded(const char *arguments)
{
	return run_shell("TZ=UTC ksonde export -f folded %s | LC_ALL=C sort", arguments).out;
}
