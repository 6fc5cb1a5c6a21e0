// SPDX-License-Identifier: GPL-2.0-only
#include "source/uprobe/return_sites.h"

#include <linux/delay.h>
#include <linux/hashtable.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "compat/errand.h"
#include "source/uprobe/return_code.h"

/* An errand is replaced as soon as it runs, so these cover the threads that have yet to start one. */
#define SPARE_ERRANDS 64
#define SWEEP_INTERVAL HZ
#define LONGEST_SWEEP_NS \
	(10 * NSEC_PER_MSEC) /* threads of the target may be waiting for the lock */
#define LONGEST_WAIT (2 * HZ)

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
	const struct return_site *site = site_of(consumer);

	return site->mm == mm && !ks_uprobe_is_outdated(&site->probe);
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
	       READ_ONCE(site->source->muted) ||
	       (site->probe.inode && ks_uprobe_is_outdated(&site->probe));
}

static void remove_needless(struct ks_return_sites *sites)
{
	struct return_site *site, *next;
	struct hlist_node *spare;
	bool is_overdue = false;
	LIST_HEAD(swept);
	size_t bucket;
	u64 deadline;

	mutex_lock(&sites->lock);
	deadline = sites->is_stopped ? U64_MAX : ktime_get_ns() + LONGEST_SWEEP_NS;
	hash_for_each_safe(sites->table, bucket, spare, site, node) {
		if (is_overdue || !is_needless(sites, site))
			continue;
		hash_del_rcu(&site->node);
		if (site->probe.inode)
			ks_uprobe_unregister(&site->probe);
		cond_resched();
		list_add(&site->swept, &swept);
		sites->count--;
		is_overdue = ktime_get_ns() > deadline;
	}
	if (sites->count)
		queue_delayed_work(sites->workqueue, &sites->sweep,
				   is_overdue ? 1 : SWEEP_INTERVAL);
	mutex_unlock(&sites->lock);
	if (list_empty(&swept))
		return;

	ks_uprobes_wait();
	synchronize_rcu();
	list_for_each_entry_safe(site, next, &swept, swept)
		free_site(site);
}

static void sweep(struct work_struct *work)
{
	struct ks_return_sites *sites = container_of(work, struct ks_return_sites, sweep.work);

	remove_needless(sites);
	/* The target's own threads may have been short of memory or files. */
	ks_return_sites_prepare(sites);
}

/* While a probe from before a file was overwritten stays, a new one would get its instruction. */
static bool has_outdated_probe(struct ks_return_sites *sites, const struct ks_return_code *code)
{
	const struct return_site *site;
	size_t bucket;

	hash_for_each(sites->table, bucket, site, node)
		if (site->probe.offset == code->offset &&
		    site->probe.inode == file_inode(code->file) &&
		    ks_uprobe_is_outdated(&site->probe))
			return true;
	return false;
}

static void add_probe(struct return_site *site, const struct ks_return_code *code)
{
	site->probe.inode = file_inode(code->file);
	site->probe.offset = code->offset;
	site->probe.consumer.handler = on_arrival;
	site->probe.consumer.filter = wants_breakpoint;
	if (ks_uprobe_register_at_once(&site->probe)) {
		site->probe.inode = NULL;
		return;
	}
	ihold(site->probe.inode);
	site->path = code->file->f_path;
	path_get(&site->path);
}

/* Returns whether the probe is registered. A site without one notes that there can be none. */
static bool add_site(const struct placing *placing, const struct ks_return_code *code)
{
	struct ks_return_sites *sites = placing->sites;
	struct return_site *site = find(sites, &placing->departure);

	lockdep_assert_held(&sites->lock);
	if (code->file && has_outdated_probe(sites, code))
		return false;
	if (site && (!site->probe.inode || (code->file && site->probe.offset == code->offset &&
					    site->probe.inode == file_inode(code->file))))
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
	if (code->file)
		add_probe(site, code);
	hash_add_rcu(sites->table, &site->node, hash_of(site->address));
	sites->count++;
	queue_delayed_work(sites->workqueue, &sites->sweep, SWEEP_INTERVAL);
	return site->probe.inode;
}

/*
 * The thread may hold one of its process's few slots for stepping. Another may be waiting for a
 * slot in a read section of RCU, whose end a failed registration waits for under this lock.
 */
static bool lock_in_time(struct mutex *lock)
{
	unsigned long deadline = jiffies + LONGEST_WAIT;

	while (!mutex_trylock(lock)) {
		if (fatal_signal_pending(current) || time_after(jiffies, deadline))
			return false;
		usleep_range(50, 200);
	}
	return true;
}

static void place(const struct placing *placing, u64 start)
{
	const struct ks_departure *departure = &placing->departure;
	struct ks_return_sites *sites = placing->sites;
	struct ks_return_code code;
	bool is_placed = false;

	ks_return_code_find(&code, departure->return_address);
	if (lock_in_time(&sites->lock)) {
		is_placed = !sites->is_stopped && add_site(placing, &code);
		mutex_unlock(&sites->lock);
	}
	/* The process, or its debugger, can take a breakpoint away again. */
	is_placed = is_placed && ks_return_code_is_patched(&code, departure->return_address);
	if (code.file)
		fput(code.file);

	/* The session's calls go only after the stop and a grace period. */
	preempt_disable();
	if (!READ_ONCE(sites->is_stopped)) {
		ks_user_call_discount(sites->calls, &departure->key, ktime_get_ns() - start);
		if (!is_placed)
			ks_user_call_lose(sites->calls, &departure->key);
	}
	preempt_enable();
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
	/* A sweep that is running has taken sites out of the table, and must finish with them. */
	cancel_delayed_work_sync(&sites->sweep);
	dismiss_spares(sites);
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
