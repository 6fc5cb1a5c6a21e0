/* SPDX-License-Identifier: GPL-2.0-only */
/* ksonde/sessions/N/ in debugfs. */
#ifndef KS_INTERFACE_DEBUGFS_H
#define KS_INTERFACE_DEBUGFS_H

#include "session/session.h"

/* Fills in @host's directory and files. If debugfs is off, creating a session says so. */
void ks_debugfs_init(struct ks_session_host *host);
void ks_debugfs_exit(void);
void ks_debugfs_add_script_files(struct ks_session *session);

#endif
