/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that a program can learn or do outside its own memory and maps. From any context:
 *
 * ks_env_fact()		a word about the hit, by the instruction that asks for it
 * ks_env_comm(), ks_env_source_name()
 * ks_env_operand()		false, and 0, if the source has no such operand or it is unreadable
 * ks_env_entry_argument()	likewise, as it was when the call or span began
 * ks_env_ask()
 * ks_env_name_file()		the length of a file's name; more than the room if it was cut
 * ks_env_record()		a tracepoint's record and its size, which may be 0
 * ks_env_read()		false if any of those bytes would fault
 * ks_env_readable()		how many bytes from an address share its fate, up to a page
 * ks_env_walk()		fills in a zeroed sample's frames, and its size only if it adds a part
 * ks_env_write()		sends a record to the tool, or counts its loss
 * ks_env_wants_recycling()	has ks_vm_recycle() called soon
 * ks_env_exit()
 */
#ifndef KS_VM_ENV_H
#define KS_VM_ENV_H

#include "vm/vm.h"

#ifdef __KERNEL__
#include "event/script_env.h"
#else
#include "lib/vm/env.h"
#endif

#endif
