/* SPDX-License-Identifier: GPL-2.0-only */
/* A session: its parts, its states, and the order in which they come and go. */
#ifndef KS_SESSION_SESSION_H
#define KS_SESSION_SESSION_H

#include <linux/kref.h>

#include "event/script.h"
#include "source/source.h"
#include "space/modules.h"

/* As user space sent it. A size of 0 takes the default. */
struct ks_session_config {
	enum ksonde_mode mode;
	struct ks_target_config target;
	enum ksonde_unwind unwind;
	u32 max_frames;
	u32 copy_size;
	u32 buffer_size;
	u32 max_overhead;
	u64 table_quota;
	u32 uses;
	u32 active_returns;
	u32 call_paths;
	bool only_errors;
	u64 slower_than;
};

struct ks_session;

/* What a session needs of the module around it. */
struct ks_session_host {
	struct workqueue_struct *workqueue;
	int hotplug_state; /* with ks_session_cpu_online() as its callback */
	struct dentry *directory;
	const struct file_operations *cpu_file_operations;
	void (*add_files)(struct ks_session *session);
};

struct ks_session {
	/* Fixed once it is created. */
	bool whole;
	u32 id;
	u64 created_at;
	struct pid *owner;
	const struct ks_session_host *host;
	struct dentry *directory;
	struct ks_target target;
	struct ks_pipeline pipeline;
	struct ks_journal *journal; /* NULL if there are no records */
	struct ks_source_context context;

	/* Serialises changes. Readers of the status do without it: sources are only ever added. */
	struct mutex lock;
	enum ksonde_state state;
	struct xarray sources;
	u32 source_count;
	u32 attached; /* so many of them */
	bool started;
	bool detached; /* set without the lock */
	struct ks_upload upload;
	struct ks_module_watch modules;

	struct hlist_node hotplug;
	cpumask_var_t arrived_cpus;
	struct work_struct arrival_work;
	u64 cpus_dropped;
	struct irq_work overloaded;
	struct work_struct overload_work;

	/* The registry's. */
	struct kref references;
	const struct net *owner_net;
	u32 owner_port;
	struct list_head list;
	struct work_struct orphan_work;
};

static inline bool ks_mode_only_counts(enum ksonde_mode mode)
{
	return mode >= KSONDE_MODE_COUNT && mode <= KSONDE_MODE_COUNT_PER_THREAD;
}

/* For the calling process. It comes with one reference. */
struct ks_session *ks_session_create(const struct ks_session_host *host, u32 id,
				     const struct ks_session_config *config,
				     struct netlink_ext_ack *why);
/* Makes the parts of a new session that depend on @config. */
int ks_session_set_up(struct ks_session *session, const struct ks_session_config *config,
		      struct netlink_ext_ack *why);
/* Once, before the last put: stops it and removes its files. Open ones then fail. */
void ks_session_shut_down(struct ks_session *session);
void ks_session_get(struct ks_session *session);
/* May sleep. */
void ks_session_put(struct ks_session *session);

/* A detached session is everyone's. */
bool ks_session_is_callers(const struct ks_session *session);
int ks_session_add_source(struct ks_session *session, const struct ks_source_config *config,
			  u32 *number, struct netlink_ext_ack *why);
/* Arms sources for a tenth of a second, ahead of the start. @attached counts those done. */
int ks_session_attach(struct ks_session *session, u32 *attached, struct netlink_ext_ack *why);
int ks_session_start(struct ks_session *session, struct netlink_ext_ack *why);
int ks_session_mute(struct ks_session *session, u32 number, struct netlink_ext_ack *why);
void ks_session_stop(struct ks_session *session);
/* Stops it after its sources' last events. Not from a work. */
void ks_session_finish(struct ks_session *session);
int ks_session_cpu_online(unsigned int cpu, struct hlist_node *node);

#endif
