/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The tracepoints of single system calls. As perf events, each costs grace periods to put in and
 * to take out, and a record for each hit. So a session has one hook for all entries and one for
 * all exits.
 */
#ifndef KS_SOURCE_SYSCALL_H
#define KS_SOURCE_SYSCALL_H

#include "source/source.h"

struct ks_syscalls;

struct ks_syscalls *ks_syscalls_create(void);
/* After the sources' stop and ks_hooks_wait(). */
void ks_syscalls_destroy(struct ks_syscalls *syscalls);

/* Whether ks_syscall_type gives the same events for @config as ks_perf_type would. */
bool ks_is_plain_syscall(const struct ks_source_config *config);

extern const struct ks_source_type ks_syscall_type;

#endif
