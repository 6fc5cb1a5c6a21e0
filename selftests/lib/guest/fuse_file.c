// SPDX-License-Identifier: GPL-2.0-only
#include "lib/guest/fuse_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/memory.h"

#define VALID_SECONDS 3600

struct server {
	int device;
	int source;
	struct fuse_in_header *request;
};

static void reply(const struct server *server, int error, const void *body, size_t size)
{
	struct fuse_out_header header = {
		.len = sizeof(header) + size,
		.error = -error,
		.unique = server->request->unique,
	};

	(void)!writev(server->device,
		      (struct iovec[]){ { &header, sizeof(header) }, { (void *)body, size } }, 2);
}

static struct fuse_attr attributes(const struct server *server, uint64_t node)
{
	return (struct fuse_attr){
		.ino = node,
		.size = lseek(server->source, 0, SEEK_END),
		.mode = (node == FUSE_ROOT_ID ? S_IFDIR : S_IFREG) | 0555,
		.nlink = 1,
	};
}

static void reply_with_bytes(const struct server *server, const struct fuse_read_in *wanted)
{
	AUTO_FREE char *bytes = xmalloc(wanted->size);
	ssize_t size = pread(server->source, bytes, wanted->size, (off_t)wanted->offset);

	reply(server, size < 0 ? EIO : 0, bytes, size < 0 ? 0 : size);
}

static void answer(const struct server *server)
{
	const struct fuse_init_out init = {
		.major = FUSE_KERNEL_VERSION,
		.minor = FUSE_KERNEL_MINOR_VERSION,
		.max_write = 4096,
	};
	const struct fuse_entry_out entry = {
		.nodeid = FUSE_ROOT_ID + 1,
		.entry_valid = VALID_SECONDS,
		.attr_valid = VALID_SECONDS,
		.attr = attributes(server, FUSE_ROOT_ID + 1),
	};
	const struct fuse_attr_out status = {
		.attr_valid = VALID_SECONDS,
		.attr = attributes(server, server->request->nodeid),
	};
	const struct fuse_open_out opened = { .open_flags = FOPEN_KEEP_CACHE };

	switch (server->request->opcode) {
	case FUSE_INIT:
		return reply(server, 0, &init, sizeof(init));
	case FUSE_LOOKUP:
		return reply(server, 0, &entry, sizeof(entry));
	case FUSE_GETATTR:
		return reply(server, 0, &status, sizeof(status));
	case FUSE_OPEN:
		return reply(server, 0, &opened, sizeof(opened));
	case FUSE_READ:
		return reply_with_bytes(server, (const struct fuse_read_in *)(server->request + 1));
	default:
		return reply(server, EOPNOTSUPP, NULL, 0);
	}
}

pid_t fuse_file_mount(const char *directory, const char *source)
{
	AUTO_CLOSE int device = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	AUTO_FREE char *options = xasprintf("fd=%d,rootmode=40000,user_id=0,group_id=0", device);
	struct server server = { .device = device };
	pid_t pid;

	if (device < 0 || mount("test", directory, "fuse", MS_RDONLY, options))
		return -1;
	pid = fork();
	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	server.source = open(source, O_RDONLY | O_CLOEXEC);
	server.request = xmalloc(FUSE_MIN_READ_BUFFER);
	while (read(device, server.request, FUSE_MIN_READ_BUFFER) > 0)
		answer(&server);
	_exit(0);
}
