/* SPDX-License-Identifier: GPL-2.0-only */
/* What ksonde prints of a recording. @arguments are words for the shell, and times are in UTC. */
#ifndef LIB_REPORTS_H
#define LIB_REPORTS_H

#include "lib/json_path.h"

yajl_val reported_json(const char *arguments);
/* The text below the report's header: all of it, or its first lines. */
char *reported_table(const char *arguments);
char *reported_rows(int most, const char *arguments);
/* The folded export, sorted. */
char *exported_folded(const char *arguments);

#endif
