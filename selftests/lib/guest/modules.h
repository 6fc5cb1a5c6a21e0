/* SPDX-License-Identifier: GPL-2.0-only */
/* Loads and unloads the modules that lie beside the tests. Both calls return 0 or an errno. */
#ifndef LIB_GUEST_MODULES_H
#define LIB_GUEST_MODULES_H

int load_module(const char *module);
int unload_module(const char *module);

#endif
