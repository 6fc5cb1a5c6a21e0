/* SPDX-License-Identifier: GPL-2.0-only */
/* JSON strings, by json-c. Its names clash with those of base/json.h, so it has this file. */
#ifndef BASE_JSON_QUOTE_H
#define BASE_JSON_QUOTE_H

#include <stdio.h>

/* Writes any bytes as one string, with its quotes. */
void json_quote(FILE *file, const char *bytes);

#endif
