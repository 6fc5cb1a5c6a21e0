/* SPDX-License-Identifier: GPL-2.0-only */
/* The commands that load, bind, run and detach a session's script. */
#ifndef KS_SESSION_SCRIPT_H
#define KS_SESSION_SCRIPT_H

#include "session/session.h"

/* NULL until it is loaded. It then lasts as long as the session. */
static inline struct ks_script *ks_session_script(struct ks_session *session)
{
	/* Pairs with its loading. */
	return smp_load_acquire(&session->pipeline.script);
}

/* Takes the next part of an image. */
int ks_session_load_script(struct ks_session *session, u32 whole_size, const void *part, u32 size,
			   struct netlink_ext_ack *why);

/* These need the script to be loaded. */
int ks_session_bind_programs(struct ks_session *session, const struct ksonde_binding *bindings,
			     u32 count, struct netlink_ext_ack *why);
int ks_session_run_program(struct ks_session *session, u32 program, struct netlink_ext_ack *why);
/* From now on nobody reads its journal or fetches its files, and no socket's close ends it. */
int ks_session_detach(struct ks_session *session, struct netlink_ext_ack *why);

#endif
