/* SPDX-License-Identifier: GPL-2.0-only */
/* Script images written by instruction, for tests of the module that do without the compiler. */
#ifndef LIB_VM_ASSEMBLY_H
#define LIB_VM_ASSEMBLY_H

#include <ksonde/bytecode.h>

#include "base/memory.h"

/* Words below this are constants, and word 0 is 0. Those from here on are variables. */
#define FIRST_VARIABLE 256
#define ASSEMBLY_WORDS 1024

/* Empty when zeroed. What the header lacks is filled in. */
struct assembly {
	struct ksonde_script_header header;
	VECTOR(struct ksonde_map) maps;
	VECTOR(struct ksonde_program) programs;
	VECTOR(struct ksonde_instruction) code;
	uint64_t constants[FIRST_VARIABLE];
	uint16_t constant_count;
	VECTOR(char) image;
};

void assembly_clear(struct assembly *assembly);

/* These return the number of what they added. */
uint16_t assembly_constant(struct assembly *assembly, uint64_t value);
uint16_t assembly_string(struct assembly *assembly, const char *text, uint16_t words);
int32_t assembly_map(struct assembly *assembly, enum ksonde_map_kind kind, uint16_t key_words,
		     uint32_t entries);
/* Ends a program with RETURN. */
uint32_t assembly_return(struct assembly *assembly, uint16_t verdict);

/* EMIT(assembly, ADD, a, b, c) or EMIT(assembly, JUMP, .imm = 3). */
#define EMIT(assembly, op, ...)           \
	(*vector_add(&(assembly)->code) = \
		 (struct ksonde_instruction){ KSONDE_OP_##op, __VA_ARGS__ })

/* Fills in assembly->image. */
void assembly_finish(struct assembly *assembly);

#endif
