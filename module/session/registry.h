/* SPDX-License-Identifier: GPL-2.0-only */
/* The sessions that exist, and their end when the owner's socket closes. */
#ifndef KS_SESSION_REGISTRY_H
#define KS_SESSION_REGISTRY_H

#include "session/session.h"

/* Fills in @host's workqueue and hotplug state. */
int ks_registry_init(struct ks_session_host *host);
/* Waits for the teardown of sessions whose owners are gone. */
void ks_registry_exit(void);

/* These three give a reference. A session without a @net is the module's to destroy. */
struct ks_session *ks_registry_create(const struct net *net, u32 port,
				      const struct ks_session_config *config,
				      struct netlink_ext_ack *why);
struct ks_session *ks_registry_find(u32 id);
/* The one with the lowest id above @id, or NULL. */
struct ks_session *ks_registry_next(u32 id);

/* The caller has a reference. */
void ks_registry_destroy(struct ks_session *session);

#endif
