/* SPDX-License-Identifier: GPL-2.0-only */
/* What the module's journal says of address spaces and files. */
#ifndef RESOLVE_JOURNAL_H
#define RESOLVE_JOURNAL_H

#include "resolve/spaces.h"

/* False if @record is too short for its type. Other types are skipped. */
bool journal_apply(const struct ksonde_record *record, struct spaces *spaces, struct files *files);

#endif
