/* SPDX-License-Identifier: GPL-2.0-only */
/* Memory that is freed all at once, so that a pass may give up anywhere. Empty when zeroed. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/memory.h"

struct arena {
	VECTOR(void *) blocks;
	char *free;
	size_t left;
};

void arena_clear(struct arena *arena);

/* Zeroed. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
/* Adds a NUL. */
char *arena_copy(struct arena *arena, const void *bytes, size_t size)
	__attribute__((returns_nonnull));
char *arena_printf(struct arena *arena, const char *format, ...)
	__attribute__((format(printf, 2, 3), returns_nonnull));
/* Takes what malloc() gave, or NULL, and returns it. */
void *arena_adopt(struct arena *arena, void *block);

#define arena_new(arena, ...) \
	((typeof(__VA_ARGS__) *)arena_copy(arena, &(__VA_ARGS__), sizeof(__VA_ARGS__)))

/* Appends @item to a VECTOR whose items live in @arena. */
#define arena_push(arena, vector, ...)                                                      \
	({                                                                                  \
		__auto_type list_ = (vector);                                               \
		typeof(*list_->items) item_ = __VA_ARGS__;                                  \
		list_->items = arena_grow(arena, list_->items, sizeof(item_), list_->count, \
					  &list_->capacity);                                \
		list_->items[list_->count++] = item_;                                       \
	})

void *arena_grow(struct arena *arena, void *items, size_t item_size, size_t count, size_t *capacity)
	__attribute__((returns_nonnull));

#endif
