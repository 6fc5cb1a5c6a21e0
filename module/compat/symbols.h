/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the kernel knows of its functions but exports no call for, on x86-64. Each of these rests
 * on private behaviour, which docs/module.md lists with its test.
 */
#ifndef KS_COMPAT_SYMBOLS_H
#define KS_COMPAT_SYMBOLS_H

#include <linux/module.h>

/* The next module in the order of the kernel's look-ups, or the first one after NULL. */
struct module *ks_module_after(struct module *module);

/* Needs RCU's read lock and preemption off. The modules may be loading or unloading. */
#define ks_for_each_module(module) \
	for (module = ks_module_after(NULL); module; module = ks_module_after(module))

/* Inside that loop: what the kernel will find for [MODULE:]FUNCTION in @module, or 0. */
unsigned long ks_module_function(struct module *module, const char *name);

/* Whether the kernel or a module has a symbol of this name. It registers nothing. */
bool ks_kernel_has_symbol(const char *name);

/* False if the kprobe blacklist has @address, or if the kernel would not tell. */
bool ks_is_known_outside_blacklist(unsigned long address);

#endif
