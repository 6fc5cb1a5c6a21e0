// SPDX-License-Identifier: GPL-2.0-only
#include "lib/guest/modules.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "lib/run.h"

int load_module(const char *module)
{
	AUTO_FREE char *name = xasprintf("%s.ko", module);
	AUTO_CLOSE int fd = open(beside_test(name), O_RDONLY | O_CLOEXEC);

	return syscall(SYS_finit_module, fd, "", 0) ? errno : 0;
}

int unload_module(const char *module)
{
	return syscall(SYS_delete_module, module, O_NONBLOCK) ? errno : 0;
}
