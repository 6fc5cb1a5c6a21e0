// SPDX-License-Identifier: GPL-2.0-only
/* Calls getppid() under two stacks that seem to reach a root, and lack frames. */
#include "stack_common.h"

static FRAME void under_wrong_rule(void)
{
	getppid();
}

static FRAME void under_frameless_jit(void)
{
	getppid();
}

/* As in an interpreter's helper: its rule misses a push, and so takes a zero for its caller. */
void has_wrong_rule(void (*callee)(void));
#ifdef __x86_64__
asm(".pushsection .text; .type has_wrong_rule, @function; has_wrong_rule: .cfi_startproc\n"
    "push $0; call *%rdi; pop %rax; ret\n"
    ".cfi_endproc; .size has_wrong_rule, . - has_wrong_rule; .popsection");
#else
asm(".pushsection .text; .type has_wrong_rule, @function; has_wrong_rule: .cfi_startproc\n"
    "stp xzr, x30, [sp, #-16]!; .cfi_def_cfa_offset 16; .cfi_offset x30, -16\n"
    "blr x0; ldp x0, x30, [sp], #16; ret\n"
    ".cfi_endproc; .size has_wrong_rule, . - has_wrong_rule; .popsection");
#endif

/* The outer function keeps a frame pointer. The inner does not, so that leads past the outer. */
#ifdef __x86_64__
static const char jit_code[] =
	"\x55\x48\x89\xe5" /* push %rbp; mov %rsp, %rbp */
	"\xe8\x02\x00\x00\x00" /* call inner */
	"\x5d\xc3" /* pop %rbp; ret */
	"\x50\xff\xd7\x58\xc3"; /* inner: push %rax; call *%rdi; pop %rax; ret */
#else
static const uint32_t jit_code[] = {
	0xa9bf7bfd, 0x910003fd, /* stp x29, x30, [sp, #-16]!; mov x29, sp */
	0x94000003, /* bl inner */
	0xa8c17bfd, 0xd65f03c0, /* ldp x29, x30, [sp], #16; ret */
	0xf81f0ffe, 0xd63f0000, /* inner: str x30, [sp, #-16]!; blr x0 */
	0xf84107fe, 0xd65f03c0, /* ldr x30, [sp], #16; ret */
};
#endif

int main(void)
{
	void (*code)(void (*callee)(void)) = generate(jit_code, sizeof(jit_code));

	getppid();
	has_wrong_rule(under_wrong_rule);
	code(under_frameless_jit);
	return 0;
}
