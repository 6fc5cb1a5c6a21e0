// SPDX-License-Identifier: GPL-2.0-only
/* A tracepoint's format as a struct. */
#include <stdlib.h>
#include <traceevent/event-parse.h>

#include "script/compiler.h"

/* From a declaration such as "const char *const *" or "__u8[4]". */
static const struct type *declared_type(struct compiler *compiler, const char *declaration)
{
	const struct type *type =
		kernel_types_named(&compiler->types, arena_copy(compiler->arena, declaration,
								strcspn(declaration, "*[")));

	for (; *declaration; declaration++)
		if (*declaration == '*')
			type = type_pointer(compiler->arena, type);
	return type;
}

static const struct type *type_of_field(struct compiler *compiler,
					const struct tep_format_field *field)
{
	const struct type *declared = declared_type(compiler, field->type);
	bool is_array = field->flags & TEP_FIELD_IS_ARRAY;
	uint32_t size = is_array && field->arraylen ? field->size / field->arraylen : field->size;
	const struct type *type = type_integer(size, field->flags & TEP_FIELD_IS_SIGNED);

	/* A system call's arguments all claim to be unsigned and a word wide. */
	if (type_is_number(declared) && declared->size <= size)
		type = declared;
	else if (type->size != size)
		return arena_new(compiler->arena,
				 (struct type){ TYPE_ARRAY, field->size,
						.target = type_integer(1, false) });
	if (!is_array)
		return type;
	return arena_new(compiler->arena, (struct type){ TYPE_ARRAY, field->size, .target = type });
}

static void add_fields(struct compiler *compiler, struct type *record,
		       const struct tep_format_field *field)
{
	for (; field; field = field->next) {
		bool is_dynamic = field->flags & TEP_FIELD_IS_DYNAMIC;
		struct member member = {
			.name = arena_copy(compiler->arena, field->name, strlen(field->name)),
			.type = &type_void,
			.offset = field->offset,
			.is_dynamic = is_dynamic,
		};

		if (!is_dynamic)
			member.type = type_of_field(compiler, field);
		else if (field->flags & TEP_FIELD_IS_STRING && !strstr(field->type, "__rel_loc"))
			member.type = type_of_named_string(
				compiler->arena,
				type_string_within(compiler->arena,
						   limit_of(compiler, LIMIT_STRLEN), BOUND_STRLEN),
				member.name);
		arena_push(compiler->arena, &record->members, member);
	}
}

const struct type *fields_of_tracepoint(struct compiler *compiler, struct site *site)
{
	struct tep_event *event = NULL;
	struct tep_handle *parser;
	struct error *error;
	struct type *record;
	char *text = NULL;

	if (site->fields)
		return site->fields;
	error = events_tracepoint_format(compiler->options->events, site->function, &text);
	if (error)
		script_text_fail_with(compiler->source, compiler->span, error);
	record = arena_new(compiler->arena, (struct type){ TYPE_STRUCT, .name = site->function,
							   .is_complete = true });
	parser = tep_alloc();
	tep_set_long_size(parser, sizeof(long));
	/* It fails on many a "print fmt", after it has read the fields. */
	tep_set_loglevel(TEP_LOG_NONE);
	tep_parse_format(parser, &event, text, strlen(text), "");
	if (event)
		add_fields(compiler, record, event->format.fields);
	tep_free(parser);
	free(text);
	site->fields = record;
	return record;
}
