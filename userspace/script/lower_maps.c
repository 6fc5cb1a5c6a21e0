// SPDX-License-Identifier: GPL-2.0-only
#include "script/lower.h"

static const struct aggregate {
	const char *name;
	enum ksonde_map_kind kind;
	uint8_t arguments;
	const char *usage;
} aggregates[] = {
	{ "count", KSONDE_MAP_COUNT, 0, "@calls[comm] = count()" },
	{ "sum", KSONDE_MAP_SUM, 1, "@bytes = sum(arg2)" },
	{ "min", KSONDE_MAP_MIN, 1, "@least = min(arg2)" },
	{ "max", KSONDE_MAP_MAX, 1, "@most = max(arg2)" },
	{ "avg", KSONDE_MAP_STATS, 1, "@mean = avg(arg2)" },
	{ "stats", KSONDE_MAP_STATS, 1, "@bytes = stats(arg2)" },
	{ "hist", KSONDE_MAP_HIST, 1, "@bytes = hist(arg2)" },
	{ "lhist", KSONDE_MAP_LINEAR, 4, "@bytes = lhist(arg2, 0, 1000, 100)" },
};

static const struct aggregate *aggregate_of(const struct node *node)
{
	for (size_t i = 0; node->kind == NODE_CALL && i < ARRAY_SIZE(aggregates); i++)
		if (!strcmp(node->text, aggregates[i].name))
			return &aggregates[i];
	return NULL;
}

static bool is_histogram(const struct map *map)
{
	return map->shown.layout.kind >= KSONDE_MAP_HIST;
}

static struct map *find_map(struct compiler *compiler, const struct node *node)
{
	struct map *map = name_table_get(&compiler->maps, node->text);
	struct script *script = compiler->script;

	lower_allow(compiler, "a map", false);
	if (map)
		return map;
	if (script->maps.count == KSONDE_MAX_MAPS)
		fail_at(compiler, node->span, "a script may have at most %d maps", KSONDE_MAX_MAPS);
	if (strlen(node->text) > sizeof(map->shown.layout.name))
		fail_at(compiler, node->span, "a map's name may have at most %zu characters",
			sizeof(map->shown.layout.name) - 1);
	map = arena_new(compiler->arena,
			(struct map){ .shown = { node->text, script->maps.count,
						 .value = &type_unsettled, .is_additive = true },
				      .first_use = node->span,
				      .written_key = &type_unsettled,
				      .sought_key = &type_unsettled });
	name_table_set(compiler->arena, &compiler->maps, node->text, map);
	arena_push(compiler->arena, &script->maps, &map->shown);
	return map;
}

struct map *lower_whole_map(struct compiler *compiler, const struct node *node)
{
	if (node->kind != NODE_MAP || node->children.count)
		fail_at(compiler, node->span, "expected a whole map, such as @name with no key");
	return find_map(compiler, node);
}

static void note_change(struct compiler *compiler)
{
	compiler->types_changed = true;
	compiler->changed_at = compiler->span;
}

enum key_use {
	KEY_WRITTEN,
	KEY_SOUGHT
};

/* To look a key up is to compare it. A list of names to match has only literals for keys. */
static void check_key(struct compiler *compiler, struct map *map, const struct type *key,
		      enum key_use use)
{
	lower_settle(compiler, use == KEY_SOUGHT ? &map->sought_key : &map->written_key, key,
		     map->shown.name);
	if (use == KEY_SOUGHT)
		lower_check_match(compiler, map->written_key, key, UINT64_MAX);
	else if (map->written_key->is_literal)
		lower_check_match(compiler, map->sought_key, key, UINT64_MAX);
}

/* @keys are nodes; several make a tuple. NULL for none. */
static struct term *lower_key(struct compiler *compiler, struct map *map, struct node *const *keys,
			      size_t count, enum key_use use)
{
	const char *name = map->shown.name;
	struct term *key;

	if (count ? map->is_keyless : !!map->shown.key)
		fail(compiler, "%s has %s key elsewhere, but %s here", name, count ? "no" : "a",
		     count ? "one" : "none");
	if (!count) {
		map->is_keyless = true;
		return NULL;
	}
	if (!map->shown.key) {
		map->shown.key = &type_unsettled;
		note_change(compiler);
	}
	key = count > 1 ? term_tuple(compiler) : lower_value(compiler, keys[0]);
	for (size_t i = 0; count > 1 && i < count; i++)
		term_tuple_add(compiler, key, NULL, lower_value(compiler, keys[i]));
	lower_settle(compiler, &map->shown.key, key->type,
		     arena_printf(&compiler->terms, "the key of %s", name));
	check_key(compiler, map, key->type, use);
	return term_widen(compiler, key, map->shown.key);
}

