/* SPDX-License-Identifier: GPL-2.0-only */
/* Takes out of a profile what must not be shared: arguments, and where the kernel lies. */
#ifndef EXPORT_REDACT_H
#define EXPORT_REDACT_H

#include "profile/profile.h"

#define REDACTED_ADDRESS "[kernel address]"

/* Indices stay as they are, so a selection of @profile remains valid. */
void redact_profile(struct profile *profile);
/* Whether a value that the event returned must be left out too. */
bool redact_is_kernel_pointer(const struct profile_event *event, uint64_t returned);

#endif
