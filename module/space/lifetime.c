// SPDX-License-Identifier: GPL-2.0-only
/* Makes and frees a session's set of address spaces. */
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "space/space.h"

struct ks_spaces *ks_spaces_create(const struct ks_spaces_config *config)
{
	struct ks_spaces *spaces = kvzalloc(sizeof(*spaces), GFP_KERNEL);

	if (!spaces)
		return NULL;
	spaces->target = config->target;
	spaces->journal = config->journal;
	spaces->workqueue = config->workqueue;
	spin_lock_init(&spaces->lock);
	mutex_init(&spaces->scan_lock);
	INIT_DELAYED_WORK(&spaces->tick, ks_spaces_tick);
	ks_files_init(&spaces->files, config->journal, config->table_quota);
	if (!config->keeps_paths || !ks_files_keep_paths(&spaces->files))
		return spaces;
	ks_spaces_destroy(spaces);
	return NULL;
}

void ks_spaces_destroy(struct ks_spaces *spaces)
{
	struct hlist_node *next;
	struct ks_space *space;
	int bucket;

	if (!spaces)
		return;
	cancel_delayed_work_sync(&spaces->tick);
	hash_for_each_safe(spaces->table, bucket, next, space, node) {
		ks_mappings_put(&spaces->files, rcu_dereference_protected(space->mappings, true));
		mmdrop(space->mm);
		kfree(space);
	}
	ks_files_release(&spaces->files);
	kvfree(spaces);
}
