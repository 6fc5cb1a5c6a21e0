// SPDX-License-Identifier: GPL-2.0-only
/* json-c writes only trees that are whole in memory, so the brackets and commas are put here. */
#include "base/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/json_quote.h"

#define INDENT 2

struct json {
	FILE *file;
	bool one_line;
	bool is_empty; /* the innermost open object or array */
	int depth;
};

static struct json *create(FILE *file, bool one_line)
{
	struct json *json = xmalloc(sizeof(*json));

	*json = (struct json){ file, one_line };
	return json;
}

struct json *json_create(FILE *file)
{
	return create(file, false);
}

struct json *json_create_line(FILE *file)
{
	return create(file, true);
}

void json_destroy(struct json *json)
{
	if (!json)
		return;
	fputc('\n', json->file);
	free(json);
}

static void start_line(const struct json *json)
{
	if (!json->one_line)
		fprintf(json->file, "\n%*s", INDENT * json->depth, "");
}

/* Writes all that comes before a value, and returns where that goes. */
static FILE *member(struct json *json, const char *key)
{
	if (json->depth) {
		if (!json->is_empty)
			fputc_unlocked(',', json->file);
		start_line(json);
	}
	json->is_empty = false;
	if (key) {
		json_quote(json->file, key);
		fputs_unlocked(json->one_line ? ":" : ": ", json->file);
	}
	return json->file;
}

static void open_bracket(struct json *json, const char *key, char bracket)
{
	fputc_unlocked(bracket, member(json, key));
	json->depth++;
	json->is_empty = true;
}

static void close_bracket(struct json *json, char bracket)
{
	json->depth--;
	if (!json->is_empty)
		start_line(json);
	json->is_empty = false;
	fputc_unlocked(bracket, json->file);
}

void json_object(struct json *json, const char *key)
{
	open_bracket(json, key, '{');
}

void json_object_end(struct json *json)
{
	close_bracket(json, '}');
}

void json_array(struct json *json, const char *key)
{
	open_bracket(json, key, '[');
}

void json_array_end(struct json *json)
{
	close_bracket(json, ']');
}

void json_string(struct json *json, const char *key, const char *bytes)
{
	if (bytes)
		json_quote(member(json, key), bytes);
	else
		json_null(json, key);
}

void json_int(struct json *json, const char *key, int64_t value)
{
	fprintf(member(json, key), "%" PRId64, value);
}

void json_uint(struct json *json, const char *key, uint64_t value)
{
	fprintf(member(json, key), "%" PRIu64, value);
}

void json_double(struct json *json, const char *key, double value)
{
	if (isfinite(value))
		fprintf(member(json, key), "%.15g", value);
	else
		json_null(json, key);
}

void json_bool(struct json *json, const char *key, bool value)
{
	fputs_unlocked(value ? "true" : "false", member(json, key));
}

void json_null(struct json *json, const char *key)
{
	fputs_unlocked("null", member(json, key));
}
