/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether the two sides of a comparison are good enough for a check to pass or to fail on them. */
#ifndef PROFILE_EVIDENCE_H
#define PROFILE_EVIDENCE_H

#include "base/system.h"
#include "profile/comparison.h"

/* Adds a line for each reason why one side is unfit for any comparison. */
void evidence_check_side(const struct selection *selection, string_list *doubts);
/* Adds one for each reason why it cannot be told whether something grew by more than @percent. */
void evidence_check_comparison(const struct comparison *comparison, double percent,
			       string_list *doubts);

#endif
