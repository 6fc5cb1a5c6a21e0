/* SPDX-License-Identifier: GPL-2.0-only */
/* /proc/ksonde. */
#ifndef KS_INTERFACE_PROCFS_H
#define KS_INTERFACE_PROCFS_H

int ks_procfs_init(void);
void ks_procfs_exit(void);

#endif
