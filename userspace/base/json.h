/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Streams one JSON value to a file. @key is the member's name inside an object,
 * and NULL elsewhere. Strings may be any bytes. Write errors stay in the FILE.
 */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <stdio.h>

#include "base/memory.h"

struct json;

/* Indented. */
struct json *json_create(FILE *file);
/* On one line, for a stream of values. */
struct json *json_create_line(FILE *file);
void json_destroy(struct json *json);
DEFINE_CLEANUP(json_destroy, struct json)

void json_object(struct json *json, const char *key);
void json_object_end(struct json *json);
void json_array(struct json *json, const char *key);
void json_array_end(struct json *json);

/* NULL gives null. */
void json_string(struct json *json, const char *key, const char *bytes);
void json_int(struct json *json, const char *key, int64_t value);
void json_uint(struct json *json, const char *key, uint64_t value);
/* What is not finite gives null. */
void json_double(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);

#endif
