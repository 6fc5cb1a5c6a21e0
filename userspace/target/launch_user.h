/* SPDX-License-Identifier: GPL-2.0-only */
/* Whom a COMMAND runs as. */
#ifndef TARGET_LAUNCH_USER_H
#define TARGET_LAUNCH_USER_H

#include "base/error.h"

/*
 * Takes on the ids, groups and home of @user, a name or a uid, for good. NULL is whoever
 * typed sudo, and changes nothing outside sudo.
 */
struct error *launch_become_user(const char *user) MUST_CHECK;

#endif
