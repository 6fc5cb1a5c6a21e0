// SPDX-License-Identifier: GPL-2.0-only
/* Operators. Arithmetic is 64 bits wide, and unsigned only if an operand is a uint64. */
#include "script/lower.h"

static const struct operation {
	const char *sign;
	enum ksonde_op unsigned_op;
	enum ksonde_op signed_op;
	bool swapped;
} operations[] = {
	{ "+", KSONDE_OP_ADD, KSONDE_OP_ADD },	    { "-", KSONDE_OP_SUB, KSONDE_OP_SUB },
	{ "*", KSONDE_OP_MUL, KSONDE_OP_MUL },	    { "/", KSONDE_OP_DIV, KSONDE_OP_SDIV },
	{ "%", KSONDE_OP_MOD, KSONDE_OP_SMOD },	    { "&", KSONDE_OP_AND, KSONDE_OP_AND },
	{ "|", KSONDE_OP_OR, KSONDE_OP_OR },	    { "^", KSONDE_OP_XOR, KSONDE_OP_XOR },
	{ "<<", KSONDE_OP_SHL, KSONDE_OP_SHL },	    { ">>", KSONDE_OP_SHR, KSONDE_OP_SAR },
	{ "==", KSONDE_OP_EQ, KSONDE_OP_EQ },	    { "!=", KSONDE_OP_NE, KSONDE_OP_NE },
	{ "<", KSONDE_OP_LT, KSONDE_OP_SLT },	    { "<=", KSONDE_OP_LE, KSONDE_OP_SLE },
	{ ">", KSONDE_OP_LT, KSONDE_OP_SLT, true }, { ">=", KSONDE_OP_LE, KSONDE_OP_SLE, true },
};

void lower_refuse(struct compiler *compiler, const struct term *term, const char *wanted)
{
	bool wants_string = !strcmp(wanted, "a string");
	const char *hint = "";

	if (wants_string && type_is_number(term->type) && !term_is_constant(term))
		hint = "; str() reads the string at an address";
	else if (wants_string && term->type->kind > TYPE_TUPLE)
		hint = ", whose text only printing can give";
	fail_at(compiler, term->span, "expected %s, but this is %s%s", wanted,
		type_describe(compiler->arena, term->type), hint);
}

struct term *lower_value(struct compiler *compiler, const struct node *node)
{
	struct term *term = lower_load(compiler, lower(compiler, node));

	term->span = node->span;
	if (term->type->kind == TYPE_VOID)
		fail_at(compiler, node->span,
			"this gives no value; make it a statement of its own");
	return term;
}

/* An array in memory stands for its address, as in C. */
struct term *lower_number(struct compiler *compiler, const struct node *node)
{
	struct term *term = lower(compiler, node);

	if (term->kind == TERM_PLACE && term->type->kind == TYPE_ARRAY && term->operands.count)
		return lower_address_of(compiler, term);
	term = lower_load(compiler, term);
	term->span = node->span;
	if (!type_is_number(term->type))
		lower_refuse(compiler, term, "an integer");
	return term;
}

struct term *lower_string(struct compiler *compiler, const struct node *node)
{
	struct term *term = lower_value(compiler, node);

	if (term->type->kind != TYPE_STRING)
		lower_refuse(compiler, term, "a string");
	return term;
}

/* A string is true unless it is empty, which its first word tells. */
struct term *lower_condition(struct compiler *compiler, const struct node *node)
{
	struct term *term = lower_value(compiler, node);

	if (term->type->kind == TYPE_STRING)
		return term_part(compiler, term, 0, type_uint64());
	if (!type_is_number(term->type))
		lower_refuse(compiler, term, "a condition");
	return term;
}

int64_t lower_constant(struct compiler *compiler, const struct node *node)
{
	const struct term *term = lower_number(compiler, node);

	if (!term_is_constant(term))
		fail_at(compiler, node->span, "this must be a constant");
	return *term->words;
}

const char *lower_constant_text(struct compiler *compiler, const struct node *node)
{
	const struct term *term;

	if (node->kind == NODE_STRING)
		return node->text;
	term = lower_string(compiler, node);
	if (!term_is_constant(term))
		fail_at(compiler, node->span, "this must be a string in quotes");
	return arena_copy(compiler->arena, term->words, strlen((const char *)term->words));
}

static bool is_unsigned(const struct type *type)
{
	return type->size == WORD_SIZE && !type->is_signed;
}

static struct term *pointer_arithmetic(struct compiler *compiler, enum ksonde_op op,
				       struct term *pointer, struct term *other)
{
	struct term *stride = term_int(compiler, lower_stride(compiler, pointer->type));

	if (other->type->kind == TYPE_POINTER)
		return term_arithmetic(compiler, type_int64(), KSONDE_OP_SDIV,
				       term_arithmetic(compiler, type_int64(), op, pointer, other),
				       stride);
	return term_arithmetic(compiler, pointer->type, op, pointer,
			       term_arithmetic(compiler, type_int64(), KSONDE_OP_MUL, other,
					       stride));
}

