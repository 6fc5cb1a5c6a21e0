// SPDX-License-Identifier: GPL-2.0-only
#include "base/json_quote.h"

#include <json-c/json_object.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

void json_quote(FILE *file, const char *bytes)
{
	AUTO_FREE char *text = text_valid(bytes);
	struct json_object *string = json_object_new_string(text);
	const char *quoted = json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE);

	/* They fail only for lack of memory. */
	if (!string || !quoted)
		abort();
	fputs_unlocked(quoted, file);
	json_object_put(string);
}
