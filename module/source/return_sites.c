// SPDX-License-Identifier: GPL-2.0-only
#include "source/return_sites.h"

#include <linux/hashtable.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "compat/errand.h"
#include "compat/user_code.h"

/* An errand is replaced as soon as it runs, so these cover the threads that have yet to start one. */
#define SPARE_ERRANDS 64
#define SWEEP_INTERVAL HZ

struct return_site {
	struct hlist_node node;
	struct list_head swept;
	struct mm_struct *mm;
	unsigned long address;
	const struct ks_source *source;
	struct ks_user_calls *calls;
	struct ks_uprobe probe; /* without an inode if there can be no probe */
	struct path path;
	bool in_go;
	bool is_replaced; /* other code has been mapped there */
};

struct ks_return_sites {
	struct kref references; /* the session's, and each errand's */
	struct mutex lock; /* for changes to the table; handlers read it under RCU */
	bool is_stopped;
	u32 count;
	struct ks_user_calls *calls;
	struct workqueue_struct *workqueue;
	struct delayed_work sweep;
	struct placing *spares[SPARE_ERRANDS];
	DECLARE_HASHTABLE(table, 10);
};

struct placing {
	struct ks_errand errand;
	struct ks_return_sites *sites;
	struct ks_departure departure; /* without a source in a spare */
	bool in_go;
};

static struct return_site *site_of(struct uprobe_consumer *consumer)
{
	return container_of(consumer, struct return_site, probe.consumer);
}

static int on_arrival(struct uprobe_consumer *consumer, struct pt_regs *regs KS_UPROBE_DATA)
{
	const struct return_site *site = site_of(consumer);

	if (site->mm != current->mm)
		return 0;
	preempt_disable();
	ks_user_call_arrive(&(struct ks_user_hit){ site->calls, regs, site->in_go });
	preempt_enable();
	return 0;
}

static bool wants_breakpoint(struct uprobe_consumer *consumer,
			     KS_UPROBE_FILTER_CONTEXT struct mm_struct *mm)
{
	return site_of(consumer)->mm == mm;
}

static unsigned long hash_of(unsigned long address)
{
	return (unsigned long)current->mm + address;
}

/* With preemption off or under the lock. Each source has its own, which goes when it is muted. */
static struct return_site *find(struct ks_return_sites *sites, const struct ks_departure *departure)
{
	struct return_site *site;

	hash_for_each_possible_rcu_notrace(sites->table, site, node,
					   hash_of(departure->return_address))
		if (site->address == departure->return_address && site->mm == current->mm &&
		    site->source == departure->source && !READ_ONCE(site->is_replaced))
			return site;
	return NULL;
}

static void free_site(struct return_site *site)
{
	iput(site->probe.inode);
	path_put(&site->path);
	mmdrop(site->mm);
	kfree(site);
}

static bool is_needless(const struct ks_return_sites *sites, const struct return_site *site)
{
	return sites->is_stopped || site->is_replaced || !atomic_read(&site->mm->mm_users) ||
	       READ_ONCE(site->source->muted);
}

static void remove_needless(struct ks_return_sites *sites)
{
	struct return_site *site, *next;
	struct hlist_node *spare;
	LIST_HEAD(swept);
	size_t bucket;

	mutex_lock(&sites->lock);
	hash_for_each_safe(sites->table, bucket, spare, site, node) {
		if (!is_needless(sites, site))
			continue;
		hash_del_rcu(&site->node);
		list_add(&site->swept, &swept);
		sites->count--;
	}
	if (sites->count)
		queue_delayed_work(sites->workqueue, &sites->sweep, SWEEP_INTERVAL);
	mutex_unlock(&sites->lock);
	if (list_empty(&swept))
		return;

	list_for_each_entry(site, &swept, swept) {
		if (site->probe.inode)
			ks_uprobe_unregister(&site->probe);
		cond_resched();
	}
	ks_uprobes_wait();
	synchronize_rcu();
	list_for_each_entry_safe(site, next, &swept, swept)
		free_site(site);
}

