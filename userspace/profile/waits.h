/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a program waited: the last function of its own on each stack of a wait. */
#ifndef PROFILE_WAITS_H
#define PROFILE_WAITS_H

#include "profile/functions.h"

/* Each of the first three is a function, or NO_FUNCTION. */
struct wait_site {
	uint32_t own;
	uint32_t call; /* by which that left its own code, such as read */
	uint32_t kind; /* such as [sleeping] */
	struct cost cost;
};

/* It has no cost. @standings has a byte for each function, zero at first, for use by later calls. */
struct wait_site waits_site_of(const struct profile *profile, uint8_t *standings, uint32_t node);
/* The heaviest first. Free the result. */
struct wait_site *waits_find(const struct selection *selection, size_t *count);

#endif
