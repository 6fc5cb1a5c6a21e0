/* SPDX-License-Identifier: GPL-2.0-only */
/* Recognises the language runtime in a file, and describes it for the module. */
#ifndef RUNTIME_RUNTIME_H
#define RUNTIME_RUNTIME_H

#include <ksonde/runtime.h>

#include "binary/binary.h"

struct runtime {
	struct ksonde_runtime description;
	char name[48]; /* with its version; untrusted */
	/* Why its frames cannot be read, and what would help; "" if they can. */
	char refusal[112];
};

/* One to free, or NULL if the file holds none. @cache_directory may be NULL. */
struct runtime *runtime_find(const struct binary *binary, const char *cache_directory);

#endif
