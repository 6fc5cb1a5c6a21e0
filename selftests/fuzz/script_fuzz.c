// SPDX-License-Identifier: GPL-2.0-only
/* An input is the text of a script, or without a brace that of a filter. */
#include <assert.h>
#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "fuzz/fuzzer.h"
#include "lib/vm/scripted.h"

/* Only the module knows these. The compiler must itself keep to the limits of the format. */
static bool is_past_a_ceiling(const struct error *error)
{
	return error->code == EDQUOT || strstr(error->message, "/parameters/max_") ||
	       strstr(error->message, "room for stacks");
}

/* The quota is checked after the verifier, so with none no time goes on allocating maps. */
static void verify(const struct script *script)
{
	const struct vm_host_limits limits = { .bytes = 0, .steps = UINT32_MAX };
	CLEANUP(vm_host_free_cleanup) struct vm_host *host = NULL;
	CLEANUP(error_free_cleanup)
	struct error *error =
		vm_host_load_within(script->image, script->image_size, &limits, &host);

	if (!error || is_past_a_ceiling(error))
		return;
	fprintf(stderr, "ERROR: the verifier refused a compiled image: %s\n", error->message);
	abort();
}

static void compile(struct scripted scripted, const char *text, size_t size)
{
	static const char *const parameters[] = { "-5", "vfs_read" };

	scripted.options.size = size;
	scripted.options.parameters = parameters;
	scripted.options.parameter_count = ARRAY_SIZE(parameters);
	scripted.options.child_pid = 77;
	if (scripted_compile(&scripted, text))
		assert(!scripted.excerpt.line == !scripted.excerpt.marks);
	else
		verify(scripted.script);
	scripted_forget(&scripted);
}

void fuzz_one(const uint8_t *bytes, size_t size)
{
	const char *text = size ? (const char *)bytes : "";

	if (memchr(text, '{', size)) {
		compile((struct scripted){}, text, size);
		compile((struct scripted){ .options.detached = true }, text, size);
	} else {
		compile((struct scripted){ .filter_event = "kprobe:vfs_*" }, text, size);
		compile((struct scripted){ .filter_event = "demo:open" }, text, size);
	}
}
