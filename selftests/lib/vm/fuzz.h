/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef LIB_VM_FUZZ_H
#define LIB_VM_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Offers any bytes to the verifier. If they pass, it runs the programs, reads the maps out in
 * every way, and aborts if a promise of bytecode.h is broken. Returns whether they passed.
 */
bool vm_fuzz(const uint8_t *image, size_t size);

#endif
