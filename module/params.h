/* SPDX-License-Identifier: GPL-2.0-only */
/* The most that a session may ask for: module parameters, which root can change at any time. */
#ifndef KS_PARAMS_H
#define KS_PARAMS_H

#include "vm/image.h"

struct ks_params {
	u32 map_entries;
	u32 steps;
	u32 string;
	u32 script_mb; /* of all sessions together */
	u32 frames;
	u32 probes;
	u32 active_returns;
};

extern struct ks_params ks_params;

#define ks_param(name) READ_ONCE(ks_params.name)

#endif
