/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a system keeps its programs and libraries. Each list has paths to try, in order. */
#ifndef BINARY_SEARCH_PATHS_H
#define BINARY_SEARCH_PATHS_H

#include "base/system.h"

#ifdef __aarch64__
#define LIBRARY_TRIPLET "aarch64-linux-gnu"
#else
#define LIBRARY_TRIPLET "x86_64-linux-gnu"
#endif

/* For libraries that ld.so's cache lacks. musl has no cache, and neither have many images. */
#define LIBRARY_DIRECTORIES                                  \
	"/usr/lib/" LIBRARY_TRIPLET ":/lib/" LIBRARY_TRIPLET \
	":/usr/lib64:/lib64:/usr/lib:/lib:/usr/local/lib"

#define LIBRARY_CACHE "/etc/ld.so.cache"

/* @name in each of @directories, which are separated by colons as in PATH. */
string_list search_paths_in(const char *directories, const char *name);
/* Every library in the LIBRARY_CACHE that the O_PATH descriptor @handle names. */
string_list search_paths_cached(int handle);

#endif
