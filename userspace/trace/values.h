/* SPDX-License-Identifier: GPL-2.0-only */
/* A script's values as text and as JSON. */
#ifndef TRACE_VALUES_H
#define TRACE_VALUES_H

#include "base/json.h"
#include "resolve/cgroups.h"
#include "script/script.h"
#include "trace/line.h"
#include "trace/stack_store.h"

/* What gives numbers their text. All are borrowed, and all but @stacks may be NULL. */
struct naming {
	const struct stack_store *stacks;
	struct kernel_symbols *kernel;
	struct cgroups *cgroups;
	int64_t wall_offset; /* from CLOCK_MONOTONIC to the time of day */
};

static inline bool naming_find_in_kernel(const struct naming *naming, uint64_t address,
					 struct kernel_symbol *symbol)
{
	return naming->kernel && (kernel_symbols_find(naming->kernel, address, symbol) ||
				  kernel_symbols_find_anew(naming->kernel, address, symbol));
}

struct value {
	const struct type *type;
	const uint64_t *words;
};

static inline struct value value_member(struct value tuple, size_t index)
{
	const struct member *member = &tuple.type->members.items[index];

	return (struct value){ member->type, tuple.words + member->offset / WORD_SIZE };
}

/* A stack's frames each take a line, after @indent spaces. */
void value_add_text(struct line *line, const struct naming *naming, struct value value, int indent);
void value_put_json(struct json *json, const char *key, const struct naming *naming,
		    struct value value);
/* @values is a tuple with one for each conversion. */
void value_add_formatted(struct line *line, const struct naming *naming,
			 const struct format_piece *format, struct value values);
/* As strftime(), with %f for microseconds. @time is on CLOCK_MONOTONIC. */
void value_add_time(struct line *line, const struct naming *naming, const char *format,
		    uint64_t time);
/* Its function, or else its file and where its function starts there. */
void value_add_function(struct line *line, const struct stack_frame *frame);
bool value_is_truncated(const struct type *type, const struct stack *stack);

#endif
