/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Values in JSON text, by paths such as "events/0/count". A step of the form
 * "name=cycles" picks the first element of an array that has such a member.
 * Invalid JSON, and a value that is absent or of another type, abort the test case.
 */
#ifndef LIB_JSON_PATH_H
#define LIB_JSON_PATH_H

#include <stdbool.h>
#include <stdint.h>
#include <yajl/yajl_tree.h>

#define JSON_PATH __attribute__((format(printf, 2, 3)))

yajl_val json_parse(const char *text);
/* @text as a JSON string. */
char *json_literal(const char *text);

/* The one that does not abort: NULL if the value is absent. */
yajl_val json_find(yajl_val root, const char *path, ...) JSON_PATH;
int64_t json_integer_at(yajl_val root, const char *path, ...) JSON_PATH;
double json_number_at(yajl_val root, const char *path, ...) JSON_PATH;
const char *json_string_at(yajl_val root, const char *path, ...) JSON_PATH;
bool json_bool_at(yajl_val root, const char *path, ...) JSON_PATH;
/* The number of elements in an array. */
size_t json_length_at(yajl_val root, const char *path, ...) JSON_PATH;

#endif
