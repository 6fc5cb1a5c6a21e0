/* SPDX-License-Identifier: GPL-2.0-only */
/* The options for TARGET and the run's bounds, which the measuring verbs share. */
#ifndef CLI_TARGET_H
#define CLI_TARGET_H

#include <argp.h>

#include "target/target.h"

/*
 * An argp child whose input is a zeroed struct target_options. It takes -p, -t, -C, -a, -d
 * and every argument, uses help groups 10 and 11, and insists on some target.
 */
extern const struct argp cli_target_argp;

/* argp_parse() for a verb with that child: the options end where COMMAND starts. */
void cli_target_parse(const struct argp *argp, int argc, char **argv, void *input);

/* Prints and frees @error. Returns the exit status: 125, 126 or 127 with a COMMAND, else 1. */
int cli_target_fail(const struct target_options *options, struct error *error);
/* The same for wrong usage, such as an unknown event: 125 with a COMMAND, else 2. */
int cli_target_misuse(const struct target_options *options, struct error *error);

#endif
