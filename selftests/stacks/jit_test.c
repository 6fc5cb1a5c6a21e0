// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 */
/* What needs root: maps in other mount namespaces and roots. */
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "lib/run.h"
#include "symbolize/jit.h"

#include "kselftest_harness.h"

static bool write_map(const char *text)
{
	FILE *file = fopen("/tmp/perf-1.map", "w");

	return file && fputs(text, file) >= 0 && !fclose(file);
}

static bool mount_own_tmp(void)
{
	return !unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) &&
	       !mount("none", "/tmp", "tmpfs", 0, NULL);
}

static bool enter_root_with_linked_tmp(void)
{
	return !chroot(scratch_directory()) && !mkdir("/scratch", 0755) &&
	       !symlink("/scratch", "/tmp");
}

/* The child writes its map after the map object is made, and is gone before it is read. */
static const char *name_from_child(bool (*isolate)(void))
{
	struct jit_map *map;
	pid_t child;

	scratch_directory();
	child = fork();
	if (!child)
		_exit(!(isolate() && !raise(SIGSTOP) && write_map("1000 10 contained\n")));
	waitpid(child, NULL, WUNTRACED);
	map = jit_map_create((struct jit_process){ child, 1, 0 });
	kill(child, SIGCONT);
	waitpid(child, NULL, 0);
	jit_map_refresh(map);
	return jit_map_find(map, 0x1000, FOR_EVER).function ?: "";
}

TEST(a_map_outlives_its_mount_namespace)
{
	EXPECT_STREQ("contained", name_from_child(mount_own_tmp));
}

TEST(a_linked_tmp_resolves_inside_the_root_of_the_process)
{
	EXPECT_STREQ("contained", name_from_child(enter_root_with_linked_tmp));
}

TEST_HARNESS_MAIN
