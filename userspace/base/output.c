// SPDX-License-Identifier: GPL-2.0-only
#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/signals.h"

#define MAX_LINKS 40
#define WRITE_FLAGS (O_WRONLY | O_CLOEXEC | O_NOCTTY)
#define LOCKING_FLAGS (O_RDONLY | O_CLOEXEC | O_NONBLOCK)

/* SUDO_UID or SUDO_GID; -1, which chown() ignores, when not under sudo. */
static id_t sudo_id(const char *variable)
{
	const char *text = getenv(variable);

	return text && *text && !geteuid() ? strtoul(text, NULL, 10) : (id_t)-1;
}

static bool is_trusted(const struct stat *status)
{
	return !status->st_uid || status->st_uid == geteuid() ||
	       status->st_uid == sudo_id("SUDO_UID");
}

/* Links there, such as the one behind /dev/stdout, are the kernel's and name no path. */
static bool is_in_proc(int fd)
{
	struct statfs status;

	return !fstatfs(fd, &status) && status.f_type == PROC_SUPER_MAGIC;
}

static struct error *open_error(const struct output *output, int code)
{
	if (code == EBUSY)
		return output_busy_error(output->name);
	return error_new(code, "cannot write %s: %m; name another file with -o", output->name);
}

static struct error *planted_error(const struct output *output, const char *what, uid_t owner)
{
	return error_new(EPERM,
			 "will not write %s through a %s of user %u; name another file with -o",
			 output->name, what, owner);
}

