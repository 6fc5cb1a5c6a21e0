/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The hash of a file's first bytes, where linkers put the build ID. Freestanding: the module
 * takes it when the file is mapped, and the tool when it reads the file.
 */
#ifndef KSONDE_FILE_HEAD_H
#define KSONDE_FILE_HEAD_H

#include <linux/types.h>

#define KSONDE_HEAD_WORDS 512

/* Of the whole words among the first @size bytes at @words. 0 unless they start an ELF file. */
static inline __u64 ksonde_head_hash(const __u64 *words, __u64 size)
{
	const __u32 elf_magic = 0x464c457f;
	__u64 hash = 0, i;

	if (size < sizeof(*words) || (__u32)words[0] != elf_magic)
		return 0;
	for (i = 0; i < KSONDE_HEAD_WORDS && i < size / sizeof(*words); i++)
		hash = ((hash << 23 | hash >> 41) ^ words[i]) * 0x9e3779b97f4a7c15ULL;
	return hash ?: 1;
}

#endif
