/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef EXPORT_PROGRAM_NAME_H
#define EXPORT_PROGRAM_NAME_H

#include "profile/profile.h"

/* A run's command without its folders and arguments. A target such as "pid 42" stays. Free it. */
char *program_name(const struct profile *profile, const struct profile_run *run);

#endif
