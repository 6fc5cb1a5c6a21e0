// SPDX-License-Identifier: GPL-2.0-only
/* Pointers, members and elements. A chain of them is one place, read only where it is used. */
#include <stdlib.h>
#include <sys/param.h>

#include "script/lower.h"

#define MAX_OFFSET (1 << 30)
#define MAX_COPY_DEPTH 16

static const struct type *complete(struct compiler *compiler, const struct type *type)
{
	return kernel_types_complete(&compiler->types, type, compiler->span);
}

struct term *lower_place(struct compiler *compiler, struct term *address, const struct type *type)
{
	return term_new(compiler, TERM_PLACE, complete(compiler, type), address, NULL);
}

static struct term *address_in(const struct term *place)
{
	return place->operands.count ? operand(place, 0) : NULL;
}

static struct term *place_within(struct compiler *compiler, struct term *place, int64_t offset,
				 const struct type *type)
{
	struct term *inner = lower_place(compiler, address_in(place), type);

	if (offset <= -MAX_OFFSET || offset >= MAX_OFFSET ||
	    abs((int)offset + place->imm) >= MAX_OFFSET)
		fail(compiler, "this is too far from its pointer");
	inner->imm = place->imm + offset;
	return inner;
}

static struct term *place_of_member(struct compiler *compiler, struct term *place,
				    struct member member)
{
	struct term *inner = place_within(compiler, place, member.offset, member.type);

	inner->member = arena_new(&compiler->terms, member);
	return inner;
}

uint32_t lower_stride(struct compiler *compiler, const struct type *pointer)
{
	return complete(compiler, pointer->target)->size ?: 1;
}

struct term *lower_dereference(struct compiler *compiler, struct term *pointer)
{
	const struct type *type = pointer->type;

	if (type == &type_unsettled)
		return lower_place(compiler, pointer, type);
	if (type->kind != TYPE_POINTER || type->target == &type_void)
		return lower_place(compiler, pointer, type_uint64());
	return lower_place(compiler, pointer, type->target);
}

struct term *lower_address_of(struct compiler *compiler, struct term *place)
{
	const struct type *type = place->type;

	if (place->kind != TERM_PLACE || !address_in(place) ||
	    (place->member && place->member->bits))
		fail(compiler,
		     "this has no address; only what is reached through a pointer has one");
	return term_arithmetic(compiler,
			       type_pointer(compiler->arena,
					    type->kind == TYPE_ARRAY ? type->target : type),
			       KSONDE_OP_ADD, address_in(place), term_int(compiler, place->imm));
}

static struct term *read_number(struct compiler *compiler, const struct term *place,
				const struct type *type)
{
	enum ksonde_op op = address_in(place) ? KSONDE_OP_READ : KSONDE_OP_FIELD;

	if (type->is_signed && type->size < WORD_SIZE)
		op = address_in(place) ? KSONDE_OP_READ_SIGNED : KSONDE_OP_FIELD_SIGNED;
	return term_instruction(compiler, type, address_in(place), NULL,
				(struct instruction){ op, .n = type->size, .imm = place->imm });
}

static struct term *read_bits(struct compiler *compiler, const struct term *place)
{
	unsigned int bits = place->member->bits, end = place->member->first_bit + bits;
	struct term *term;

	if (end > 64)
		fail(compiler, "ksonde lacks bit fields that span more than 8 bytes");
	term = read_number(compiler, place, type_integer(howmany(end, 8), false));
	term = term_arithmetic(compiler, type_uint64(), KSONDE_OP_SHL, term,
			       term_int(compiler, 64 - end));
	return term_arithmetic(compiler, place->type,
			       place->type->is_signed ? KSONDE_OP_SAR : KSONDE_OP_SHR, term,
			       term_int(compiler, 64 - bits));
}

struct term *lower_read_bytes(struct compiler *compiler, const struct term *place,
			      const struct type *type, uint32_t size)
{
	uint32_t words = type_words(type);

	if (words > KSONDE_MAX_ROW_WORDS / 2)
		fail(compiler, "this array is too large to copy; index it");
	if (!address_in(place))
		return term_op(compiler, type, FIELD_BYTES, NULL, NULL, .n = words, .m = size,
			       .imm = place->imm);
	return term_op(compiler, type, READ_BYTES, address_in(place), term_int(compiler, size),
		       .n = words, .imm = place->imm);
}

