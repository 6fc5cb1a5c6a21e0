// SPDX-License-Identifier: GPL-2.0-only
/* Each kind of expression. */
#include "script/lower.h"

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

struct term *lower_expression(struct compiler *compiler, const struct node *node)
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
