/* SPDX-License-Identifier: GPL-2.0-only */
/* The code at a return address of the current process, which chose that address. It may sleep. */
#ifndef KS_SOURCE_UPROBE_RETURN_CODE_H
#define KS_SOURCE_UPROBE_RETURN_CODE_H

#include "compat/user_code.h"

struct ks_return_code {
	struct file *file; /* NULL if there can be no probe; else it needs an fput() */
	loff_t offset;
	u8 before[KS_LONGEST_CALL];
	u8 bytes[KS_INSTRUCTION_PEEK];
};

void ks_return_code_find(struct ks_return_code *code, unsigned long address);
/* Whether the process has something other than its file's instruction there. */
bool ks_return_code_is_patched(const struct ks_return_code *code, unsigned long address);

#endif
