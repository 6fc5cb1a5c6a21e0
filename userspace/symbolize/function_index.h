/* SPDX-License-Identifier: GPL-2.0-only */
/* A file's functions, sorted for look-ups by address and for finding overloads, and kept in the cache. */
#ifndef SYMBOLIZE_FUNCTION_INDEX_H
#define SYMBOLIZE_FUNCTION_INDEX_H

#include "symbolize/display_names.h"

/*
 * Fills @symbols, which is empty, from @binary and its @debug_file, and readies @display_names for
 * them. @debug_file and @cache_directory may be NULL.
 */
void function_index_get(struct symbols *symbols, struct display_names *display_names,
			const struct binary *binary, const struct binary *debug_file,
			const char *cache_directory);

#endif
