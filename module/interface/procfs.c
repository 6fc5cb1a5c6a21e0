// SPDX-License-Identifier: GPL-2.0-only
#include "interface/procfs.h"

#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include "session/registry.h"
#include "session/status.h"

static void show_abilities(struct seq_file *out)
{
	/* In the order of enum ksonde_ability. */
	static const char *const names[] = { "perf",	      "kprobe",	    "kretprobe",
					     "unwind-tables", "count",	    "uprobe",
					     "off-cpu",	      "time-calls", "scripts" };
	size_t bit;

	seq_puts(out, "abilities");
	for (bit = 0; bit < ARRAY_SIZE(names); bit++)
		if (KS_ABILITIES & BIT(bit))
			seq_printf(out, " %s", names[bit]);
	seq_putc(out, '\n');
}

static int show(struct seq_file *out, void *unused)
{
	struct ksonde_session_status status = {};
	struct ks_session *session;

	seq_printf(out, "version %s\ninterface %u\n", KSONDE_RELEASE, KSONDE_INTERFACE_VERSION);
	show_abilities(out);
	/* Hit counts would tell anyone what other users' programs do. */
	if (!file_ns_capable(out->file, &init_user_ns, CAP_SYS_ADMIN))
		return 0;
	while ((session = ks_registry_next(status.session))) {
		ks_session_status(session, &status);
		ks_session_put(session);
		seq_printf(out, "session %u %s ", status.session, ks_state_name(status.state));
		if (status.owner_pid == KSONDE_NO_OWNER)
			seq_puts(out, "owner none");
		else
			seq_printf(out, "owner %u", status.owner_pid);
		seq_printf(out, " sources %u hits %llu lost %llu\n", status.sources,
			   status.accounts.hits, ks_accounts_lost(&status.accounts));
	}
	return 0;
}

int ks_procfs_init(void)
{
	return proc_create_single("ksonde", 0444, NULL, show) ? 0 : -ENOMEM;
}

void ks_procfs_exit(void)
{
	remove_proc_entry("ksonde", NULL);
}
