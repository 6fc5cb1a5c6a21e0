/* SPDX-License-Identifier: GPL-2.0-only */
/* What procfs, sysfs and the cgroup hierarchy say of a target. */
#ifndef TARGET_LOOKUP_H
#define TARGET_LOOKUP_H

#include "target/target.h"

/* Fails for an offline CPU. */
struct error *target_check_cpus(const id_list *cpus) MUST_CHECK;
/* Opens the cgroup of --cgroup or --cgroup-of. Free @path also after a failure. */
struct error *target_open_cgroup(const struct target_options *options, char **path,
				 int *fd) MUST_CHECK;

/* A descriptor that becomes readable when the process has exited. */
struct error *target_open_process(uint32_t pid, int *fd) MUST_CHECK;
/* A descriptor for target_thread_lives(), which a reused tid does not fool. */
struct error *target_open_thread(uint32_t tid, int *fd) MUST_CHECK;
bool target_thread_lives(int fd);

#endif
