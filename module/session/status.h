/* SPDX-License-Identifier: GPL-2.0-only */
/* A session's accounts and counts, gathered for netlink, debugfs and procfs. */
#ifndef KS_SESSION_STATUS_H
#define KS_SESSION_STATUS_H

#include "compat/kernel.h"
#include "session/session.h"

#define KS_ABILITIES                                                                          \
	(KSONDE_CAN_PERF | KSONDE_CAN_UNWIND_TABLES | KSONDE_CAN_COUNT | KSONDE_CAN_OFF_CPU | \
	 KSONDE_CAN_TIME_CALLS | KSONDE_CAN_RUN_SCRIPTS |                                     \
	 (KS_CAN_PROBE_KERNEL ? KSONDE_CAN_KPROBE | KSONDE_CAN_KRETPROBE : 0) |               \
	 (IS_ENABLED(CONFIG_UPROBES) ? KSONDE_CAN_UPROBE : 0))

/* In these, @cpu may be KSONDE_COUNT_ALL_CPUS. A running session changes meanwhile. */
void ks_source_status(struct ks_source *source, u32 cpu, struct ksonde_source_status *status);
void ks_session_accounts(struct ks_session *session, u32 cpu, struct ksonde_accounts *accounts);
void ks_session_status(struct ks_session *session, struct ksonde_session_status *status);

u64 ks_accounts_lost(const struct ksonde_accounts *accounts);
const char *ks_state_name(enum ksonde_state state);

struct ks_counts {
	u32 count;
	u32 room;
	struct ksonde_count rows[];
};

/* Free the result with kvfree(). */
struct ks_counts *ks_session_counts(struct ks_session *session);

#endif
