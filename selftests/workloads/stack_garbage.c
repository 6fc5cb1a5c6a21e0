// SPDX-License-Identifier: GPL-2.0-only
/* Calls getppid with nonsense in the stack and frame pointers, and prints how often it did. */
#include <stdint.h>
#include <stdio.h>

#include "stack_common.h"

#define WORDS 512

/* Hidden, since arm64 cannot reach a local label through the GOT. */
__attribute__((visibility("hidden"))) void with_pointers(uintptr_t sp, uintptr_t fp);
__attribute__((visibility("hidden"))) extern const char with_pointers_end[];

/* The call-frame information says that the return address is on the stack. */
asm(".text\n"
    ".type with_pointers, %function\n"
    "with_pointers: .cfi_startproc\n"
#ifdef __x86_64__
    "xchg %rdi, %rsp; xchg %rsi, %rbp\n"
    "mov $110, %eax; syscall\n"
    "mov %rdi, %rsp; mov %rsi, %rbp\n"
#else
    ".cfi_def_cfa_offset 16; .cfi_offset 30, -8\n"
    "mov x2, sp; mov x3, x29; mov sp, x0; mov x29, x1\n"
    "mov x8, #173; svc #0\n"
    "mov sp, x2; mov x29, x3\n"
#endif
    "ret; .cfi_endproc\n"
    "with_pointers_end: .size with_pointers, . - with_pointers\n");

int main(void)
{
	static uintptr_t noise[WORDS], loop[WORDS], endless[8 * WORDS];
	const char *code = (const char *)with_pointers;
	void (*generated)(uintptr_t sp, uintptr_t fp) = generate(code, with_pointers_end - code);
	const uintptr_t values[] = {
		0,
		1,
		-8UL,
		1UL << 63,
		(1UL << 47) - 8,
		(1UL << 48) - 8,
		0xffffffff81000000, /* the kernel's, on x86-64 */
		0xffff800008000000, /* and on arm64 */
		(uintptr_t)mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		(uintptr_t)noise,
		(uintptr_t)noise + 3,
		(uintptr_t)loop,
		(uintptr_t)endless,
	};
	const size_t count = sizeof(values) / sizeof(*values);

	for (size_t i = 0; i < WORDS; i++) {
		noise[i] = (i + 1) * 0x9e3779b97f4a7c15;
		loop[i] = i % 2 ? (uintptr_t)generated + 4 : (uintptr_t)loop;
	}
	for (size_t i = 0; i < sizeof(endless) / sizeof(*endless); i++)
		endless[i] = (uintptr_t)code + 4;
	for (size_t i = 0; i < count * count; i++) {
		with_pointers(values[i / count], values[i % count]);
		generated(values[i / count], values[i % count]);
	}
	printf("%zu\n", 2 * count * count);
	return 0;
}