static struct term *key_in(struct compiler *compiler, struct map *map, const struct node *node,
			   enum key_use use)
{
	return lower_key(compiler, map, node->children.items, node->children.count, use);
}

static struct term *on_map(struct compiler *compiler, const struct type *type, enum ksonde_op op,
			   const struct map *map, struct term *key, struct term *value)
{
	/* The module writes the bucket after the key. */
	if (key && is_histogram(map))
		key = term_new(compiler, TERM_TUPLE,
			       type_string(compiler->arena, WORD_SIZE * (type_words(key->type) + 1),
					   false),
			       key, NULL);
	return term_instruction(compiler, type, key ?: term_int(compiler, 0), value,
				(struct instruction){ op, .imm = map->shown.number });
}

/* The words of a value in a row. */
static const struct type *stored_type(struct compiler *compiler, const struct map *map)
{
	struct type *pair;

	if (is_histogram(map))
		fail(compiler, "%s is a histogram, which can only be printed", map->shown.name);
	compiler->saw_unsettled |= map->shown.value == &type_unsettled;
	if (map->shown.layout.kind != KSONDE_MAP_STATS)
		return map->shown.value;
	pair = type_tuple(compiler->arena);
	type_add_member(compiler->arena, pair, "count", type_int64());
	type_add_member(compiler->arena, pair, "total", map->shown.value);
	return pair;
}

/* What a script sees of a stored value. */
static struct term *seen_value(struct compiler *compiler, const struct map *map,
			       struct term *stored)
{
	struct term *first, *count, *mean;

	if (!map->maker || strcmp(map->maker, "avg"))
		return stored;
	first = term_hold(compiler, &stored);
	count = term_part(compiler, stored, 0, type_int64());
	mean = lower_operator(compiler, "/", term_part(compiler, stored, 1, map->shown.value),
			      count);
	return term_then(compiler, first,
			 term_choice(compiler, count, mean, term_number(compiler, mean->type, 0)));
}

struct term *lower_map_read(struct compiler *compiler, const struct node *node)
{
	struct map *map = find_map(compiler, node);
	struct term *key = key_in(compiler, map, node, KEY_SOUGHT);

	return seen_value(compiler, map,
			  on_map(compiler, stored_type(compiler, map), KSONDE_OP_MAP_LOAD, map, key,
				 NULL));
}

static struct map *written_map(struct compiler *compiler, const struct node *node,
			       const char *maker, enum ksonde_map_kind kind)
{
	struct map *map = find_map(compiler, node);

	if (map->maker && strcmp(map->maker, maker))
		fail(compiler, "%s holds %s%s elsewhere, but %s%s here; use two maps",
		     map->shown.name, *map->maker ? map->maker : "plain values",
		     *map->maker ? "()" : "", *maker ? maker : "a plain value", *maker ? "()" : "");
	if (!map->maker)
		note_change(compiler);
	map->maker = maker;
	map->shown.layout.kind = kind;
	return map;
}

static void set_buckets(struct compiler *compiler, struct map *map, const struct node *call)
{
	struct ksonde_map *layout = &map->shown.layout;
	int64_t min = lower_constant(compiler, child(call, 1));
	int64_t max = lower_constant(compiler, child(call, 2));
	int64_t step = lower_constant(compiler, child(call, 3)), range;

	if (step <= 0)
		fail_at(compiler, child(call, 3)->span, "the step must be 1 or more");
	if (max <= min)
		fail_at(compiler, child(call, 2)->span, "the maximum must be above the minimum");
	if (__builtin_sub_overflow(max, min, &range) ||
	    (range - 1) / step >= KSONDE_MAX_LINEAR_BUCKETS)
		fail_at(compiler, call->span, "lhist has at most %d buckets; take a larger step",
			KSONDE_MAX_LINEAR_BUCKETS);
	if (layout->step && (layout->min != min || layout->max != max || layout->step != step))
		fail_at(compiler, call->span, "%s has other buckets elsewhere", map->shown.name);
	layout->min = min;
	layout->max = max;
	layout->step = step;
}

