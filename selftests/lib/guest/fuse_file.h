/* SPDX-License-Identifier: GPL-2.0-only */
/* A FUSE file system of one read-only file under any name, for a test to make hang. */
#ifndef LIB_GUEST_FUSE_FILE_H
#define LIB_GUEST_FUSE_FILE_H

#include <sys/types.h>

/*
 * Mounts it on @directory with the contents of @source, and returns the server, which
 * dies with its parent; or -1. While that is stopped, every request waits.
 */
pid_t fuse_file_mount(const char *directory, const char *source);

#endif
