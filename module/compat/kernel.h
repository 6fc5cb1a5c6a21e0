/* SPDX-License-Identifier: GPL-2.0-only */
/* What differs between kernels. Kbuild lists the options that each must have. */
#ifndef KS_COMPAT_KERNEL_H
#define KS_COMPAT_KERNEL_H

#include <linux/fs.h>
#include <linux/sched.h>
#include <linux/sched/coredump.h>
#ifdef KS_HAVE_EXEC_STATE
#include <linux/sched/exec_state.h>
#endif
#include <linux/workqueue.h>

/* Only ftrace's entries tell a function that is safe to probe. */
#if defined(CONFIG_KPROBES_ON_FTRACE) || (defined(CONFIG_ARM64) && defined(CONFIG_DYNAMIC_FTRACE))
#define KS_CAN_PROBE_KERNEL true
#else
#define KS_CAN_PROBE_KERNEL false
#endif

/* The path by which a process opened @file, also where overlayfs maps another. */
static inline const struct path *ks_file_path(struct file *file)
{
#ifdef KS_HAVE_FILE_USER_PATH
	return file_user_path(file);
#else
	return &file->f_path;
#endif
}

static inline struct timespec64 ks_inode_ctime(const struct inode *inode)
{
#ifdef KS_HAVE_INODE_GET_CTIME
	return inode_get_ctime(inode);
#else
	return inode->i_ctime;
#endif
}

static inline struct timespec64 ks_inode_mtime(const struct inode *inode)
{
#ifdef KS_HAVE_INODE_GET_MTIME
	return inode_get_mtime(inode);
#else
	return inode->i_mtime;
#endif
}

/* Under RCU: false if @task's exec gave it privileges. 7.2 moved this out of the address space. */
static inline bool ks_owner_may_dump(const struct task_struct *task)
{
#ifdef KS_HAVE_EXEC_STATE
	return READ_ONCE(rcu_dereference(task->exec_state)->dumpable) == TASK_DUMPABLE_OWNER;
#else
	return get_dumpable(task->mm) == SUID_DUMP_USER;
#endif
}

/* It has a new name from 6.17, and later kernels complain of the old one in their log. */
static inline struct workqueue_struct *ks_unbound_workqueue(void)
{
#ifdef KS_HAVE_DEFAULT_WORKQUEUE
	return system_dfl_wq;
#else
	return system_unbound_wq;
#endif
}

/* Tasks that may have an mm but never run its code, or no longer. */
#ifdef PF_USER_WORKER
#define KS_PF_NO_USER_STACK (PF_KTHREAD | PF_IO_WORKER | PF_EXITING | PF_USER_WORKER)
#else
#define KS_PF_NO_USER_STACK (PF_KTHREAD | PF_IO_WORKER | PF_EXITING)
#endif

/* For a variable on a hot path that is written before it is read, which kernels may else zero. */
#if __has_attribute(uninitialized)
#define ks_unzeroed __attribute__((uninitialized))
#else
#define ks_unzeroed
#endif

#endif
