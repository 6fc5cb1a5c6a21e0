/* SPDX-License-Identifier: GPL-2.0-only */
/* Compilers rename a static function, as to NAME.isra.0 or NAME.llvm.1234. */
#ifndef KS_COMPAT_FUNCTION_COPY_H
#define KS_COMPAT_FUNCTION_COPY_H

/*
 * Finds the entry of @name under any such suffix, looking outwards from @neighbour, a function of
 * the same source file. Returns 0, -ENOENT or -ENOMEM. It may sleep.
 */
int ks_find_function_copy(const char *name, const void *neighbour, unsigned long *address);

#endif
