// SPDX-License-Identifier: GPL-2.0-only
/* The copies and parts that a compiler makes of a function, such as "f.isra.0". */
#include <string.h>

#include "events/family.h"

/* A part is not among them: it is entered from its function, or from where that was inlined. */
static const char *const copy_suffixes[] = { ".isra.", ".constprop.", ".lto_priv.", ".llvm." };

bool probe_is_copy(const char *suffix)
{
	for (size_t i = 0; i < ARRAY_SIZE(copy_suffixes); i++)
		if (starts_with(suffix, copy_suffixes[i]))
			return !strstr(suffix, ".cold") && !strstr(suffix, ".part.");
	return false;
}

static const char *earlier(const char *best, const char *found)
{
	return found && found < best ? found : best;
}

const char *probe_suffix_of(const char *name)
{
	const char *suffix = name + strlen(name);

	if (!strchr(name, '.'))
		return suffix;
	for (size_t i = 0; i < ARRAY_SIZE(copy_suffixes); i++)
		suffix = earlier(suffix, strstr(name, copy_suffixes[i]));
	return earlier(earlier(suffix, strstr(name, ".cold")), strstr(name, ".part."));
}

void probe_notice_copy(struct events *events, const char *function, const char *copy,
		       bool stands_in)
{
	if (stands_in)
		events_notice(
			events,
			"the compiler left %s only as %s, which is probed and may take other arguments",
			function, copy);
	else
		events_notice(events,
			      "some calls of %s go to its copy %s; '%s.*' probes the copies",
			      function, copy, function);
}