static struct term *number_operator(struct compiler *compiler, const char *sign, struct term *left,
				    struct term *right)
{
	bool left_points = left->type->kind == TYPE_POINTER;
	bool right_points = right->type->kind == TYPE_POINTER;
	const struct operation *operation = operations;
	const struct type *type;
	enum ksonde_op op;
	bool is_signed;

	while (strcmp(operation->sign, sign))
		operation++;
	op = operation->unsigned_op;
	if (left_points && (op == KSONDE_OP_SUB || (op == KSONDE_OP_ADD && !right_points)))
		return pointer_arithmetic(compiler, op, left, right);
	if (right_points && !left_points && op == KSONDE_OP_ADD)
		return pointer_arithmetic(compiler, op, right, left);

	is_signed = !is_unsigned(left->type) &&
		    (op == KSONDE_OP_SHL || op == KSONDE_OP_SHR || !is_unsigned(right->type));
	type = op >= KSONDE_OP_EQ ? type_integer(1, false) : type_integer(WORD_SIZE, is_signed);
	/* Either may yet turn out to be a string. */
	if (op == KSONDE_OP_ADD && left->type == &type_unsettled && right->type == &type_unsettled)
		type = &type_unsettled;
	return term_arithmetic(compiler, type, is_signed ? operation->signed_op : op,
			       operation->swapped ? right : left,
			       operation->swapped ? left : right);
}

/* Tuples, arrays and addresses are equal if all their words are. */
static struct term *compare_words(struct compiler *compiler, const struct type *type,
				  struct term *left, struct term *right)
{
	struct term *first = term_nothing(compiler), *differences = term_int(compiler, 0);

	left = term_widen(compiler, left, type);
	right = term_widen(compiler, right, type);
	term_add(compiler, first, term_hold(compiler, &left));
	term_add(compiler, first, term_hold(compiler, &right));
	for (uint32_t word = 0; word < type_words(type); word++)
		differences = term_arithmetic(
			compiler, type_uint64(), KSONDE_OP_OR, differences,
			term_arithmetic(compiler, type_uint64(), KSONDE_OP_XOR,
					term_part(compiler, left, word, type_uint64()),
					term_part(compiler, right, word, type_uint64())));
	return term_then(compiler, first, differences);
}

struct term *lower_operator(struct compiler *compiler, const char *sign, struct term *left,
			    struct term *right)
{
	const struct type *type = type_join(compiler->arena, left->type, right->type);
	bool compares = !strcmp(sign, "==") || !strcmp(sign, "!=");
	bool has_string = left->type->kind == TYPE_STRING || right->type->kind == TYPE_STRING;

	if (type_is_number(left->type) && type_is_number(right->type))
		return number_operator(compiler, sign, left, right);
	if (type && compares)
		lower_check_match(compiler, left->type, right->type, UINT64_MAX);
	if (type && has_string &&
	    (compares || !strcmp(sign, "+") || !strcmp(sign, "<") || !strcmp(sign, ">") ||
	     sign[1] == '='))
		return lower_string_operator(compiler, sign, left, right);
	if (type && compares)
		return number_operator(compiler, sign, compare_words(compiler, type, left, right),
				       term_int(compiler, 0));
	fail(compiler, "%s cannot take %s and %s%s", sign,
	     type_describe(compiler->arena, left->type),
	     type_describe(compiler->arena, right->type),
	     compares && has_string && (type_is_number(left->type) || type_is_number(right->type)) ?
		     "; str() reads the string at an address" :
		     "");
}

static struct term *lower_binary(struct compiler *compiler, const struct node *node)
{
	const struct node *second = child(node, 1);
	const char *sign = node->text;
	struct term *left, *right;

	if (!strcmp(sign, "&&") || !strcmp(sign, "||")) {
		left = lower_condition(compiler, child(node, 0));
		return term_new(compiler, *sign == '&' ? TERM_AND : TERM_OR, type_integer(1, false),
				left, lower_condition(compiler, second));
	}
	if (strchr("/%", *sign) && second->kind == NODE_NUMBER && !second->number)
		fail(compiler, "this divides by zero");
	left = lower_value(compiler, child(node, 0));
	right = lower_value(compiler, second);
	return lower_call_value_comparison(compiler, node, left, right) ?:
		       lower_operator(compiler, sign, left, right);
}

static struct term *lower_step(struct compiler *compiler, const struct node *node)
{
	const struct node *target = child(node, 0);
	struct term *step = term_int(compiler, *node->text == '+' ? 1 : -1), *stepped;