static void sweep(struct work_struct *work)
{
	remove_needless(container_of(work, struct ks_return_sites, sweep.work));
}

/* The kernel puts breakpoints only in private mappings of files that are not writable. */
static struct file *get_code_file(unsigned long address, loff_t *offset)
{
	struct vm_area_struct *vma;
	struct file *file = NULL;

	if (mmap_read_lock_killable(current->mm))
		return NULL;
	vma = vma_lookup(current->mm, address);
	if (vma && vma->vm_file &&
	    (vma->vm_flags & (VM_EXEC | VM_WRITE | VM_MAYSHARE | VM_HUGETLB)) == VM_EXEC) {
		file = get_file(vma->vm_file);
		*offset = ((loff_t)vma->vm_pgoff << PAGE_SHIFT) + (address - vma->vm_start);
	}
	mmap_read_unlock(current->mm);
	return file;
}

/*
 * Registering reads the file while it holds up every fork, so the file must not be one that a
 * user's own server can leave unanswered. And a return address that no call has left, such as a
 * signal handler's, may be code that an unwinder recognises by its bytes.
 */
static bool can_probe(struct file *file, loff_t offset)
{
	const struct inode *inode = file_inode(file);
	loff_t before = offset - KS_LONGEST_CALL;
	u8 code[KS_LONGEST_CALL];

	return S_ISREG(inode->i_mode) && !str_has_prefix(inode->i_sb->s_type->name, "fuse") &&
	       before >= 0 && kernel_read(file, code, sizeof(code), &before) == sizeof(code) &&
	       ks_ends_in_call(code);
}

static void add_probe(struct return_site *site, struct file *file, loff_t offset)
{
	site->probe.inode = file_inode(file);
	site->probe.offset = offset;
	site->probe.consumer.handler = on_arrival;
	site->probe.consumer.filter = wants_breakpoint;
	if (ks_uprobe_register_at_once(&site->probe)) {
		site->probe.inode = NULL;
		return;
	}
	ihold(site->probe.inode);
	site->path = file->f_path;
	path_get(&site->path);
}

/* Returns whether the probe is in place. Without a @file, it notes that there can be none. */
static bool add_site(const struct placing *placing, struct file *file, loff_t offset)
{
	struct ks_return_sites *sites = placing->sites;
	struct return_site *site = find(sites, &placing->departure);

	lockdep_assert_held(&sites->lock);
	if (site && (!site->probe.inode || (file && site->probe.inode == file_inode(file) &&
					    site->probe.offset == offset)))
		return site->probe.inode;
	if (site)
		WRITE_ONCE(site->is_replaced, true);
	site = sites->count < KSONDE_MAX_RETURN_SITES ? kzalloc(sizeof(*site), GFP_KERNEL) : NULL;
	if (!site)
		return false;
	site->mm = current->mm;
	mmgrab(site->mm);
	site->address = placing->departure.return_address;
	site->source = placing->departure.source;
	site->calls = sites->calls;
	site->in_go = placing->in_go;
	if (file)
		add_probe(site, file, offset);
	hash_add_rcu(sites->table, &site->node, hash_of(site->address));
	sites->count++;
	queue_delayed_work(sites->workqueue, &sites->sweep, SWEEP_INTERVAL);
	return site->probe.inode;
}

static void place(const struct placing *placing, u64 start)
{
	const struct ks_departure *departure = &placing->departure;
	struct ks_return_sites *sites = placing->sites;
	loff_t offset = 0;
	struct file *file = get_code_file(departure->return_address, &offset);
	bool is_fit = file && can_probe(file, offset);

	mutex_lock(&sites->lock);
	/* Once it is stopped, the session's calls and sources may be gone. */
	if (!sites->is_stopped) {
		bool is_placed = add_site(placing, is_fit ? file : NULL, offset);

		preempt_disable();
		ks_user_call_discount(sites->calls, &departure->key, ktime_get_ns() - start);
		if (!is_placed)
			ks_user_call_lose(sites->calls, &departure->key);
		preempt_enable();
	}
	mutex_unlock(&sites->lock);
	if (file)
		fput(file);
}

