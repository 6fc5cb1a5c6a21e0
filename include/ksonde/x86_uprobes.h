/* SPDX-License-Identifier: GPL-2.0-only */
/* The x86 instructions that must not get a uprobe. The module and the tool both ask. */
#ifndef KSONDE_X86_UPROBES_H
#define KSONDE_X86_UPROBES_H

#include <linux/types.h>

/* What the functions below may read: the longest instruction's prefixes, and then an opcode. */
#define KSONDE_X86_PEEK 20

static inline const __u8 *ksonde_x86_after_plain_prefixes(const __u8 code[KSONDE_X86_PEEK])
{
	const __u8 *at = code;

	while (at < code + 14 && (*at == 0xf2 || *at == 0xf3 || (*at >= 0x64 && *at <= 0x67)))
		at++;
	return at;
}

/* The kernel refuses these itself: a breakpoint, and LOCK or a segment prefix without an effect. */
static inline bool ksonde_x86_uprobe_is_refused(const __u8 code[KSONDE_X86_PEEK])
{
	__u8 byte = *ksonde_x86_after_plain_prefixes(code);

	return byte == 0xcc || byte == 0xf0 || (byte & 0xe7) == 0x26;
}

/*
 * The kernel takes the opcode of a VEX or EVEX instruction for that of a plain one. If that is a
 * jump, a call, a return, a nop or popf, it skips the instruction or goes on in the wrong place.
 */
static inline bool ksonde_x86_uprobe_is_misread(const __u8 code[KSONDE_X86_PEEK])
{
	const __u8 *at = ksonde_x86_after_plain_prefixes(code);
	__u8 opcode;

	if (*at != 0xc5 && *at != 0xc4 && *at != 0x62)
		return false;
	opcode = at[*at == 0xc5 ? 2 : *at == 0xc4 ? 3 : 4];
	return (opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe8 || (opcode & 0xf6) == 0xc2 ||
	       opcode == 0x90 || opcode == 0x9a || opcode == 0x9d || opcode == 0xff;
}

#endif