static struct term *update(struct compiler *compiler, const struct node *target,
			   const struct node *call, const struct aggregate *aggregate)
{
	struct map *map = written_map(compiler, target, aggregate->name, aggregate->kind);
	struct term *key = key_in(compiler, map, target, KEY_WRITTEN), *value = NULL;
	const struct type *type = type_int64();

	if (aggregate->kind == KSONDE_MAP_HIST && call->children.count == 2)
		fail_at(compiler, child(call, 1)->span,
			"ksonde lacks finer buckets for hist; use lhist");
	if (call->children.count != aggregate->arguments)
		fail_at(compiler, call->span, "write it like %s", aggregate->usage);
	if (aggregate->arguments) {
		value = lower_number(compiler, child(call, 0));
		if (value->type->size == WORD_SIZE && !value->type->is_signed)
			type = type_uint64();
	}
	if (aggregate->kind == KSONDE_MAP_LINEAR)
		set_buckets(compiler, map, call);
	lower_settle(compiler, &map->shown.value, type, map->shown.name);
	return on_map(compiler, &type_void, KSONDE_OP_MAP_UPDATE, map, key, value);
}

static struct term *store(struct compiler *compiler, struct map *map, struct term *key,
			  struct term *value)
{
	map->shown.is_additive = false;
	lower_settle(compiler, &map->shown.value, value->type, map->shown.name);
	return on_map(compiler, &type_void, KSONDE_OP_MAP_STORE, map, key,
		      term_widen(compiler, value, map->shown.value));
}

struct term *lower_map_add(struct compiler *compiler, const struct node *node, struct term *amount)
{
	struct map *map = written_map(compiler, node, "", KSONDE_MAP_VALUE);
	struct term *key = key_in(compiler, map, node, KEY_WRITTEN);

	lower_settle(compiler, &map->shown.value,
		     type_integer(WORD_SIZE,
				  amount->type->size < WORD_SIZE || amount->type->is_signed),
		     map->shown.name);
	if (map->shown.value->kind == TYPE_POINTER)
		amount = lower_operator(compiler, "*", amount,
					term_int(compiler,
						 lower_stride(compiler, map->shown.value)));
	return on_map(compiler, map->shown.value, KSONDE_OP_MAP_ADD, map, key, amount);
}

struct term *lower_map_assign(struct compiler *compiler, const struct node *assignment)
{
	const struct node *target = child(assignment, 0), *source = child(assignment, 1);
	const char *sign = assignment->text;
	struct term *key, *value, *first;
	struct map *map;

	if (!*sign && aggregate_of(source))
		return update(compiler, target, source, aggregate_of(source));
	map = written_map(compiler, target, "", KSONDE_MAP_VALUE);
	value = lower_value(compiler, source);
	/* It may yet turn out to be a string. Another pass follows, as the map is new. */
	if (*sign == '+' && value->type == &type_unsettled && compiler->pass == 1)
		return term_nothing(compiler);
	if (*sign && strchr("+-", *sign) && value->type->kind == TYPE_INTEGER)
		return lower_map_add(compiler, target,
				     *sign == '+' ?
					     value :
					     term_arithmetic(compiler, type_int64(), KSONDE_OP_SUB,
							     term_int(compiler, 0), value));
	key = key_in(compiler, map, target, KEY_WRITTEN);
	if (!*sign)
		return store(compiler, map, key, value);
	first = key ? term_hold(compiler, &key) : term_nothing(compiler);
	value = lower_operator(
		compiler, sign,
		on_map(compiler, map->shown.value, KSONDE_OP_MAP_LOAD, map, key, NULL), value);
	return term_then(compiler, first, store(compiler, map, key, value));
}

struct term *lower_exit_status(struct compiler *compiler, struct term *status)
{
	const struct node name = { NODE_MAP, compiler->span, .text = "@__exit_status" };
	struct map *map = written_map(compiler, &name, "", KSONDE_MAP_VALUE);

	compiler->script->exit_status = &map->shown;
	return store(compiler, map, key_in(compiler, map, &name, KEY_WRITTEN), status);
}

struct term *lower_map_loop(struct compiler *compiler, struct map *map, struct term **entry)
{
	struct variable *cursor = term_temporary(compiler, type_uint64()), *row;
	struct variable *found = term_temporary(compiler, type_uint64());
	const struct type *key = map->shown.key ?: &type_unsettled, *value;
	struct type *row_type = type_tuple(compiler->arena);
	struct term *next, *start = term_nothing(compiler);

	if (map->is_keyless)
		fail(compiler, "%s has no keys to go over", map->shown.name);
	value = stored_type(compiler, map);
	type_add_member(compiler->arena, row_type, NULL, key);
	type_add_member(compiler->arena, row_type, NULL, value);
	row = term_temporary(compiler, row_type);
	*entry = term_tuple_add(compiler, term_tuple(compiler), NULL,
				term_part(compiler, term_variable(compiler, row), 0, key));
	term_tuple_add(compiler, *entry, NULL,
		       seen_value(compiler, map,
				  term_part(compiler, term_variable(compiler, row), type_words(key),
					    value)));

