/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Probes on the instructions that calls return to, for calls that go on in code whose exits are
 * not known, as after a tail call through the PLT. The first such call from each place waits while
 * its own thread puts the probe there.
 *
 * The address comes from the target, which could make one up. So each probe is for the one address
 * space that named it, and goes when that does.
 */
#ifndef KS_SOURCE_UPROBE_RETURN_SITES_H
#define KS_SOURCE_UPROBE_RETURN_SITES_H

#include "source/uprobe/calls.h"

/* It uses @calls until it is stopped and ks_hooks_wait() has returned. */
struct ks_return_sites *ks_return_sites_create(struct ks_user_calls *calls,
					       struct workqueue_struct *workqueue);
/* Before the first watch. It may be repeated. */
int ks_return_sites_prepare(struct ks_return_sites *sites);
/* Removes the probes and waits for their handlers. Nothing may ask for more by then. */
void ks_return_sites_stop(struct ks_return_sites *sites);
/* A thread that was about to place a probe may keep the memory a little longer. */
void ks_return_sites_put(struct ks_return_sites *sites);

/*
 * Sees to it that the frame's return is seen, or else ends the frame as unseen.
 * In a uprobe's handler, with preemption off.
 */
void ks_return_site_watch(struct ks_return_sites *sites, const struct ks_departure *departure,
			  bool in_go);

#endif
