/* SPDX-License-Identifier: GPL-2.0-only */
/* Suits the tool's own limits, signals and heap to collecting. */
#ifndef TARGET_OWN_PROCESS_H
#define TARGET_OWN_PROCESS_H

/* After COMMAND is forked, so that it inherits none of this. */
void own_process_set_up(void);

#endif
