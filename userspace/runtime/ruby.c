// SPDX-License-Identifier: GPL-2.0-only
#include <sys/param.h>

#include "base/text.h"
#include "runtime/kinds.h"
#include "runtime/loop.h"

#define MAX_BLOCK_WORDS 64

#define COMMON                                                                                     \
	.context_stack_size = 8, .context_frame = 16, .context_thread = 48, .frame_iseq = 16,      \
	.frame_environment = 32, .iseq_body = 16, .body_size = 4, .body_code = 8, .body_path = 64, \
	.body_label = 80, .line_size = 12, .method_owner = 32
#define SINCE_3_2                                                                \
	COMMON, .thread_context = 48, .body_lines = 112, .body_line_count = 128, \
		.body_line_index = 136
#define SINCE_3_3 SINCE_3_2, .frame_size = 56, .class_path = 152, .class_attached = 128

/* From 3.1 on. */
static const struct ksonde_ruby tables[] = {
	{ COMMON, .thread_context = 40, .frame_size = 64, .body_lines = 120, .body_line_count = 136,
	  .body_line_index = 144 },
	{ SINCE_3_2, .frame_size = 64 },
	{ SINCE_3_3 },
	{ SINCE_3_3 },
};

void describe_ruby(const struct image *image, struct runtime *runtime)
{
	const GElf_Phdr *block = binary_segment(image->exports.binary, PT_TLS);
	struct ksonde_runtime *description = &runtime->description;
	char version[16] = "";
	uint32_t minor;

	image_string(image, image_symbol(image, "ruby_version"), version, sizeof(version));
	runtime_name(runtime, "Ruby %s", version);
	minor = starts_with(version, "3.") && version[3] == '.' ? version[2] - '0' : 0;
	if (minor - 1 >= ARRAY_SIZE(tables)) {
		runtime_refuse(runtime, UNKNOWN_VERSION("3.1 to 3.4"));
		return;
	}
	description->version = minor;
	description->ruby = tables[minor - 1];
	description->ruby.block_words =
		block ? MIN(block->p_memsz / sizeof(uint64_t), MAX_BLOCK_WORDS) : 0;
	description->root = image_thread_local(image, 0);
	if (!loop_find(image,
		       image_symbol(image, "rb_vm_exec") ?:
							   loop_tail_call_of(image, "rb_iseq_eval"),
		       description->loop))
		runtime_refuse(runtime, UNUSUAL_BUILD);
}
