// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/kinds.h"
#include "runtime/loop.h"

#define COMMON                                                                                  \
	.stack_contexts = 8, .stack_top = 32, .stack_previous = 16, .context_size = 104,        \
	.context_statement = 16, .context_return = 48, .context_sub = 72, .statement_line = 36, \
	.statement_file = 48, .sub_stash = 32, .sub_glob = 56, .sub_flags = 92,                 \
	.named_flag = 0x8000, .glob_name = 32, .glob_stash = 40, .stash_max = 24,               \
	.extra_name_count = 28
#define SINCE_5_36                                                                           \
	COMMON, .interpreter_statement = 208, .interpreter_stack = 224, .block_flags = 0xc0, \
		.stash_extra = 32

static const struct {
	uint32_t version;
	struct ksonde_perl perl;
} tables[] = {
	{ 32,
	  { COMMON, .interpreter_statement = 224, .interpreter_stack = 240, .block_flags = 0x40 } },
	{ 36, { SINCE_5_36 } },
	{ 44, { SINCE_5_36 } },
};

static struct ksonde_root find_interpreter(const struct image *image)
{
	struct exported variable = exports_find(&image->exports, "PL_current_context");
	struct ksonde_root root;

	if (variable.index)
		return image_thread_local(image, variable.value);
	root = image_variable(image, "PL_thr_key", 0);
	if (!image->is_x86 || root.route == KSONDE_ROUTES)
		root.route = KSONDE_ROUTES;
	else
		root.route = root.route == KSONDE_ROUTE_GLOBAL ? KSONDE_ROUTE_KEY :
								 KSONDE_ROUTE_IMPORTED_KEY;
	return root;
}

static uint32_t version_part(const struct image *image, const char *name)
{
	return image_number(image, image_symbol(image, name), 1);
}

void describe_perl(const struct image *image, struct runtime *runtime)
{
	struct ksonde_runtime *description = &runtime->description;
	uint32_t version = version_part(image, "PL_version");
	size_t i = 0;

	runtime_name(runtime, "Perl 5.%u.%u", version, version_part(image, "PL_subversion"));
	while (i < ARRAY_SIZE(tables) && tables[i].version != version)
		i++;
	if (i == ARRAY_SIZE(tables)) {
		runtime_refuse(runtime, UNKNOWN_VERSION("5.32, 5.36 and 5.44"));
	} else if (!image_symbol(image, "perl_clone")) {
		runtime_refuse(runtime, "it is built without threads; use one with -Dusethreads");
	} else {
		description->version = version;
		description->perl = tables[i].perl;
		description->root = find_interpreter(image);
		if (!loop_find(image, image_symbol(image, "Perl_runops_standard"),
			       description->loop))
			runtime_refuse(runtime, UNUSUAL_BUILD);
	}
}
