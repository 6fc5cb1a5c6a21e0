// SPDX-License-Identifier: GPL-2.0-only
#include "profile/waits.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/idmap.h"

/* What a function is to the program. The later, the more it tells of where that waited. */
enum standing {
	UNSEEN,
	IN_SCHEDULER,
	IN_KERNEL,
	IN_LIBRARY,
	OWN_NATIVE,
	OWN_IN_LANGUAGE,
};

static bool matches_any(const char *const *patterns, const char *text)
{
	for (; *patterns; patterns++)
		if (!fnmatch(*patterns, text, 0))
			return true;
	return false;
}

static bool is_of_library(const struct profile_function *function, const struct profile_file *file)
{
	static const char *const files[] = { "/lib*/lib*.so*", "/usr/lib*/lib*.so*", "*/libc.so*",
					     "*/libc-*.so",    "*/libpthread*",	     "*/libstdc++*",
					     "*/ld-*.so*",     "\\[vdso*",	     NULL };
	/* Standard libraries that are linked into a program, or run in its language. */
	static const char *const names[] = { "__*",    "runtime.*", "syscall.*", "internal/*",
					     "sync.*", "time.*",    "os.*",	 "net.*",
					     "std::*", "<std::*",   "core::*",	 "java.*",
					     "jdk.*",  "sun.*",	    "pthread_*", NULL };
	static const char *const sources[] = { "*/lib/python3*", "<frozen *", "node:*",
					       "*/lib/ruby/*", NULL };

	if (file->kind == OBJECT_LANGUAGE && matches_any(sources, function->source))
		return !strstr(function->source, "-packages/");
	return matches_any(names, function->name) ||
	       (file->kind != OBJECT_LANGUAGE && matches_any(files, file->path));
}

static enum standing standing_of(const struct profile *profile, uint32_t index)
{
	const struct profile_function *function = &profile->functions.items[index];
	const struct profile_file *file = profile_file_of(profile, index);

	if (file->kind == OBJECT_KERNEL)
		return strstr(function->name, "schedule") ? IN_SCHEDULER : IN_KERNEL;
	if (is_of_library(function, file))
		return IN_LIBRARY;
	return file->kind == OBJECT_LANGUAGE ? OWN_IN_LANGUAGE : OWN_NATIVE;
}

/* Whether a kernel function says what the program wanted, which its entry code does not. */
static bool names_a_request(const char *name)
{
	static const char *const requests[] = { "__*_sys_*", "exc_page_fault", "do_mem_abort",
						NULL };

	return matches_any(requests, name);
}

struct wait_site waits_site_of(const struct profile *profile, uint8_t *standings, uint32_t node)
{
	struct wait_site site = { NO_FUNCTION, NO_FUNCTION, NO_FUNCTION };
	const struct profile_node *nodes = profile->nodes.items;
	uint32_t callee = NO_FUNCTION;
	enum standing best = UNSEEN;

	for (; node && best < OWN_IN_LANGUAGE; node = nodes[node].caller) {
		uint32_t function = nodes[node].function;

		if (profile_file_of(profile, function)->kind == OBJECT_STATE) {
			site.kind = function;
			continue;
		}
		standings[function] = standings[function] ?: standing_of(profile, function);
		if (standings[function] > best) {
			best = standings[function];
			site.own = function;
			site.call = callee;
		}
		if (standings[function] > IN_KERNEL ||
		    names_a_request(profile->functions.items[function].name))
			callee = function;
	}
	return site;
}

static int compare_sites(const void *left, const void *right)
{
	const struct wait_site *a = left, *b = right;

	return (a->cost.weight < b->cost.weight) - (a->cost.weight > b->cost.weight) ?:
		       (a->own > b->own) - (a->own < b->own)			     ?:
		       (a->call > b->call) - (a->call < b->call)		     ?:
		       (a->kind > b->kind) - (a->kind < b->kind);
}

struct wait_site *waits_find(const struct selection *selection, size_t *count)
{
	AUTO_FREE uint8_t *standings = xcalloc(selection->profile->functions.count + 1, 1);
	struct idmap index CLEANUP(idmap_clear) = {};
	VECTOR(struct wait_site) sites = {};

	vector_extend(&sites, 0);
	vector_for_each(stack, &selection->stacks) {
		struct wait_site site = waits_site_of(selection->profile, standings, stack->node);
		uint64_t key = (uint64_t)site.own << 32 | site.call;

		if (!idmap_get(&index, key, site.kind)) {
			*vector_add(&sites) = site;
			idmap_set(&index, key, site.kind, sites.count);
		}
		cost_add(&sites.items[idmap_get(&index, key, site.kind) - 1].cost,
			 (struct cost){ stack->weight, stack->samples });
	}
	qsort(sites.items, sites.count, sizeof(*sites.items), compare_sites);
	*count = sites.count;
	return sites.items;
}
