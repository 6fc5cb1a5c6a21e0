/* SPDX-License-Identifier: GPL-2.0-only */
/* What ksonde prints of a recording. @arguments are words for the shell, and times are in UTC. */
#ifndef LIB_REPORTS_H
#define LIB_REPORTS_H

#include "lib/json_path.h"

yajl_val report_json(const char *arguments);
/* The text below the report's header: all of it, or its first lines. */
char *report_table(const char *arguments);
char *report_rows(int most, const char *arguments);
/* The folded export, sorted. */
char *report_folded(const char *arguments);

#endif
