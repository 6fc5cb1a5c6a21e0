// SPDX-License-Identifier: GPL-2.0-only
/* The same code as prey at the same offsets, with a larger frame. */
#define PREY_FRAME_WORDS 8

#include "prey.c" /* NOLINT(bugprone-suspicious-include) */
