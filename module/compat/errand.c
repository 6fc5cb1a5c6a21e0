// SPDX-License-Identifier: GPL-2.0-only
#include "compat/errand.h"

#include <linux/anon_inodes.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/sched.h>

static int run_errand(struct inode *inode, struct file *file)
{
	struct ks_errand *errand = file->private_data;

	errand->run(errand);
	return 0;
}

static const struct file_operations errand_operations = {
	.owner = THIS_MODULE,
	.release = run_errand,
};

int ks_errand_init(struct ks_errand *errand, void (*run)(struct ks_errand *errand))
{
	errand->run = run;
	errand->file = anon_inode_getfile("[ksonde]", &errand_operations, errand, O_RDONLY);
	return PTR_ERR_OR_ZERO(errand->file);
}

void ks_errand_dismiss(struct ks_errand *errand)
{
	/* A kernel thread's files are released a tick later, and would pin the module until then. */
	if (current->flags & PF_KTHREAD)
		__fput_sync(errand->file);
	else
		fput(errand->file);
}
