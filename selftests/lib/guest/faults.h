/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Makes each kernel allocation of a fixed sequence of commands fail in turn. Every command keeps
 * its own count from one pass to the next, and one that is refused is tried again at once with
 * its next allocation failing. So a pass tries many, where a whole session for each takes hours.
 */
#ifndef LIB_GUEST_FAULTS_H
#define LIB_GUEST_FAULTS_H

#include <stdint.h>

#include "base/error.h"

/* Evaluates @command, which gives an error or NULL. Outside a pass, that is all. */
#define with_faults(command)                    \
	({                                      \
		struct error *error_;           \
		do {                            \
			faults_arm();           \
			error_ = (command);     \
		} while (faults_retry(error_)); \
		error_;                         \
	})

void faults_begin_pass(void);
/* Returns how many allocations failed. After a pass with none, the counts start again. */
uint64_t faults_end_pass(void);

void faults_arm(void);
bool faults_retry(struct error *error);

#endif