static bool enter(struct output *output, const char *name, int flags)
{
	AUTO_CLOSE int parent = output->directory;

	output->directory = openat(parent, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
	return output->directory >= 0;
}

/* Sets the directory and the entry in it, one step at a time so that each link is checked. */
static struct error *resolve(struct output *output, unsigned int flags)
{
	AUTO_FREE char *path = xstrdup(output->name);
	unsigned int links = 0;
	char *rest = path;

	for (;;) {
		AUTO_CLOSE int link = -1;
		char target[PATH_MAX] = "";
		struct stat status;

		if (rest == path && *rest == '/' && !enter(output, "/", 0))
			return open_error(output, errno);
		rest += strspn(rest, "/");
		free(output->entry);
		output->entry = xstrndup(rest, strcspn(rest, "/"));
		rest += strlen(output->entry);
		if (!*output->entry)
			return open_error(output, *path ? EISDIR : ENOENT);
		if (!*rest && flags & OUTPUT_ONLY_NEW)
			return NULL;

		link = openat(output->directory, output->entry, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		if (link < 0 || fstat(link, &status) || !S_ISLNK(status.st_mode) ||
		    is_in_proc(link)) {
			if (!*rest)
				return NULL;
			if (!enter(output, output->entry, is_in_proc(link) ? 0 : O_NOFOLLOW))
				return open_error(output, errno);
			continue;
		}
		if (!is_trusted(&status))
			return planted_error(output, "link", status.st_uid);
		if (++links > MAX_LINKS)
			return open_error(output, ELOOP);
		if (readlinkat(link, "", target, sizeof(target) - 1) < 0)
			return open_error(output, errno);
		rest = xasprintf("%s%s", target, rest);
		free(path);
		path = rest;
	}
}

/* Opens the very file that @held refers to, whatever has its name by now. */
static int reopen(int held, int flags)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", held);

	return open(path, flags);
}

static bool is_locked_elsewhere(int fd)
{
	if (!flock(fd, LOCK_EX | LOCK_NB))
		return false;
	/* NFS gives only a shared lock to a reader. */
	return errno == EWOULDBLOCK || (flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK);
}

/*
 * Only the holder of a file's lock renames, removes or empties it, so @entry stays ours if it
 * still names @fd once that is locked. Sets errno if not.
 */
static bool lock(const struct output *output, const char *entry, int fd)
{
	struct stat opened, named;

	if (!is_locked_elsewhere(fd) && !fstat(fd, &opened) &&
	    !fstatat(output->directory, entry, &named, AT_SYMLINK_NOFOLLOW) &&
	    opened.st_dev == named.st_dev && opened.st_ino == named.st_ino)
		return true;
	errno = EBUSY;
	return false;
}

static int create(struct output *output, unsigned int flags)
{
	int fd = openat(output->directory, output->entry, WRITE_FLAGS | O_CREAT | O_EXCL,
			flags & OUTPUT_PRIVATE ? 0600 : 0666);

	if (fd < 0) {
		if (errno == EEXIST && !(flags & OUTPUT_ONLY_NEW))
			errno = EBUSY;
		return -1;
	}
	if (!lock(output, output->entry, fd)) {
		close(fd);
		return -1;
	}
	output->created = true;
	/* Some file systems have no owners, and the file is still of use there. */
	(void)!fchown(fd, sudo_id("SUDO_UID"), sudo_id("SUDO_GID"));
	return fd;
}

/* False if another run is writing to @old. */
static bool set_aside(struct output *output, const char *old)
{
	AUTO_CLOSE int held = openat(output->directory, old, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	AUTO_CLOSE int locked = -1;
	AUTO_FREE char *spare = NULL;
	struct stat status;

	if (held < 0 || fstat(held, &status) || S_ISDIR(status.st_mode))
		return true;
	locked = S_ISREG(status.st_mode) ? reopen(held, LOCKING_FLAGS) : -1;
	if (locked >= 0 && !lock(output, old, locked))
		return false;
	/* Not by our pid, which a run in another container or on another host may have too. */
	spare = xasprintf(".ksonde-%ju.old", (uintmax_t)status.st_ino);
	if (!renameat(output->directory, old, output->directory, spare))
		output->spare = TAKE(spare);
	return true;
}

static int replace(struct output *output, int held, unsigned int flags)
{
	AUTO_FREE char *old = xasprintf("%s.old", output->entry);
	AUTO_CLOSE int locked = reopen(held, LOCKING_FLAGS);
	int directory = output->directory;
	struct stat earlier;

	if ((locked >= 0 && !lock(output, output->entry, locked)) || fstat(held, &earlier))
		return -1;
	if (flags & OUTPUT_KEEP_OLD && earlier.st_size) {
		if (!set_aside(output, old) || renameat(directory, output->entry, directory, old))
			return -1;
		output->kept_old = true;
	} else if (unlinkat(directory, output->entry, 0)) {
		return -1;
	}
	return create(output, flags);
}

static int overwrite(const struct output *output, int held)
{
	int fd = reopen(held, WRITE_FLAGS);

	if (fd < 0 || (lock(output, output->entry, fd) && !ftruncate(fd, 0)))
		return fd;
	close(fd);
	return -1;
}

/* This waits for a reader. The caller may have blocked Ctrl-C, and has nothing to save yet. */
static int reopen_fifo(int held)
{
	sigset_t endings = signals_that_end(), before;
	int fd;

	pthread_sigmask(SIG_UNBLOCK, &endings, &before);
	fd = reopen(held, WRITE_FLAGS);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return fd;
}

static struct error *open_entry(struct output *output, unsigned int flags)
{
	AUTO_CLOSE int held =
		openat(output->directory, output->entry, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	int fd;

	if (flags & OUTPUT_ONLY_NEW || held < 0 || fstat(held, &status))
		fd = create(output, flags);
	else if (is_in_proc(held))
		fd = openat(output->directory, output->entry, WRITE_FLAGS | O_APPEND);
	else if (S_ISREG(status.st_mode) && (flags || !is_trusted(&status) || status.st_nlink > 1))
		fd = replace(output, held, flags);
	else if (S_ISREG(status.st_mode))
		fd = overwrite(output, held);
	else if (!S_ISFIFO(status.st_mode))
		fd = reopen(held, WRITE_FLAGS);
	else if (is_trusted(&status))
		fd = reopen_fifo(held);
	else
		return planted_error(output, "FIFO", status.st_uid);
	output->file = fd < 0 ? NULL : fdopen(fd, "w");
	return output->file ? NULL : open_error(output, errno);
}

struct error *output_open(struct output *output, const char *path, unsigned int flags)
{
	struct error *error;

	*output = (struct output){ .name = path, .directory = AT_FDCWD };
	if (!path || !strcmp(path, "-")) {
		output->file = stdout;
		output->name = "standard output";
		return NULL;
	}
	error = resolve(output, flags) ?: open_entry(output, flags);
	if (error)
		output_abandon(output);
	return error;
}

static void release(struct output *output)
{
	if (output->entry)
		cleanup_close(&output->directory);
	free(output->entry);
	free(output->spare);
	*output = (struct output){ .name = output->name };
}

void output_commit(struct output *output)
{
	if (output->spare)
		unlinkat(output->directory, output->spare, 0);
	free(TAKE(output->spare));
}

struct error *output_close(struct output *output)
{
	int code = 0;

	if (!output->file)
		return NULL;
	/* After an earlier failure with nothing left to flush, errno still has its cause. */
	if (fflush(output->file) || ferror(output->file))
		code = errno ?: EIO;
	clearerr(output->file);
	if (output->file != stdout && fclose(output->file) && !code)
		code = errno;
	output_commit(output);
	release(output);
	return code ? output_write_error(output->name, code) : NULL;
}

static void move_back(struct output *output)
{
	AUTO_FREE char *old = xasprintf("%s.old", output->entry);

	if (output->kept_old && renameat2(output->directory, old, output->directory, output->entry,
					  output->created ? 0 : RENAME_NOREPLACE)) {
		/* Another run has taken the name, and the files are as it would have left them. */
		if (errno == EEXIST || errno == ENOENT)
			output_commit(output);
		return;
	}
	if (output->spare)
		renameat(output->directory, output->spare, output->directory, old);
}

void output_abandon(struct output *output)
{
	if (output->kept_old || output->spare)
		move_back(output);
	else if (output->created)
		unlinkat(output->directory, output->entry, 0);
	/* Last, as it gives up the lock. */
	if (output->file && output->file != stdout)
		fclose(output->file);
	release(output);
}

int output_directory(const struct output *output)
{
	return output->directory;
}

struct error *output_busy_error(const char *name)
{
	return error_new(EBUSY,
			 "another run is writing %s; wait for it, or name another file with -o",
			 name);
}

struct error *output_write_error(const char *name, int code)
{
	struct error *error = error_new(code, "cannot write %s: %m", name);

	if (code == ENOSPC || code == EDQUOT)
		return error_remedy(error, "free some space, or write elsewhere with -o");
	if (code == EFBIG)
		return error_remedy(error, "raise ulimit -f, or write elsewhere with -o");
	return error;
}
