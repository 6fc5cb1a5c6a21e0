// SPDX-License-Identifier: GPL-2.0-only
#include "symbolize/bpf_sizes.h"

#include <bpf/bpf.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

/* The verifier allows 256, and may add one of its own. */
#define MAX_FUNCTIONS 512

static void add_program(struct idmap *sizes, uint32_t id)
{
	AUTO_CLOSE int fd = bpf_prog_get_fd_by_id(id);
	uint64_t starts[MAX_FUNCTIONS] = {};
	uint32_t lengths[MAX_FUNCTIONS] = {};
	struct bpf_prog_info info;
	uint32_t size = sizeof(info);

	/* The kernel refuses anything but zeros in fields that it does not know. */
	memset(&info, 0, sizeof(info));
	info.nr_jited_ksyms = MAX_FUNCTIONS;
	info.nr_jited_func_lens = MAX_FUNCTIONS;
	info.jited_ksyms = (uintptr_t)starts;
	info.jited_func_lens = (uintptr_t)lengths;
	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &size))
		return;
	for (uint32_t i = 0; i < MIN(info.nr_jited_ksyms, MAX_FUNCTIONS); i++)
		if (lengths[i])
			idmap_set(sizes, 0, starts[i], lengths[i]);
}

struct idmap bpf_sizes_read(void)
{
	struct idmap sizes = {};

	for (uint32_t id = 0; !bpf_prog_get_next_id(id, &id);)
		add_program(&sizes, id);
	return sizes;
}