static void dismiss_spares(struct ks_return_sites *sites)
{
	size_t i;

	for (i = 0; i < SPARE_ERRANDS; i++) {
		struct placing *spare = xchg(&sites->spares[i], NULL);

		if (spare)
			ks_errand_dismiss(&spare->errand);
	}
}

static void run_errand(struct ks_errand *errand);

/* Fills the empty slots of spare errands. One that stays empty is filled by a later errand. */
int ks_return_sites_prepare(struct ks_return_sites *sites)
{
	size_t i;

	for (i = 0; i < SPARE_ERRANDS && !READ_ONCE(sites->is_stopped); i++) {
		struct placing *spare;

		if (READ_ONCE(sites->spares[i]))
			continue;
		spare = kzalloc(sizeof(*spare), GFP_KERNEL);
		if (!spare || ks_errand_init(&spare->errand, run_errand)) {
			kfree(spare);
			return -ENOMEM;
		}
		spare->sites = sites;
		kref_get(&sites->references);
		if (cmpxchg(&sites->spares[i], NULL, spare))
			ks_errand_dismiss(&spare->errand);
		/* Either this sees the stop, or the stop sees the spare: both exchanges are barriers. */
		else if (READ_ONCE(sites->is_stopped))
			dismiss_spares(sites);
	}
	return 0;
}

static void run_errand(struct ks_errand *errand)
{
	struct placing *placing = container_of(errand, struct placing, errand);
	u64 start = ktime_get_ns();

	if (placing->departure.source) {
		ks_return_sites_prepare(placing->sites);
		/* A thread that was killed meanwhile runs this after it has lost its memory. */
		if (current->mm)
			place(placing, start);
	}
	ks_return_sites_put(placing->sites);
	kfree(placing);
}

static bool send_errand(struct ks_return_sites *sites, const struct ks_departure *departure,
			bool in_go)
{
	size_t i;

	for (i = 0; i < SPARE_ERRANDS; i++) {
		struct placing *placing = xchg(&sites->spares[i], NULL);

		if (!placing)
			continue;
		placing->departure = *departure;
		placing->in_go = in_go;
		ks_errand_send(&placing->errand);
		return true;
	}
	return false;
}

void ks_return_site_watch(struct ks_return_sites *sites, const struct ks_departure *departure,
			  bool in_go)
{
	const struct return_site *site = find(sites, departure);

	if (site && site->probe.inode && ks_has_breakpoint(site->address))
		return;
	if ((site && !site->probe.inode) || !send_errand(sites, departure, in_go))
		ks_user_call_lose(sites->calls, &departure->key);
}

struct ks_return_sites *ks_return_sites_create(struct ks_user_calls *calls,
					       struct workqueue_struct *workqueue)
{
	struct ks_return_sites *sites = kvzalloc(sizeof(*sites), GFP_KERNEL);

	if (!sites)
		return NULL;
	kref_init(&sites->references);
	mutex_init(&sites->lock);
	INIT_DELAYED_WORK(&sites->sweep, sweep);
	sites->calls = calls;
	sites->workqueue = workqueue;
	return sites;
}

void ks_return_sites_stop(struct ks_return_sites *sites)
{
	if (!sites)
		return;
	mutex_lock(&sites->lock);
	WRITE_ONCE(sites->is_stopped, true);
	mutex_unlock(&sites->lock);
	dismiss_spares(sites);
	/* A sweep that is running has taken sites out of the table, and must finish with them. */
	cancel_delayed_work_sync(&sites->sweep);
	remove_needless(sites);
}

static void release(struct kref *references)
{
	kvfree(container_of(references, struct ks_return_sites, references));
}

void ks_return_sites_put(struct ks_return_sites *sites)
{
	if (sites)
		kref_put(&sites->references, release);
}
