/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What torture scenarios share. Each runs for $KSONDE_SECONDS, or one, and at least for a few
 * rounds. Its choices follow from $KSONDE_SEED, or 1; its races do not.
 */
#ifndef LIB_GUEST_TORTURE_H
#define LIB_GUEST_TORTURE_H

#include <stdint.h>

#include "lib/run.h"

#define pick_from(array) ((array)[pick(sizeof(array) / sizeof((array)[0]))])

/* Starts the clock and the dice. @who tells apart scenarios, and the processes of one. */
void torture_begin(unsigned int who);
/* Counts a round, if there is time for another. */
bool torture_goes_on(void);
/* Prints how much was done. */
void torture_end(const char *rounds, uint64_t count, const char *counted);

/* From 0 to @limit - 1. */
uint32_t pick(uint32_t limit);
/* Often at an edge of some range. */
uint64_t pick_number(void);

/* Forks, execs, threads, dlopens and sleeps until it is finished. */
struct started start_storm(void);
void set_second_cpu_online(bool online);
void set_prey_gone(bool gone);
/* Waits for the sessions of owners that have died to go. */
bool no_session_is_left(void);
/* Ends the case with a message, from any process of it, unless @holds. */
void insist(bool holds, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
