// SPDX-License-Identifier: GPL-2.0-only
/* Gathers the rules for all of a file's code into a table. */
#include "unwind/compile.h"

#include <errno.h>
#include <stdlib.h>

#include "base/idmap.h"

#define MAX_ROWS (16 << 20)
/* Entries of a hostile file can share their instructions, so its size does not bound these. */
#define MAX_INSTRUCTION_BYTES (256 << 20)

/* Every table starts with these rules. */
enum {
	RULE_FOR_GAPS,
	RULE_FOR_OVERFLOW
};

struct builder {
	struct spans spans; /* not yet rows */
	struct idmap numbers; /* of rules, plus one */
	VECTOR(struct ksonde_rule) rules;
	uint32_t *starts;
	uint16_t *row_rules;
	size_t row_count;
	size_t row_capacity;
};

static uint16_t number_rule(struct builder *builder, struct ksonde_rule rule)
{
	uint64_t words[2], known;

	memcpy(words, &rule, sizeof(words));
	known = idmap_get(&builder->numbers, words[0], words[1]);
	if (known)
		return known - 1;
	if (builder->rules.count == KSONDE_TABLE_MAX_RULES)
		return RULE_FOR_OVERFLOW;
	*vector_add(&builder->rules) = rule;
	idmap_set(&builder->numbers, words[0], words[1], builder->rules.count);
	return builder->rules.count - 1;
}

/* @rule holds from @start on, in place of any rows there. */
static void add_row(struct builder *builder, uint32_t start, uint16_t rule)
{
	while (builder->row_count && builder->starts[builder->row_count - 1] >= start)
		builder->row_count--;
	if (builder->row_count && builder->row_rules[builder->row_count - 1] == rule)
		return;
	if (builder->row_count == builder->row_capacity) {
		size_t capacity = 2 * builder->row_capacity + 1024;

		builder->starts = xreallocarray(builder->starts, capacity, sizeof(uint32_t));
		builder->row_rules = xreallocarray(builder->row_rules, capacity, sizeof(uint16_t));
		builder->row_capacity = capacity;
	}
	builder->starts[builder->row_count] = start;
	builder->row_rules[builder->row_count++] = rule;
}

static void turn_spans_into_rows(struct builder *builder)
{
	vector_for_each(span, &builder->spans) {
		add_row(builder, span->start, number_rule(builder, span->rule));
		add_row(builder, span->end, RULE_FOR_GAPS);
	}
	builder->spans.count = 0;
}

static uint64_t instruction_bytes(const struct entry *entry)
{
	if (entry->origin != ORIGIN_GO)
		return entry->piece.size ? cursor_left(&entry->cfi.instructions) : 0;
	/* A Go function's depths have no stated size, but each covers some of its code. */
	return entry->piece.size;
}

/* Returns false if the file asks for more than any real one does. */
static bool describe_all(struct unwind_input *input, struct builder *builder)
{
	struct spans *spans = builder ? &builder->spans : NULL;
	uint64_t work = 0;
	struct entry entry;

	describe_gap(input, 0, unwind_input_entry_start(input, 0), spans);
	for (size_t i = 0; i < input->entries.count; i++) {
		unwind_input_read_entry(input, i, &entry);
		describe_entry(input, &entry, spans);
		describe_gap(input, entry.piece.start + entry.piece.size,
			     unwind_input_entry_start(input, i + 1), spans);
		if (builder)
			turn_spans_into_rows(builder);
		work += instruction_bytes(&entry);
		if (work > MAX_INSTRUCTION_BYTES || (builder && builder->row_count > MAX_ROWS))
			return false;
	}
	if (builder)
		turn_spans_into_rows(builder);
	return true;
}

bool read_for_table(struct unwind_input *input)
{
	return describe_all(input, NULL);
}

static void *lay_out(const struct builder *builder, uint16_t machine, size_t *size)
{
	const struct ksonde_table_header header = {
		.magic = KSONDE_TABLE_MAGIC,
		.version = KSONDE_TABLE_VERSION,
		.machine = machine,
		.rule_count = builder->rules.count,
		.row_count = builder->row_count,
	};
	size_t rules_size = builder->rules.count * sizeof(struct ksonde_rule);
	void *bytes, *at;

	*size = sizeof(header) + rules_size +
		builder->row_count * (sizeof(uint32_t) + sizeof(uint16_t));
	bytes = xmalloc(*size);
	at = mempcpy(bytes, &header, sizeof(header));
	at = mempcpy(at, builder->rules.items, rules_size);
	at = mempcpy(at, builder->starts, builder->row_count * sizeof(uint32_t));
	memcpy(at, builder->row_rules, builder->row_count * sizeof(uint16_t));
	return bytes;
}

static void builder_free(struct builder *builder)
{
	spans_free(&builder->spans);
	idmap_clear(&builder->numbers);
	free(builder->rules.items);
	free(builder->starts);
	free(builder->row_rules);
}

struct error *compile_table(struct unwind_input *input, void **bytes, size_t *size)
{
	CLEANUP(builder_free) struct builder builder = {};

	number_rule(&builder, rule_of_kind(KSONDE_RULE_FRAME_POINTER));
	number_rule(&builder, rule_of_kind(KSONDE_RULE_RARE));
	add_row(&builder, 0, RULE_FOR_GAPS);
	if (!describe_all(input, &builder))
		return error_new(EFBIG, "%s has too much call-frame information",
				 binary_path(input->binary));
	*bytes = lay_out(&builder, input->machine, size);
	return NULL;
}
