/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A program once it is checked: every term has a type, and all built-ins have become the
 * module's operations. The constructors fold what is constant.
 */
#ifndef SCRIPT_TERMS_H
#define SCRIPT_TERMS_H

#include "script/compiler.h"

#define MAX_VALUE_WORDS (KSONDE_MAX_OUTPUT_WORDS - KSONDE_OUTPUT_HEADER_WORDS)

/* The comments name the operands. */
enum term_kind {
	TERM_CONSTANT,
	TERM_VARIABLE,
	TERM_OP, /* b and c, if the instruction has them */
	TERM_TUPLE, /* side by side; any words left over are for an instruction to write */
	TERM_PART, /* a value, of which this is the words from imm on */
	TERM_APPEND, /* two strings */
	TERM_OUTPUT, /* the values for the output with id imm */
	TERM_ASSIGN, /* the value for the variable */
	TERM_CALL, /* the arguments */
	TERM_SEQUENCE, /* the last gives the value */
	TERM_CHOICE, /* condition, if true, if false */
	TERM_AND,
	TERM_OR,
	TERM_NOT,
	TERM_LOOP, /* condition and body */
	TERM_BREAK,
	TERM_CONTINUE,
	TERM_RETURN, /* perhaps a filter's verdict */
	TERM_EXIT,
	/* Memory that has not been read yet: its address, or none in a tracepoint's record. */
	TERM_PLACE,
};

struct term {
	enum term_kind kind;
	const struct type *type;
	struct span span;
	bool calls; /* or has an operand that does */
	uint16_t op;
	uint16_t n;
	uint16_t m;
	int32_t imm;
	union {
		const uint64_t *words; /* of a constant, with a NUL after them */
		struct variable *variable;
		struct unit *callee;
		const struct member *member; /* that a place is, or NULL */
	};
	VECTOR(struct term *) operands;
};

static inline struct term *operand(const struct term *term, size_t index)
{
	return term->operands.items[index];
}

static inline bool term_is_constant(const struct term *term)
{
	return term->kind == TERM_CONSTANT;
}

/* @first and @second may be NULL. */
struct term *term_new(struct compiler *compiler, enum term_kind kind, const struct type *type,
		      struct term *first, struct term *second);
/* Returns @term. */
struct term *term_add(struct compiler *compiler, struct term *term, struct term *added);

struct term *term_bytes(struct compiler *compiler, const struct type *type, const void *bytes,
			size_t size);
struct term *term_number(struct compiler *compiler, const struct type *type, uint64_t number);
#define term_int(compiler, number) term_number(compiler, type_int64(), number)
struct term *term_string(struct compiler *compiler, const char *text);
struct term *term_nothing(struct compiler *compiler);

/* An instruction with its fields n, m and imm given by name. */
#define term_op(compiler, type, op, b, c, ...) \
	term_instruction(compiler, type, b, c, (struct instruction){ KSONDE_OP_##op, __VA_ARGS__ })
struct term *term_instruction(struct compiler *compiler, const struct type *type, struct term *b,
			      struct term *c, struct instruction instruction);
struct term *term_arithmetic(struct compiler *compiler, const struct type *type, enum ksonde_op op,
			     struct term *b, struct term *c);
struct term *term_choice(struct compiler *compiler, struct term *condition, struct term *if_true,
			 struct term *if_false);
struct term *term_then(struct compiler *compiler, struct term *first, struct term *second);
/* The words of @value from @word on, as a @type. */
struct term *term_part(struct compiler *compiler, struct term *value, uint32_t word,
		       const struct type *type);
/* An empty tuple, and one more member for it, which may have a @name. */
struct term *term_tuple(struct compiler *compiler);
struct term *term_tuple_add(struct compiler *compiler, struct term *tuple, const char *name,
			    struct term *value);

struct variable *term_temporary(struct compiler *compiler, const struct type *type);
struct term *term_variable(struct compiler *compiler, struct variable *variable);
struct term *term_assign(struct compiler *compiler, struct variable *variable, struct term *value);
/* Makes *@value fit to be used twice. The result has to run first. */
struct term *term_hold(struct compiler *compiler, struct term **value);

/* To a @type that type_join() has made from its own. */
struct term *term_widen(struct compiler *compiler, struct term *value, const struct type *type);
/* Between numbers, as C casts. */
struct term *term_cast(struct compiler *compiler, struct term *value, const struct type *type);
/* Ships @values to the tool, which shows them as @output says. */
struct term *term_output(struct compiler *compiler, struct script_output output,
			 struct term *values);

/* Of a constant string. */
static inline const char *term_text(const struct term *constant)
{
	return (const char *)constant->words;
}

#endif
