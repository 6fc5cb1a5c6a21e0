/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds an interpreter's loop, of which a stripped file may name only a part, or none. */
#ifndef RUNTIME_LOOP_H
#define RUNTIME_LOOP_H

#include "runtime/image.h"

/* The code of the function at @address, and its cold part, as a description has them. */
bool loop_find(const struct image *image, uint64_t address, struct ksonde_span loop[2]);
/* The address that the exported function @name ends by jumping to, or 0. */
uint64_t loop_tail_call_of(const struct image *image, const char *name);

#endif
