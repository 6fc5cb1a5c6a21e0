/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TARGET_PROBE_SCOPE_H
#define TARGET_PROBE_SCOPE_H

#include "events/events.h"
#include "target/target.h"

/* Where a target's uprobes are looked up. What is wrong with it is left to target_open(). */
struct probe_scope target_probe_scope(const struct target_options *options);

#endif
