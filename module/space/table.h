/* SPDX-License-Identifier: GPL-2.0-only */
/* A session's unwind tables: upload, validation and quota. */
#ifndef KS_SPACE_TABLE_H
#define KS_SPACE_TABLE_H

#include <ksonde/unwind_lookup.h>
#include <linux/mutex.h>
#include <linux/refcount.h>
#include <linux/xarray.h>

#include "compat/refusal.h"

/* Immutable once committed, and freed through RCU. */
struct ks_table {
	struct ksonde_table_parts parts;
	/* For each slice of the file, and after the last, the row that holds its first byte. */
	u32 *slices;
	u32 last_slice;
	u32 slice_bits;
	struct ks_tables *owner;
	refcount_t references;
	bool committed;
	u32 size;
	u32 written;
	struct rcu_head rcu;
	u8 bytes[] __aligned(8);
};

struct ks_tables {
	struct mutex lock; /* of uploads and the ids */
	struct xarray ids;
	u32 last_id;
	u64 quota;
	atomic64_t bytes;
};

void ks_tables_init(struct ks_tables *tables, u64 quota);
/* After the files have let go of theirs. */
void ks_tables_release(struct ks_tables *tables);

int ks_table_begin(struct ks_tables *tables, u32 size, u32 *id, struct netlink_ext_ack *why);
int ks_table_write(struct ks_tables *tables, u32 id, const void *data, u32 size,
		   struct netlink_ext_ack *why);
int ks_table_commit(struct ks_tables *tables, u32 id, struct netlink_ext_ack *why);
int ks_table_drop(struct ks_tables *tables, u32 id, struct netlink_ext_ack *why);

/* From any context. A search of the whole table would miss the cache at most of its steps. */
static inline const struct ksonde_rule *ks_table_find(const struct ks_table *table, u64 offset)
{
	u64 slice = min_t(u64, offset >> table->slice_bits, table->last_slice);
	u32 first = table->slices[slice];
	const struct ksonde_table_parts part = { table->parts.rules, table->parts.starts + first,
						 table->parts.row_rules + first,
						 table->slices[slice + 1] - first + 1 };

	return ksonde_table_find(&part, offset);
}

/* A committed table, or NULL. */
struct ks_table *ks_table_get(struct ks_tables *tables, u32 id);
/* Does not sleep. */
void ks_table_put(struct ks_table *table);

#endif
