/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads ranks from /proc. That takes a process's mmap lock, which one that is stuck may hold for ever. */
#ifndef RESOLVE_RANK_READER_H
#define RESOLVE_RANK_READER_H

#include "base/memory.h"

#define NO_RANK UINT32_MAX

/* False if the process has no environment: it has ended, or is in the middle of an exec. */
bool rank_read(uint32_t pid, uint32_t *rank);
/* These have a number from Slurm too, but their work is no rank's. */
bool rank_is_launcher(const char *name, size_t most);

#endif