/* An array of no size is one that runs on past its struct. */
static struct term *read_characters(struct compiler *compiler, const struct term *place)
{
	uint32_t most = limit_of(compiler, LIMIT_STRLEN), size = place->type->size;
	const struct type *type =
		type_string_within(compiler->arena, MIN(size ?: most, most),
				   size && size <= most ? BOUND_SIZE : BOUND_STRLEN);

	if (size == LONGEST_TASK_NAME + 1 && place->member)
		type = type_of_named_string(compiler->arena, type, place->member->name);
	if (!address_in(place))
		return term_op(compiler, type, FIELD_STRING, NULL, NULL, .n = type_words(type),
			       .m = size ?: most, .imm = place->imm);
	return term_op(compiler, type, READ_STRING, address_in(place),
		       term_int(compiler, type->size), .n = type_words(type),
		       .m = type->size != size, .imm = place->imm);
}

static struct term *load(struct compiler *compiler, struct term *place, unsigned int depth);

static void copy_members(struct compiler *compiler, struct term *tuple, struct term *place,
			 unsigned int depth)
{
	if (depth > MAX_COPY_DEPTH)
		fail(compiler, "this struct nests too deep to copy; name a member");
	vector_for_each(member, &place->type->members) {
		struct term *inner = place_of_member(compiler, place, *member);
		const struct type *type = inner->type;

		if (!member->name)
			copy_members(compiler, tuple, inner, depth + 1);
		else if (type->size && (type->kind != TYPE_ARRAY || type_is_number(type->target)))
			term_tuple_add(compiler, tuple, member->name,
				       load(compiler, inner, depth + 1));
	}
}

static struct term *copy_struct(struct compiler *compiler, struct term *place, unsigned int depth)
{
	struct term *tuple = term_tuple(compiler), *address = address_in(place);
	struct term *first = address ? term_hold(compiler, &address) : term_nothing(compiler);
	struct term *held = lower_place(compiler, address, place->type);

	held->imm = place->imm;
	copy_members(compiler, tuple, held, depth);
	if (!tuple->operands.count)
		fail(compiler, "%s has no members to copy", place->type->name);
	return term_then(compiler, first, tuple);
}

static struct term *load(struct compiler *compiler, struct term *place, unsigned int depth)
{
	const struct type *type = place->type;

	if (type->kind == TYPE_VOID)
		fail(compiler, "ksonde lacks a way to read this, as it is %s",
		     address_in(place) ? "no integer, pointer, array or struct" :
					 "of variable length and no string");
	if (type->kind == TYPE_STRING)
		return term_op(compiler, type, FIELD_DYNAMIC, NULL, NULL, .n = type_words(type),
			       .imm = place->imm);
	if (place->member && place->member->bits)
		return read_bits(compiler, place);
	if (type_is_number(type))
		return read_number(compiler, place, type);
	if (type->kind == TYPE_STRUCT)
		return copy_struct(compiler, place, depth);
	if (type->target->is_char)
		return read_characters(compiler, place);
	if (type_is_number(type->target) && type->size && type->size <= KSONDE_MAX_ROW_WORDS * 4)
		return lower_read_bytes(compiler, place, type, type->size);
	return lower_address_of(compiler, place);
}

struct term *lower_load(struct compiler *compiler, struct term *term)
{
	struct span outer = compiler->span;

	if (term->kind != TERM_PLACE)
		return term;
	compiler->span = term->span;
	term = load(compiler, term, 0);
	compiler->span = outer;
	return term;
}

static struct term *member_of_tuple(struct compiler *compiler, struct term *tuple,
				    const struct node *node)
{
	size_t count = tuple->type->members.count;
	struct member member;

	if (*node->text > '9')
		member = kernel_types_member(&compiler->types, tuple->type, node->text, node->span);
	else if (node->number < count)
		member = tuple->type->members.items[node->number];
	else
		fail(compiler, "this tuple has only the members 0 to %zu", count - 1);
	compiler->saw_unsettled |= member.type == &type_unsettled;
	return term_part(compiler, tuple, member.offset / WORD_SIZE, member.type);
}

