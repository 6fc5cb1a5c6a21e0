// SPDX-License-Identifier: GPL-2.0-only
/* Taking tokens and making nodes, for every part of the parser. */
#include <sys/param.h>

#include "script/parser.h"

const struct token *parser_take(struct parser *parser)
{
	return parser->at->kind == TOKEN_END ? parser->at : parser->at++;
}

bool parser_accept(struct parser *parser, const char *text)
{
	if (!token_is(parser->at, text))
		return false;
	parser->at++;
	return true;
}

void parser_refuse(struct parser *parser, const char *what)
{
	const struct token *token = parser->at;

	if (token->kind == TOKEN_END)
		script_text_fail(parser->source, token->span,
				 "expected %s, but the script ends here", what);
	if (token->kind == TOKEN_STRING)
		script_text_fail(parser->source, token->span, "expected %s, but found a string",
				 what);
	script_text_fail(parser->source, token->span, "expected %s, but found '%.40s'%s", what,
			 token->text, token_is(token, "=") && *what == '\'' ? "; == compares" : "");
}

const struct token *parser_expect(struct parser *parser, const char *text)
{
	if (!token_is(parser->at, text))
		parser_refuse(parser, arena_printf(parser->source->arena, "'%s'", text));
	return parser->at++;
}

const struct token *parser_expect_kind(struct parser *parser, enum token_kind kind,
				       const char *what)
{
	if (parser->at->kind != kind)
		parser_refuse(parser, what);
	return parser_take(parser);
}

static void check_nesting(struct parser *parser, unsigned int depth)
{
	if (depth > MAX_NESTING)
		script_text_fail(parser->source, parser->at->span,
				 "this nests more than %d deep; split it up", MAX_NESTING);
}

void parser_descend(struct parser *parser)
{
	check_nesting(parser, ++parser->depth);
}

struct node *parser_node(struct parser *parser, enum node_kind kind, const struct token *token)
{
	return arena_new(parser->source->arena,
			 (struct node){ kind, token->span, token->span, .text = token->text,
					.number = token->number });
}

struct node *parser_add(struct parser *parser, struct node *parent, struct node *added)
{
	arena_push(parser->source->arena, &parent->children, added);
	parent->span.start = MIN(parent->span.start, added->span.start);
	parent->span = span_join(parent->span, parser->at[-1].span);
	parent->height = MAX(parent->height, added->height + 1);
	check_nesting(parser, parent->height);
	return parent;
}
