// SPDX-License-Identifier: GPL-2.0-only
#include "lib/json_path.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"

#define PATH_SIZE 512

yajl_val json_parse(const char *text)
{
	char problem[256];
	yajl_val root = yajl_tree_parse(text, problem, sizeof(problem));

	if (root)
		return root;
	fprintf(stderr, "# not JSON: %s\n%.4000s\n", problem, text);
	abort();
}

static yajl_val member(yajl_val object, const char *key)
{
	return yajl_tree_get(object, (const char *[]){ key, NULL }, yajl_t_any);
}

static yajl_val element(yajl_val array, char *step)
{
	const char *key = strsep(&step, "=");
	size_t index = strtoul(key, NULL, 10);

	if (!step)
		return index < array->u.array.len ? array->u.array.values[index] : NULL;
	for (index = 0; index < array->u.array.len; index++) {
		yajl_val value = member(array->u.array.values[index], key);
		const char *text = YAJL_IS_NUMBER(value) ? value->u.number.r :
							   YAJL_GET_STRING(value);

		if (text && !strcmp(text, step))
			return array->u.array.values[index];
	}
	return NULL;
}

static yajl_val follow(yajl_val value, const char *path)
{
	AUTO_FREE char *steps = xstrdup(path);

	for (char *rest = *steps ? steps : NULL; rest && value;) {
		char *step = strsep(&rest, "/");

		value = YAJL_IS_ARRAY(value) ? element(value, step) : member(value, step);
	}
	return value;
}

static void require(bool holds, const char *type, const char *path)
{
	if (holds)
		return;
	fprintf(stderr, "# the JSON has no %s at \"%s\"\n", type, path);
	abort();
}

/* For the functions below, whose arguments end in a format. */
#define FOLLOW(root, format, path)                             \
	({                                                     \
		va_list arguments;                             \
		va_start(arguments, format);                   \
		vsnprintf(path, PATH_SIZE, format, arguments); \
		va_end(arguments);                             \
		follow(root, path);                            \
	})

yajl_val json_find(yajl_val root, const char *path, ...)
{
	char whole[PATH_SIZE];

	return FOLLOW(root, path, whole);
}

int64_t json_integer_at(yajl_val root, const char *path, ...)
{
	char whole[PATH_SIZE];
	yajl_val value = FOLLOW(root, path, whole);

	require(YAJL_IS_INTEGER(value), "integer", whole);
	return YAJL_GET_INTEGER(value);
}

double json_number_at(yajl_val root, const char *path, ...)
{
	char whole[PATH_SIZE];
	yajl_val value = FOLLOW(root, path, whole);

	require(YAJL_IS_DOUBLE(value), "number", whole);
	return YAJL_GET_DOUBLE(value);
}

const char *json_string_at(yajl_val root, const char *path, ...)
{
	char whole[PATH_SIZE];
	yajl_val value = FOLLOW(root, path, whole);

	require(YAJL_IS_STRING(value), "string", whole);
	return value->u.string;
}

bool json_bool_at(yajl_val root, const char *path, ...)
{
	char whole[PATH_SIZE];
	yajl_val value = FOLLOW(root, path, whole);

	require(YAJL_IS_TRUE(value) || YAJL_IS_FALSE(value), "boolean", whole);
	return YAJL_IS_TRUE(value);
}

size_t json_length_at(yajl_val root, const char *path, ...)
{
	char whole[PATH_SIZE];
	yajl_val value = FOLLOW(root, path, whole);

	require(YAJL_IS_ARRAY(value), "array", whole);
	return value->u.array.len;
}

char *json_literal(const char *text)
{
	char *result;
	size_t size;
	FILE *file = open_memstream(&result, &size);
	struct json *json = json_create_line(file);

	json_string(json, NULL, text);
	json_destroy(json);
	fclose(file);
	return result;
}
