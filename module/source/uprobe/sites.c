// SPDX-License-Identifier: GPL-2.0-only
#include "source/uprobe/sites.h"

#include <linux/slab.h>
#include <linux/xarray.h>

#include "compat/user_code.h"
#include "source/uprobe/return_sites.h"

struct ks_user_sites {
	const struct ks_source_context *context;
	struct xarray by_offset;
	u32 count;
};

static struct ks_user_site *site_of(struct uprobe_consumer *consumer)
{
	return container_of(consumer, struct ks_user_site, probe.consumer);
}

static void enter(const struct ks_user_site *site, const struct ks_user_hit *hit)
{
	const struct ks_user_entry *entry;

	for (entry = site->counted; entry; entry = entry->next)
		if (!READ_ONCE(entry->source->muted))
			ks_event(&entry->source->origin, &(struct ks_hit){ hit->regs, 1 });
	if (site->followed)
		ks_user_call_enter(hit, site->followed);
}

/* A function that is followed itself ends the calls that jumped to it, with its own. */
static bool needs_return_site(const struct ks_user_site *site)
{
	const struct ks_user_site *target = site->target_site;

	if (site->roles & KS_SITE_NO_EXITS)
		return true;
	return site->roles & KSONDE_SITE_LAST_SEEN &&
	       !(target && READ_ONCE(target->followers) && target->in_go == site->in_go);
}

static noinline void jump(const struct ks_user_site *site, const struct ks_user_hit *hit)
{
	unsigned long base = instruction_pointer(hit->regs) - site->probe.offset;
	struct ks_departure departure;

	if (ks_user_call_jump(hit, site->target ? base + site->target : 0, &departure) &&
	    needs_return_site(site))
		ks_return_site_watch(site->context->return_sites, &departure, hit->in_go);
}

static void leave(const struct ks_user_site *site, const struct ks_user_hit *hit)
{
	struct pt_regs *regs = hit->regs;
	unsigned long address = ks_return_address(regs);

	ks_user_call_return(hit, address);
	/* At an entry, another tracer's uretprobe would be set up from the changed registers. */
	if (!site->followed && ks_may_emulate_return(regs, address) &&
	    ks_uprobe_is_last(&site->probe)) {
		instruction_pointer_set(regs, address);
		regs->sp += ks_return_pops(regs);
	}
}

static int on_hit(struct uprobe_consumer *consumer, struct pt_regs *regs KS_UPROBE_DATA)
{
	const struct ks_user_site *site = site_of(consumer);
	const struct ks_user_hit hit = { site->context->user_calls, regs, site->in_go };
	u32 roles = READ_ONCE(site->roles);
	bool ends_turn;

	preempt_disable();
	ends_turn = unlikely(roles & (KS_SITE_LOOP_START | KSONDE_SITE_LOOP_END)) &&
		    ks_user_loop_end_turn(&hit);
	if (!ends_turn)
		enter(site, &hit);
	if (unlikely(roles & (KSONDE_SITE_TAIL_CALL | KS_SITE_NO_EXITS)))
		jump(site, &hit);
	if (unlikely(roles & KSONDE_SITE_LOOP))
		ks_user_loop_begin_turn(&hit);
	if (roles & KSONDE_SITE_RETURN)
		leave(site, &hit);
	preempt_enable();
	return 0;
}

/* Other processes get no breakpoint, and so pay nothing. */
static bool wants_breakpoint(struct uprobe_consumer *consumer,
			     KS_UPROBE_FILTER_CONTEXT struct mm_struct *mm)
{
	struct ks_user_site *site = site_of(consumer);

	if (!ks_target_may_use(site->context->target, mm))
		return false;
	if (!ks_uprobe_is_outdated(&site->probe))
		return true;
	WRITE_ONCE(site->is_outdated, true);
	return false;
}

static struct ks_user_site *find(struct ks_user_sites *sites, const struct inode *inode,
				 loff_t offset)
{
	struct ks_user_site *site = xa_load(&sites->by_offset, offset);

	while (site && site->probe.inode != inode)
		site = site->next;
	return site;
}

struct ks_user_site *ks_user_site_at(struct ks_user_sites *sites, struct inode *inode,
				     loff_t offset, struct netlink_ext_ack *why)
{
	struct ks_user_site *site = find(sites, inode, offset), *next;

	if (site)
		return site;
	if (sites->count == KSONDE_MAX_SESSION_SITES)
		return ERR_PTR(ks_refuse(why, -ERANGE,
					 KS_LIMIT("the most in one session",
						  KSONDE_MAX_SESSION_SITES, "user instructions")));
	site = kzalloc(sizeof(*site), GFP_KERNEL);
	if (!site)
		return ERR_PTR(-ENOMEM);
	site->context = sites->context;
	site->probe.inode = inode;
	site->probe.offset = offset;
	site->probe.consumer.handler = on_hit;
	site->probe.consumer.filter = wants_breakpoint;
	next = xa_store(&sites->by_offset, offset, site, GFP_KERNEL);
	if (xa_is_err(next)) {
		kfree(site);
		return ERR_PTR(xa_err(next));
	}
	site->next = next;
	sites->count++;
	return site;
}

int ks_user_site_get(struct ks_user_site *site)
{
	struct ks_user_sites *sites = site->context->user_sites;

	/* Sources take sites only before the start, so none is registered a second time. */
	if (!site->users && !site->error) {
		site->target_site = site->target ? find(sites, site->probe.inode, site->target) :
						   NULL;
		site->error = ks_uprobe_register(&site->probe);
	}
	site->users += !site->error;
	return site->error;
}

void ks_user_site_put(struct ks_user_site *site)
{
	if (--site->users)
		return;
	ks_uprobe_unregister(&site->probe);
	site->error = -ESHUTDOWN;
}

struct ks_user_sites *ks_user_sites_create(const struct ks_source_context *context)
{
	struct ks_user_sites *sites = kzalloc(sizeof(*sites), GFP_KERNEL);

	if (!sites)
		return NULL;
	sites->context = context;
	xa_init(&sites->by_offset);
	return sites;
}

void ks_user_sites_destroy(struct ks_user_sites *sites)
{
	struct ks_user_site *site, *next;
	unsigned long offset;

	if (!sites)
		return;
	xa_for_each(&sites->by_offset, offset, next) {
		while ((site = next)) {
			next = site->next;
			kfree(site);
		}
	}
	xa_destroy(&sites->by_offset);
	kfree(sites);
}