/* The dot and the arrow are the same, since the type tells which is meant. */
struct term *lower_member(struct compiler *compiler, const struct node *node)
{
	struct term *whole = lower(compiler, child(node, 0));

	if (whole->type->kind != TYPE_STRUCT)
		whole = lower_load(compiler, whole);
	if (whole->type->kind == TYPE_TUPLE)
		return member_of_tuple(compiler, whole, node);
	if (whole->type->kind == TYPE_POINTER)
		whole = lower_dereference(compiler, whole);
	else if (whole->type->kind == TYPE_INTEGER && whole->type->target)
		whole = lower_place(compiler, whole, whole->type->target);
	if (whole->type->kind != TYPE_STRUCT)
		fail_at(compiler, child(node, 0)->span, "this is %s, which has no members%s",
			type_describe(compiler->arena, whole->type),
			type_is_number(whole->type) ?
				"; cast it, as in ((struct file *)arg0)->f_flags" :
				"");
	return place_of_member(compiler, whole,
			       kernel_types_member(&compiler->types, whole->type, node->text,
						   node->token_span));
}

static struct term *element_of_value(struct compiler *compiler, struct term *whole,
				     struct term *index)
{
	const struct type *element = whole->type->target ?: type_integer(1, false);
	struct term *offset = term_arithmetic(compiler, type_uint64(), KSONDE_OP_MUL, index,
					      term_int(compiler, element->size));

	return term_cast(compiler,
			 term_op(compiler, type_integer(element->size, false), EXTRACT, whole,
				 offset, .n = element->size, .m = type_words(whole->type)),
			 element);
}

struct term *lower_index(struct compiler *compiler, const struct node *node)
{
	struct term *whole = lower(compiler, child(node, 0));
	struct term *index = lower_number(compiler, child(node, 1));
	const struct type *type = whole->type;

	if (type->kind == TYPE_ARRAY && term_is_constant(index) && type->size &&
	    *index->words >= type->size / type->target->size)
		fail_at(compiler, child(node, 1)->span, "this array has only %u elements",
			type->size / type->target->size);
	if (whole->kind == TERM_PLACE && type->kind == TYPE_ARRAY) {
		if (term_is_constant(index) && *index->words < MAX_OFFSET)
			return place_within(compiler, whole, *index->words * type->target->size,
					    type->target);
		if (address_in(whole))
			whole = lower_address_of(compiler, whole);
	}
	whole = lower_load(compiler, whole);
	if (whole->type->kind == TYPE_STRING || whole->type->kind == TYPE_ARRAY)
		return element_of_value(compiler, whole, index);
	if (whole->type->kind != TYPE_POINTER)
		lower_refuse(compiler, whole, "an array, a pointer or a string");
	if (index->type->kind != TYPE_INTEGER)
		lower_refuse(compiler, index, "an integer");
	return lower_dereference(compiler, lower_operator(compiler, "+", whole, index));
}

static const struct type *type_of_argument(struct compiler *compiler, const struct node *node)
{
	return node->kind == NODE_TYPE ? node->type : lower(compiler, node)->type;
}

static struct term *call_sizeof(struct compiler *compiler, const struct node *call)
{
	return term_int(compiler, type_of_argument(compiler, child(call, 0))->size);
}

static struct term *call_offsetof(struct compiler *compiler, const struct node *call)
{
	const struct type *type = type_of_argument(compiler, child(call, 0));
	const struct node *name = child(call, 1);

	if (type->kind != TYPE_STRUCT || name->kind != NODE_NAME)
		fail(compiler, "write it like offsetof(struct task_struct, comm)");
	return term_int(compiler,
			kernel_types_member(&compiler->types, type, name->text, name->span).offset);
}

/* An address says for itself whose memory it is. */
static struct term *call_pointer(struct compiler *compiler, const struct node *call)
{
	return lower_number(compiler, child(call, 0));
}

const struct builtin memory_builtins[] = { { "sizeof", 1, 1, call_sizeof, "sizeof(struct file)" },
					   { "offsetof", 2, 2, call_offsetof,
					     "offsetof(struct task_struct, comm)" },
					   { "kptr", 1, 1, call_pointer, "kptr(address)" },
					   { "uptr", 1, 1, call_pointer, "uptr(address)" },
					   {} };
