/* SPDX-License-Identifier: GPL-2.0-only */
/* What the tests of stacks have in common. */
#ifndef LIB_GUEST_STACKS_H
#define LIB_GUEST_STACKS_H

#include "lib/folded.h"
#include "lib/guest/bare.h"

/* The kernel's frames above the function of a system call. */
#ifdef __x86_64__
#define TO_SYSTEM_CALL "entry_SYSCALL_64*_[k];do_syscall_64_[k];x64_sys_call_[k]|"
#else
#define TO_SYSTEM_CALL                                                          \
	"el0t_64_sync_[k];el0t_64_sync_handler_[k];el0_svc_[k];do_el0_svc_[k];" \
	"el0_svc_common*_[k];invoke_syscall*_[k]"
#endif
#define TO_SYS_GETPPID TO_SYSTEM_CALL ";__*_sys_getppid_[k]"
#define AT_GETPPID "-e kprobe:" SYSCALL_FUNCTION("getppid")

/* "frame;frame;...", @count times. */
static inline char *repeated(const char *frame, size_t count)
{
	char *text = xcalloc(count, strlen(frame) + 1), *end = text;

	while (count--)
		end = stpcpy(stpcpy(end, frame), count ? ";" : "");
	return text;
}

static inline int64_t info_count(const struct folded *folded, const char *path)
{
	return json_integer_at(folded->info, "%s", path);
}

#define EXPECT_ALL_WALKED_IN_KERNEL(folded)                                  \
	do {                                                                 \
		EXPECT_EQ(0, info_count(folded, "lost"));                    \
		EXPECT_EQ(0, info_count(folded, "user_stacks/truncated"))    \
		{                                                            \
			folded_print(folded, "*;[truncated];...");           \
		}                                                            \
		EXPECT_EQ(info_count(folded, "user_stacks/complete") +       \
				  info_count(folded, "user_stacks/guessed"), \
			  info_count(folded, "user_stacks/in_kernel"));      \
	} while (0)

#endif
