/* SPDX-License-Identifier: GPL-2.0-only */
/* Allocation that does not return failure, growing arrays, and scope-bound clean-up. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The tests' harness has one too. */
#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* These abort when memory runs out, so check a size that comes from a file first. */
void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t most) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* A growing array, empty when zeroed. Free it with free(vector.items). */
#define VECTOR(type)             \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* Adds @more zeroed items and returns the first. Earlier items may move. */
#define vector_extend(vector, more)                                                                \
	({                                                                                         \
		__auto_type v_ = (vector);                                                         \
		size_t at_ = v_->count;                                                            \
		v_->count += (more);                                                               \
		v_->items =                                                                        \
			vector_grow(v_->items, sizeof(*v_->items), at_, v_->count, &v_->capacity); \
		&v_->items[at_];                                                                   \
	})
#define vector_add(vector)                                                                        \
	({                                                                                        \
		__auto_type one_ = (vector);                                                      \
		if (one_->count >= one_->capacity || !one_->items)                                \
			one_->items = vector_grow(one_->items, sizeof(*one_->items), one_->count, \
						  one_->count + 1, &one_->capacity);              \
		(typeof(one_->items))__builtin_memset(&one_->items[one_->count++], 0,             \
						      sizeof(*one_->items));                      \
	})
#define vector_for_each(item, vector) \
	for (__auto_type item = (vector)->items; item < (vector)->items + (vector)->count; item++)

/*
 * Of items sorted by @field, the last whose value is at most @key, or NULL. The first step leaves
 * a power of two of them, so that each later one is a shift, a comparison and a move.
 */
#define vector_floor(vector, field, key)                                                    \
	({                                                                                  \
		__auto_type floor_ = (vector)->items;                                       \
		size_t count_ = (vector)->count;                                            \
		size_t left_ = 1UL << (63 - __builtin_clzl(count_ | 1));                    \
		if (count_ && floor_[count_ - left_].field <= (key))                        \
			floor_ += count_ - left_;                                           \
		for (left_ *= sizeof(*floor_); (left_ /= 2) >= sizeof(*floor_);) {          \
			__auto_type next_ = (typeof(floor_))((const char *)floor_ + left_); \
			floor_ = next_->field <= (key) ? next_ : floor_;                    \
		}                                                                           \
		count_ && floor_->field <= (key) ? floor_ : NULL;                           \
	})

void *vector_grow(void *items, size_t item_size, size_t old_count, size_t count, size_t *capacity)
	__attribute__((returns_nonnull));

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(cleanup_free)
#define AUTO_CLOSE CLEANUP(cleanup_close)
/* Defines NAME_cleanup for CLEANUP(), from a destructor NAME that accepts NULL. */
#define DEFINE_CLEANUP(name, type)                         \
	static inline void name##_cleanup(type **variable) \
	{                                                  \
		name(*variable);                           \
	}
/* Moves a pointer out of a variable that has a clean-up. */
#define TAKE(variable)                           \
	({                                       \
		__auto_type taken_ = (variable); \
		(variable) = NULL;               \
		taken_;                          \
	})

void cleanup_free(void *pointer_variable);
void cleanup_close(const int *fd);

#endif
