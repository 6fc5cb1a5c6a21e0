// SPDX-License-Identifier: GPL-2.0-only
/* The files only read and poll: lockdown forbids any in debugfs that could do more. */
#include "interface/debugfs.h"

#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>

#include "session/status.h"

static struct dentry *root;

static struct ks_session *session_of(const struct file *file)
{
	return file_inode(file)->i_private;
}

/* debugfs keeps the session's shutdown waiting during a call, but a poller sleeps between calls. */
static int open_data(struct inode *inode, struct file *file)
{
	struct ks_session *session = session_of(file);

	/* Pairs with ks_session_create(). */
	if (!smp_load_acquire(&session->whole))
		return -ENOENT;
	if (!ks_session_is_callers(session) || !capable(CAP_SYS_ADMIN))
		return -EACCES;
	ks_session_get(session);
	return stream_open(inode, file);
}

static int close_data(struct inode *inode, struct file *file)
{
	ks_session_put(session_of(file));
	return 0;
}

static int open_cpu(struct inode *inode, struct file *file)
{
	int cpu, error = open_data(inode, file);

	if (error)
		return error;
	cpu = ks_channel_cpu_of(session_of(file)->pipeline.channel, file);
	if (cpu < 0) {
		close_data(inode, file);
		return cpu;
	}
	file->private_data = (void *)(long)cpu;
	return 0;
}

static ssize_t read_cpu(struct file *file, char __user *to, size_t room, loff_t *position)
{
	return ks_channel_read(session_of(file)->pipeline.channel, (long)file->private_data, to,
			       room);
}

static __poll_t poll_cpu(struct file *file, poll_table *wait)
{
	return ks_channel_poll(session_of(file)->pipeline.channel, (long)file->private_data, file,
			       wait);
}

static const struct file_operations cpu_operations = {
	.owner = THIS_MODULE,
	.open = open_cpu,
	.read = read_cpu,
	.poll = poll_cpu,
	.release = close_data,
};

static ssize_t read_journal(struct file *file, char __user *to, size_t room, loff_t *position)
{
	return ks_journal_read(session_of(file)->journal, to, room);
}

static __poll_t poll_journal(struct file *file, poll_table *wait)
{
	return ks_journal_poll(session_of(file)->journal, file, wait);
}

static const struct file_operations journal_operations = {
	.owner = THIS_MODULE,
	.open = open_data,
	.read = read_journal,
	.poll = poll_journal,
	.release = close_data,
};

static void show_accounts_heading(struct seq_file *out)
{
	seq_printf(out, "%12s %12s %12s %10s %11s %12s %9s", "hits", "delivered", "filtered",
		   "lost_full", "lost_nested", "lost_too_big", "lost_idle");
}

static void show_accounts(struct seq_file *out, const struct ksonde_accounts *accounts)
{
	seq_printf(out, "%12llu %12llu %12llu %10llu %11llu %12llu %9llu", accounts->hits,
		   accounts->delivered, accounts->filtered, accounts->lost[KSONDE_LOSS_FULL],
		   accounts->lost[KSONDE_LOSS_NESTED], accounts->lost[KSONDE_LOSS_TOO_BIG],
		   accounts->lost[KSONDE_LOSS_IDLE]);
}

static void show_figure(struct seq_file *out, const char *name, u64 value)
{
	seq_printf(out, "%-14s %llu\n", name, value);
}

static int status_show(struct seq_file *out, void *unused)
{
	struct ks_session *session = out->private;
	struct ksonde_session_status status;
	unsigned int cpu;

	if (!file_ns_capable(out->file, &init_user_ns, CAP_SYS_ADMIN))
		return -EACCES;
	ks_session_status(session, &status);
	seq_printf(out, "%-14s %s\n", "state", ks_state_name(status.state));
	if (status.owner_pid == KSONDE_NO_OWNER)
		seq_printf(out, "%-14s %s\n", "owner", "none");
	else
		show_figure(out, "owner", status.owner_pid);
	show_figure(out, "sources", status.sources);
	show_figure(out, "hits", status.accounts.hits);
	show_figure(out, "delivered", status.accounts.delivered);
	show_figure(out, "filtered", status.accounts.filtered);
	show_figure(out, "lost", ks_accounts_lost(&status.accounts));
	show_figure(out, "buffer_size", status.buffer_size);
	show_figure(out, "handler_ns", status.handler_ns);
	show_figure(out, "max_overhead", status.max_overhead);
	show_figure(out, "table_bytes", status.table_bytes);
	show_figure(out, "table_quota", status.table_quota);
	show_figure(out, "spaces", status.spaces);
	show_figure(out, "stale_spaces", status.stale_spaces);
	show_figure(out, "files_dropped", status.files_dropped);
	show_figure(out, "tasks_dropped", status.tasks_dropped);
	show_figure(out, "cpus_dropped", status.cpus_dropped);
	show_figure(out, "setuid_execs", status.setuid_execs);

	seq_puts(out, "\ncpu  ");
	show_accounts_heading(out);
	for_each_present_cpu(cpu) {
		ks_session_accounts(session, cpu, &status.accounts);
		seq_printf(out, "\n%-4u ", cpu);
		show_accounts(out, &status.accounts);
	}
	seq_putc(out, '\n');
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(status);

static int probes_show(struct seq_file *out, void *unused)
{
	struct ks_session *session = out->private;
	struct ksonde_source_status status;
	struct ks_source *source;
	unsigned long number;

	if (!file_ns_capable(out->file, &init_user_ns, CAP_SYS_ADMIN))
		return -EACCES;
	show_accounts_heading(out);
	seq_printf(out, " %8s %14s %9s name\n", "missed", "missed_returns", "throttled");
	xa_for_each(&session->sources, number, source) {
		ks_source_status(source, KSONDE_COUNT_ALL_CPUS, &status);
		show_accounts(out, &status.accounts);
		seq_printf(out, " %8llu %14llu %9llu %s%s%s\n", status.missed,
			   status.missed_returns, status.throttled, ks_source_prefix(source->kind),
			   source->name, status.flags & KSONDE_SOURCE_GONE ? " (unloaded)" : "");
		cond_resched();
	}
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(probes);

static void add_files(struct ks_session *session)
{
	debugfs_create_file("status", 0400, session->directory, session, &status_fops);
	debugfs_create_file("probes", 0400, session->directory, session, &probes_fops);
	if (session->journal)
		debugfs_create_file("journal", 0400, session->directory, session,
				    &journal_operations);
	if (session->pipeline.runs_scripts)
		ks_debugfs_add_script_files(session);
}

void ks_debugfs_init(struct ks_session_host *host)
{
	root = debugfs_create_dir("ksonde", NULL);
	host->directory = debugfs_create_dir("sessions", root);
	host->cpu_file_operations = &cpu_operations;
	host->add_files = add_files;
}

void ks_debugfs_exit(void)
{
	debugfs_remove(root);
}
