// SPDX-License-Identifier: GPL-2.0-only
#include "base/json.h"

#include <math.h>

#include "kselftest_harness.h"

static char *written(struct json *(*create)(FILE *))
{
	char *text;
	size_t size;
	FILE *file = open_memstream(&text, &size);
	struct json *json = create(file);

	json_object(json, NULL);
	json_array(json, "none");
	json_array_end(json);
	json_array(json, "a\"/");
	json_string(json, NULL, "\\\n\033\xff");
	json_object(json, NULL);
	json_uint(json, "most", UINT64_MAX);
	json_object_end(json);
	json_double(json, NULL, NAN);
	json_array_end(json);
	json_bool(json, "last", true);
	json_object_end(json);
	json_destroy(json);
	fclose(file);
	return text;
}

TEST(values_are_written_on_one_line_or_indented)
{
	EXPECT_STREQ("{\"none\":[],\"a\\\"/\":[\"\\\\\\n\\u001b\\\\xff\","
		     "{\"most\":18446744073709551615},null],\"last\":true}\n",
		     written(json_create_line));
	EXPECT_STREQ("{\n"
		     "  \"none\": [],\n"
		     "  \"a\\\"/\": [\n"
		     "    \"\\\\\\n\\u001b\\\\xff\",\n"
		     "    {\n"
		     "      \"most\": 18446744073709551615\n"
		     "    },\n"
		     "    null\n"
		     "  ],\n"
		     "  \"last\": true\n"
		     "}\n",
		     written(json_create));
}

/* An export may be larger than memory. */
TEST(a_value_reaches_the_file_while_its_array_is_open)
{
	FILE *file = tmpfile();
	struct json *json = json_create_line(file);

	json_array(json, NULL);
	json_string(json, NULL, "first");
	EXPECT_EQ(strlen("[\"first\""), ftell(file));
}

TEST_HARNESS_MAIN
