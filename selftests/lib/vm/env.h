/* SPDX-License-Identifier: GPL-2.0-only */
/* What module/vm/env.h asks for, as host.c gives it. */
#ifndef LIB_VM_ENV_H
#define LIB_VM_ENV_H

#include "vm/vm.h"

u64 ks_env_fact(const struct ks_vm_run *run, enum ksonde_op op, u32 number);
void ks_env_comm(const struct ks_vm_run *run, u64 *to);
const char *ks_env_source_name(const struct ks_vm_run *run);
bool ks_env_operand(const struct ks_vm_run *run, u32 number, u64 *value);
bool ks_env_entry_argument(const struct ks_vm_run *run, u32 number, u64 *value);
u64 ks_env_ask(const struct ks_vm_run *run, enum ksonde_question question, u64 about);
u32 ks_env_name_file(struct ks_vm_run *run, u64 file, bool is_path, char *to, u32 room);
const void *ks_env_record(const struct ks_vm_run *run, u32 *size);
bool ks_env_read(const struct ks_vm_run *run, void *to, u64 address, u32 size);
u32 ks_env_readable(const struct ks_vm_run *run, u64 address, u32 page);
void ks_env_walk(struct ks_vm_run *run, enum ksonde_op op, u64 operand,
		 struct ksonde_sample *sample);
void ks_env_write(const struct ks_vm_run *run, const struct ksonde_record *record);

/* vm_host_run() looks for both when the program has ended. */
static inline void ks_env_wants_recycling(const struct ks_vm_run *run)
{
}

static inline void ks_env_exit(const struct ks_vm_run *run)
{
}

#endif
