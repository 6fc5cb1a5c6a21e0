// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/text.h"
#include "runtime/kinds.h"
#include "runtime/loop.h"

#define VERSION_MARK "X-Powered-By: PHP/"

#define COMMON                                                                                    \
	.frame_function = 24, .frame_flags = 40, .frame_previous = 48, .function_name = 8,        \
	.function_scope = 16, .op_size = 32, .op_line = 24, .class_name = 8, .string_length = 16, \
	.string_data = 24

static const struct {
	const char *version;
	int32_t current_frame; /* in executor_globals */
	struct ksonde_php php;
} tables[] = {
	{ "8.0.",
	  488,
	  { COMMON, .function_op_count = 68, .function_ops = 72, .function_file = 144 } },
	{ "8.1.",
	  488,
	  { COMMON, .function_op_count = 68, .function_ops = 72, .function_file = 144 } },
	{ "8.2.",
	  488,
	  { COMMON, .function_op_count = 80, .function_ops = 88, .function_file = 152 } },
	{ "8.5.",
	  512,
	  { COMMON, .function_op_count = 96, .function_ops = 104, .function_file = 168 } },
};

void describe_php(const struct image *image, struct runtime *runtime)
{
	uint64_t mark = image_search(image, VERSION_MARK, strlen(VERSION_MARK));
	struct ksonde_runtime *description = &runtime->description;
	char version[24];
	size_t i = 0;

	image_string(image, mark ? mark + strlen(VERSION_MARK) : 0, version, sizeof(version));
	runtime_name(runtime, "PHP %s", version);
	while (i < ARRAY_SIZE(tables) && !starts_with(version, tables[i].version))
		i++;
	if (i == ARRAY_SIZE(tables)) {
		runtime_refuse(runtime, UNKNOWN_VERSION("8.0, 8.1, 8.2 and 8.5"));
	} else if (!image_symbol(image, "executor_globals")) {
		runtime_refuse(runtime, "it is a thread-safe (ZTS) build; use one that is not");
	} else {
		description->php = tables[i].php;
		description->root =
			image_variable(image, "executor_globals", tables[i].current_frame);
		if (!loop_find(image, image_symbol(image, "execute_ex"), description->loop))
			runtime_refuse(runtime, UNUSUAL_BUILD);
	}
}
