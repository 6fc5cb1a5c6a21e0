/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The instructions in user files that a session probes. Each has one uprobe, however many sources
 * need it and for whatever. The session's lock guards all but the hits.
 */
#ifndef KS_SOURCE_UPROBE_SITES_H
#define KS_SOURCE_UPROBE_SITES_H

#include "compat/uprobe.h"
#include "source/uprobe/calls.h"

/* Roles beside those of enum ksonde_site_role, for a function's entry. */
#define KS_SITE_LOOP_START BIT(8)
#define KS_SITE_NO_EXITS BIT(9) /* the return must be watched from here on */

struct ks_user_site {
	struct ks_uprobe probe;
	const struct ks_source_context *context;
	struct ks_user_site *next; /* at the same offset of another file */
	struct ks_user_entry *counted; /* the sources that have an event at this instruction */
	struct ks_user_entry *followed; /* those that have one at its function's return */
	u32 roles;
	u32 target;
	const struct ks_user_site *target_site; /* or NULL */
	u32 users;
	u32 followers; /* of those in @followed, how many are in place */
	int error; /* of registering */
	bool in_go;
	bool is_outdated; /* a process has mapped the file since it was overwritten */
};

struct ks_user_sites *ks_user_sites_create(const struct ks_source_context *context);
/* After every site has lost its last user, and ks_uprobes_wait(). */
void ks_user_sites_destroy(struct ks_user_sites *sites);

/* Finds or makes a site, with no roles yet. Its users keep @inode alive. */
struct ks_user_site *ks_user_site_at(struct ks_user_sites *sites, struct inode *inode,
				     loff_t offset, struct netlink_ext_ack *why);
/* The first user puts the probe in place. A failure makes no user. */
int ks_user_site_get(struct ks_user_site *site);
void ks_user_site_put(struct ks_user_site *site);

#endif