	if (target->kind == NODE_MAP) {
		stepped = lower_map_add(compiler, target, step);
	} else if (target->kind == NODE_VARIABLE) {
		stepped = lower_operator(compiler, "+", lower_number(compiler, target), step);
		stepped = lower_store(compiler, target, stepped);
		stepped = term_then(compiler, stepped, lower_value(compiler, target));
	} else {
		fail(compiler, "%s works only on a $variable or an @map", node->text);
	}
	if (node->kind == NODE_PREFIX)
		return stepped;
	return term_cast(compiler, lower_operator(compiler, "-", stepped, step), stepped->type);
}

static struct term *lower_prefix(struct compiler *compiler, const struct node *node)
{
	const struct node *inner = child(node, 0);
	struct term *term;

	if (node->text[1])
		return lower_step(compiler, node);
	switch (*node->text) {
	case '!':
		term = lower_condition(compiler, inner);
		if (term_is_constant(term))
			return term_number(compiler, type_integer(1, false), !*term->words);
		return term_new(compiler, TERM_NOT, type_integer(1, false), term, NULL);
	case '*':
		return lower_dereference(compiler, lower_number(compiler, inner));
	case '&':
		return lower_address_of(compiler, lower(compiler, inner));
	case '~':
		return lower_operator(compiler, "^", lower_number(compiler, inner),
				      term_int(compiler, -1));
	case '-':
		return term_arithmetic(compiler, type_int64(), KSONDE_OP_SUB, term_int(compiler, 0),
				       lower_number(compiler, inner));
	default:
		return lower_number(compiler, inner);
	}
}

static struct term *lower_choice(struct compiler *compiler, const struct node *node)
{
	struct term *condition = lower_condition(compiler, child(node, 0));
	struct term *if_true = lower_load(compiler, lower(compiler, child(node, 1)));
	struct term *if_false = lower_load(compiler, lower(compiler, child(node, 2)));
	const struct type *type = type_join(compiler->arena, if_true->type, if_false->type);

	if (!type || (if_true->type == &type_void) != (if_false->type == &type_void))
		fail(compiler, "the two sides of ?: must agree, but they are %s and %s",
		     type_describe(compiler->arena, if_true->type),
		     type_describe(compiler->arena, if_false->type));
	return term_choice(compiler, condition, term_widen(compiler, if_true, type),
			   term_widen(compiler, if_false, type));
}

static struct term *lower_cast(struct compiler *compiler, const struct node *node)
{
	if (!type_is_number(node->type))
		fail(compiler, "a cast makes an integer or a pointer%s",
		     node->type->kind == TYPE_STRUCT ? "; add a *" : "");
	return term_cast(compiler, lower_cast_operand(compiler, child(node, 0)), node->type);
}

static struct term *lower_literal(struct compiler *compiler, uint64_t number)
{
	return term_number(compiler, type_integer(WORD_SIZE, number <= INT64_MAX), number);
}

static struct term *lower_parameter(struct compiler *compiler, const struct node *node)
{
	const struct script_options *options = compiler->options;
	const char *text;
	uint64_t number;

	if (!node->number)
		return term_int(compiler, options->parameter_count);
	if (node->number > options->parameter_count)
		return term_int(compiler, 0);
	text = options->parameters[node->number - 1];
	if (lexer_read_number(text + (*text == '-'), &number))
		return term_string(compiler, text);
	return *text == '-' ? term_int(compiler, -number) : lower_literal(compiler, number);
}

static struct term *lower_tuple(struct compiler *compiler, const struct node *node)
{
	struct term *tuple = term_tuple(compiler);

	vector_for_each(member, &node->children)
		term_tuple_add(compiler, tuple, NULL, lower_value(compiler, *member));
	return tuple;
}

struct term *lower(struct compiler *compiler, const struct node *node)
{
	static struct term *(*const lowerings[])(struct compiler *, const struct node *) = {
		[NODE_NAME] = lower_name,	    [NODE_VARIABLE] = lower_variable,
		[NODE_PARAMETER] = lower_parameter, [NODE_MAP] = lower_map_read,
		[NODE_CALL] = lower_call,	    [NODE_PREFIX] = lower_prefix,
		[NODE_POSTFIX] = lower_step,	    [NODE_BINARY] = lower_binary,
		[NODE_CHOICE] = lower_choice,	    [NODE_CAST] = lower_cast,
		[NODE_MEMBER] = lower_member,	    [NODE_INDEX] = lower_index,
		[NODE_TUPLE] = lower_tuple,
	};
	struct span outer = compiler->span;
	struct term *term;

	compiler->span = node->span;
	if (node->kind == NODE_NUMBER)
		term = lower_literal(compiler, node->number);
	else if (node->kind == NODE_STRING)
		term = term_string(compiler, node->text);
	else if (node->kind == NODE_TYPE)
		fail(compiler, "expected a value, but this is a type");
	else
		term = lowerings[node->kind](compiler, node);
	term->span = node->span;
	compiler->span = outer;
	return term;
}