	next = on_map(compiler, row_type, KSONDE_OP_MAP_NEXT, map, term_variable(compiler, cursor),
		      term_variable(compiler, found));
	term_add(compiler, start, term_assign(compiler, cursor, term_int(compiler, 0)));
	term_add(compiler, start, term_assign(compiler, found, term_int(compiler, 0)));
	return term_then(compiler, start,
			 term_new(compiler, TERM_LOOP, &type_void,
				  term_then(compiler, term_assign(compiler, row, next),
					    term_variable(compiler, found)),
				  NULL));
}

/* Both f(@map[key]) and f(@map, key). */
static struct term *on_entry(struct compiler *compiler, const struct node *call,
			     const struct type *type, enum ksonde_op op)
{
	const struct node *first = child(call, 0);
	struct map *map;

	if (first->kind != NODE_MAP)
		fail_at(compiler, first->span, "expected an entry of a map, such as @start[tid]");
	map = find_map(compiler, first);
	if (op == KSONDE_OP_MAP_HAS)
		stored_type(compiler, map);
	if (call->children.count > 1 && !first->children.count)
		return on_map(compiler, type, op, map,
			      lower_key(compiler, map, call->children.items + 1,
					call->children.count - 1, KEY_SOUGHT),
			      NULL);
	if (call->children.count > 1)
		fail(compiler, "%s takes one entry; call it for each", call->text);
	if (!first->children.count && map->shown.key)
		fail(compiler, "%s needs a key here; clear() empties a whole map", map->shown.name);
	return on_map(compiler, type, op, map, key_in(compiler, map, first, KEY_SOUGHT), NULL);
}

static struct term *call_delete(struct compiler *compiler, const struct node *call)
{
	return on_entry(compiler, call, &type_void, KSONDE_OP_MAP_DELETE);
}

static struct term *call_has_key(struct compiler *compiler, const struct node *call)
{
	return on_entry(compiler, call, type_integer(1, false), KSONDE_OP_MAP_HAS);
}

static struct term *call_len(struct compiler *compiler, const struct node *call)
{
	struct variable *count = term_temporary(compiler, type_int64());
	struct term *entry, *loop, *first = term_assign(compiler, count, term_int(compiler, 0));

	loop = lower_map_loop(compiler, lower_whole_map(compiler, child(call, 0)), &entry);
	term_add(compiler, operand(loop, 1),
		 term_assign(compiler, count,
			     lower_operator(compiler, "+", term_variable(compiler, count),
					    term_int(compiler, 1))));
	return term_then(compiler, term_then(compiler, first, loop),
			 term_variable(compiler, count));
}

/* The tool does these, so that they keep their order with print(). */
static struct term *call_clear(struct compiler *compiler, const struct node *call)
{
	struct map *map = lower_whole_map(compiler, child(call, 0));
	bool clears = *call->text == 'c';

	map->shown.is_cleared |= clears;
	if (clears && compiler->options->detached)
		return on_map(compiler, &type_void, KSONDE_OP_MAP_CLEAR, map, NULL, NULL);
	lower_allow(compiler, call->text, true);
	return term_output(compiler,
			   (struct script_output){ clears ? OUTPUT_CLEAR : OUTPUT_ZERO,
						   .map = &map->shown },
			   term_tuple(compiler));
}

static struct term *call_aggregate(struct compiler *compiler, const struct node *call)
{
	fail(compiler, "%s() can only be assigned to a map, as in %s", call->text,
	     aggregate_of(call)->usage);
}

const struct builtin map_builtins[] = {
	{ "delete", 1, ANY_NUMBER, call_delete, "delete(@start[tid])" },
	{ "has_key", 1, ANY_NUMBER, call_has_key, "has_key(@start, tid)" },
	{ "len", 1, 1, call_len, "len(@map)" },
	{ "clear", 1, 1, call_clear, "clear(@map)" },
	{ "zero", 1, 1, call_clear, "zero(@map)" },
	{ "count", 0, ANY_NUMBER, call_aggregate },
	{ "sum", 0, ANY_NUMBER, call_aggregate },
	{ "min", 0, ANY_NUMBER, call_aggregate },
	{ "max", 0, ANY_NUMBER, call_aggregate },
	{ "avg", 0, ANY_NUMBER, call_aggregate },
	{ "stats", 0, ANY_NUMBER, call_aggregate },
	{ "hist", 0, ANY_NUMBER, call_aggregate },
	{ "lhist", 0, ANY_NUMBER, call_aggregate },
	{}
};
