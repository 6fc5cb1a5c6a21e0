/* SPDX-License-Identifier: GPL-2.0-only */
/* What HotSpot's steps (hotspot.c) ask about its methods (hotspot_methods.c). */
#ifndef KS_STACK_RUNTIME_HOTSPOT_H
#define KS_STACK_RUNTIME_HOTSPOT_H

#include "stack/runtime/places.h"

#define JVM(walk, name) ((walk)->jvm.facts[KSONDE_JVM_##name])

/* A member of a blob that was an address before version 23, and has been an offset since. */
static __always_inline u64 ks_jvm_peek_pointer(struct ks_walk *walk, u64 base, u64 member)
{
	return walk->runtime->version < 23 ? ks_peek(walk, member) :
					     base + (s32)ks_peek_part(walk, member);
}

u64 ks_jvm_read_pointer(struct ks_walk *walk, u64 base, u64 member);

/* The bytecode of @method. It is empty for a native method, and starts at 0 for no method. */
struct ksonde_span ks_jvm_bytecode(struct ks_walk *walk, u64 method);
/* @index is into its bytecode. It is -1 as the method is entered, or else this if it is not known. */
#define KS_JVM_NO_INDEX (-100)
void ks_jvm_add_method(struct ks_walk *walk, u64 method, s32 index);
/* Adds the method that @blob was compiled from, after those that are inlined at @pc. */
void ks_jvm_add_compiled(struct ks_walk *walk, u64 blob, u64 pc, bool is_interrupted);

#endif
