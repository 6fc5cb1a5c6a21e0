// SPDX-License-Identifier: GPL-2.0-only
#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define BLOCK_SIZE (32 << 10)

void arena_clear(struct arena *arena)
{
	vector_for_each(block, &arena->blocks)
		free(*block);
	free(arena->blocks.items);
	*arena = (struct arena){};
}

void *arena_adopt(struct arena *arena, void *block)
{
	*vector_add(&arena->blocks) = block;
	return block;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	size = roundup(size ?: 1, sizeof(uint64_t));
	if (size > BLOCK_SIZE / 4)
		return arena_adopt(arena, xcalloc(1, size));
	if (size > arena->left) {
		arena->free = arena_adopt(arena, xcalloc(1, BLOCK_SIZE));
		arena->left = BLOCK_SIZE;
	}
	arena->free += size;
	arena->left -= size;
	return arena->free - size;
}

char *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	char *copy = arena_alloc(arena, size + 1);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;
	size_t size;
	char *text;

	va_start(arguments, format);
	size = vsnprintf(NULL, 0, format, arguments) + 1;
	va_end(arguments);
	text = arena_alloc(arena, size);
	va_start(arguments, format);
	vsnprintf(text, size, format, arguments);
	va_end(arguments);
	return text;
}

void *arena_grow(struct arena *arena, void *items, size_t item_size, size_t count, size_t *capacity)
{
	void *larger;

	if (count < *capacity)
		return items;
	*capacity = count ? 2 * count : 2;
	larger = arena_alloc(arena, *capacity * item_size);
	return count ? memcpy(larger, items, count * item_size) : larger;
}
