/* SPDX-License-Identifier: GPL-2.0-only */
/* A session's per-CPU sample buffers: the only user of relay. */
#ifndef KS_TRANSPORT_CHANNEL_H
#define KS_TRANSPORT_CHANNEL_H

#include <ksonde/control.h>
#include <ksonde/records.h>
#include <linux/fs.h>
#include <linux/poll.h>

#include "compat/refusal.h"

struct ks_channel;

struct ks_channel_config {
	u32 buffer_size; /* 0 for the default */
	u32 max_record_size; /* without a tail */
	struct dentry *directory;
	/* For the cpuK files. Their inodes' i_private is @file_data. */
	const struct file_operations *file_operations;
	void *file_data;
};

/* An optional end of a record, too large for scratch: it is written in place, if there is room. */
struct ks_tail {
	u32 most;
	/* Returns the bytes written, a multiple of 8. Interrupts are off. */
	u32 (*fill)(const struct ks_tail *tail, void *to, u32 room);
};

struct ks_channel *ks_channel_create(const struct ks_channel_config *config,
				     struct netlink_ext_ack *why);
/* Once no writer, reader or poller is left. */
void ks_channel_destroy(struct ks_channel *channel);
u32 ks_channel_buffer_size(const struct ks_channel *channel);
u32 ks_channel_block_size(const struct ks_channel *channel);

/*
 * From any context, with preemption off. Each counts the record in @accounts. A write gives
 * false if the record was lost, or was left for the writer that it interrupted.
 */
bool ks_channel_write(struct ks_channel *channel, const struct ksonde_record *record,
		      const struct ks_tail *tail, struct ksonde_accounts __percpu *accounts);
/* For a record that can be sent again later. It is counted nowhere, and displaces no sample. */
bool ks_channel_offer(struct ks_channel *channel, const struct ksonde_record *record);
void ks_channel_lose(struct ks_channel *channel, enum ksonde_loss cause,
		     struct ksonde_accounts __percpu *accounts);

void ks_channel_flush(struct ks_channel *channel);
/* After the last write: flushes, and tells pollers that no more will come. */
void ks_channel_end(struct ks_channel *channel);

/* For the file operations of cpuK. */
int ks_channel_cpu_of(const struct ks_channel *channel, const struct file *file);
ssize_t ks_channel_read(struct ks_channel *channel, unsigned int cpu, char __user *to, size_t room);
__poll_t ks_channel_poll(struct ks_channel *channel, unsigned int cpu, struct file *file,
			 poll_table *wait);

#endif
