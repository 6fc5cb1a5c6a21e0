// SPDX-License-Identifier: GPL-2.0-only
#include "space/table.h"

#include <linux/mm.h>
#include <linux/slab.h>

#include "compat/arch.h"

/* Of the table: about eight rows. */
#define BYTES_PER_SLICE 48

static u32 most_slices(u32 size)
{
	return size / BYTES_PER_SLICE + 1;
}

static u64 cost_of(u32 size)
{
	return sizeof(struct ks_table) + ALIGN((u64)size, sizeof(u32)) +
	       (most_slices(size) + 1) * sizeof(u32);
}

static void cut_into_slices(struct ks_table *table)
{
	const u32 *starts = table->parts.starts, last_row = table->parts.row_count - 1;
	u32 row = 0, bits = 0;
	u64 slice;

	while ((u64)starts[last_row] >> bits >= most_slices(table->size))
		bits++;
	table->slices = (u32 *)(table->bytes + ALIGN(table->size, sizeof(u32)));
	table->slice_bits = bits;
	table->last_slice = (u64)starts[last_row] >> bits;
	for (slice = 0; slice <= table->last_slice + 1; slice++) {
		while (row < last_row && starts[row + 1] <= slice << bits)
			row++;
		table->slices[slice] = row;
	}
}

void ks_tables_init(struct ks_tables *tables, u64 quota)
{
	mutex_init(&tables->lock);
	xa_init(&tables->ids);
	tables->quota = quota;
}

void ks_tables_release(struct ks_tables *tables)
{
	struct ks_table *table;
	unsigned long id;

	xa_for_each(&tables->ids, id, table)
		ks_table_put(table);
	xa_destroy(&tables->ids);
}

static int create(struct ks_tables *tables, u32 size, u32 *id, struct netlink_ext_ack *why)
{
	u64 cost = cost_of(size);
	struct ks_table *table;
	int error;

	if (atomic64_read(&tables->bytes) + cost > tables->quota || cost > INT_MAX)
		return ks_refuse(why, -EDQUOT, "the session's quota for unwind tables is used up");
	if (cost / PAGE_SIZE > si_mem_available() / 4)
		return ks_refuse(why, -EDQUOT, "too little free memory for another unwind table");
	table = kvmalloc(cost, GFP_KERNEL | __GFP_NOWARN);
	if (!table)
		return -ENOMEM;
	*table = (struct ks_table){ .owner = tables, .size = size };
	refcount_set(&table->references, 1);
	atomic64_add(cost, &tables->bytes);

	*id = ++tables->last_id;
	error = xa_insert(&tables->ids, *id, table, GFP_KERNEL);
	if (error)
		ks_table_put(table);
	return error;
}

int ks_table_begin(struct ks_tables *tables, u32 size, u32 *id, struct netlink_ext_ack *why)
{
	int error;

	mutex_lock(&tables->lock);
	error = create(tables, size, id, why);
	mutex_unlock(&tables->lock);
	return error;
}

int ks_table_write(struct ks_tables *tables, u32 id, const void *data, u32 size,
		   struct netlink_ext_ack *why)
{
	struct ks_table *table;
	int error = 0;

	mutex_lock(&tables->lock);
	table = xa_load(&tables->ids, id);
	if (!table) {
		error = ks_refuse(why, -ENOENT, "no such table");
	} else if (table->committed || size > table->size - table->written) {
		error = ks_refuse(why, -EINVAL, "more data than the table has room for");
	} else {
		memcpy(table->bytes + table->written, data, size);
		table->written += size;
	}
	mutex_unlock(&tables->lock);
	return error;
}

int ks_table_commit(struct ks_tables *tables, u32 id, struct netlink_ext_ack *why)
{
	struct ks_table *table;
	const char *fault;

	mutex_lock(&tables->lock);
	table = xa_load(&tables->ids, id);
	if (!table || table->committed)
		fault = "no such table is being written";
	else if (table->written != table->size)
		fault = "the table has not been written whole";
	else
		fault = ksonde_table_validate(table->bytes, table->size, KS_MACHINE, &table->parts);
	if (!fault) {
		cut_into_slices(table);
		table->committed = true;
	}
	mutex_unlock(&tables->lock);
	return fault ? ks_refuse(why, -EINVAL, fault) : 0;
}

int ks_table_drop(struct ks_tables *tables, u32 id, struct netlink_ext_ack *why)
{
	struct ks_table *table;

	mutex_lock(&tables->lock);
	table = xa_erase(&tables->ids, id);
	mutex_unlock(&tables->lock);
	if (!table)
		return ks_refuse(why, -ENOENT, "no such table");
	ks_table_put(table);
	return 0;
}

struct ks_table *ks_table_get(struct ks_tables *tables, u32 id)
{
	struct ks_table *table;

	mutex_lock(&tables->lock);
	table = xa_load(&tables->ids, id);
	if (table && table->committed)
		refcount_inc(&table->references);
	else
		table = NULL;
	mutex_unlock(&tables->lock);
	return table;
}

void ks_table_put(struct ks_table *table)
{
	if (!table || !refcount_dec_and_test(&table->references))
		return;
	atomic64_sub(cost_of(table->size), &table->owner->bytes);
	kvfree_rcu(table, rcu);
}
