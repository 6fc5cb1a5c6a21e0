/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef STACK_COMMON_H
#define STACK_COMMON_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A function that tests expect in a stack. stack.mk keeps the compiler from cloning it. */
#define FRAME __attribute__((noinline))
/* Makes the compiler keep a buffer, or a result. */
#define keep(value) ({ asm volatile("" : : "r"(value) : "memory"); })

/* Code that belongs to no file, as a JIT's. It starts at @at, or anywhere if that is NULL. */
static inline void *generate_at(char *at, const void *code, size_t size)
{
	size_t offset = (uintptr_t)at % getpagesize();
	char *copy,
		*page = mmap(at - offset, offset + size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED_NOREPLACE : 0), -1, 0);

	if (page == MAP_FAILED)
		abort();
	copy = memcpy(page + offset, code, size);
	if (mprotect(page, offset + size, PROT_READ | PROT_EXEC))
		abort();
	__builtin___clear_cache(copy, copy + size);
	return copy;
}

static inline void *generate(const void *code, size_t size)
{
	return generate_at(NULL, code, size);
}

#endif
