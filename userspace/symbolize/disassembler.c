// SPDX-License-Identifier: GPL-2.0-only
#include "symbolize/disassembler.h"

#include <errno.h>
#include <stdlib.h>

#ifdef HAVE_CAPSTONE

/* Capstone 6 calls the architecture AArch64, and gives the older names when asked like this. */
#define CAPSTONE_AARCH64_COMPAT_HEADER
#include <capstone/capstone.h>
#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <string.h>

#define AS_TEXT(number) #number
#define LIBRARY_OF(version) "libcapstone.so." AS_TEXT(version)
#define LIBRARY LIBRARY_OF(CS_API_MAJOR)

struct disassembler {
	csh handle;
	bool is_arm64;
	typeof(&cs_disasm) disasm;
	typeof(&cs_free) free;
	typeof(&cs_close) close;
};

/* Linking the library would add its megabytes of tables to the start of every verb. */
struct error *disassembler_create(unsigned int machine, struct disassembler **disassembler)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY);
	bool is_arm64 = machine == EM_AARCH64;
	cs_mode mode = machine == EM_386 ? CS_MODE_32 : CS_MODE_64;
	typeof(&cs_option) option;
	typeof(&cs_open) open;
	csh handle;

	if (!library)
		return error_new(ENOENT, "disassembly needs " LIBRARY "; install capstone");
	open = dlsym(library, "cs_open");
	option = dlsym(library, "cs_option");
	if ((!is_arm64 && machine != EM_386 && machine != EM_X86_64) ||
	    open(is_arm64 ? CS_ARCH_ARM64 : CS_ARCH_X86, is_arm64 ? CS_MODE_ARM : mode, &handle))
		return error_new(ENOTSUP, "the file's machine code cannot be disassembled here");
	if (!is_arm64)
		option(handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	*disassembler = xmalloc(sizeof(**disassembler));
	**disassembler = (struct disassembler){ handle, is_arm64, dlsym(library, "cs_disasm"),
						dlsym(library, "cs_free"),
						dlsym(library, "cs_close") };
	return NULL;
}

void disassembler_destroy(struct disassembler *disassembler)
{
	if (disassembler)
		disassembler->close(&disassembler->handle);
	free(disassembler);
}

/* On both machines it is the last operand. */
static uint64_t target_of(const struct disassembler *disassembler, const cs_insn *instruction)
{
	const cs_detail *detail = instruction->detail;
	const cs_arm64 *arm64 = &detail->arm64;
	const cs_x86 *x86 = &detail->x86;

	if (!memchr(detail->groups, CS_GRP_JUMP, detail->groups_count) &&
	    !memchr(detail->groups, CS_GRP_CALL, detail->groups_count))
		return 0;
	if (disassembler->is_arm64)
		return arm64->op_count &&
				       arm64->operands[arm64->op_count - 1].type == ARM64_OP_IMM ?
			       arm64->operands[arm64->op_count - 1].imm :
			       0;
	return x86->op_count == 1 && x86->operands[0].type == X86_OP_IMM ? x86->operands[0].imm : 0;
}

struct decoded disassemble(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
			   uint64_t address)
{
	struct decoded decoded = { disassembler->is_arm64 && size >= 4 ? 4 : 1 };
	cs_insn *instruction;
	uint32_t unknown = 0;

	if (!disassembler->disasm(disassembler->handle, bytes, size, address, 1, &instruction)) {
		memcpy(&unknown, bytes, decoded.size);
		snprintf(decoded.text, sizeof(decoded.text), "%-7s 0x%0*x",
			 decoded.size == 1 ? ".byte" : ".inst", 2 * (int)decoded.size, unknown);
		return decoded;
	}
	decoded.size = instruction->size;
	decoded.target = target_of(disassembler, instruction);
	snprintf(decoded.text, sizeof(decoded.text), *instruction->op_str ? "%-7s %s" : "%s%s",
		 instruction->mnemonic, instruction->op_str);
	disassembler->free(instruction, 1);
	return decoded;
}

#else

struct error *disassembler_create(unsigned int machine, struct disassembler **disassembler)
{
	return error_new(ENOTSUP, "this ksonde was built without capstone; %s",
			 "install libcapstone-dev or capstone-devel and build it again");
}

void disassembler_destroy(struct disassembler *disassembler)
{
}

struct decoded disassemble(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
			   uint64_t address)
{
	abort();
}

#endif
