/* SPDX-License-Identifier: GPL-2.0-only */
/* A test builds these programs against a runtime's own headers. Each line is NAME PLACE VALUE. */
#ifndef LAYOUTS_FACT_H
#define LAYOUTS_FACT_H

#include <ksonde/runtime.h>

#define FACT(field, value)                                                                      \
	__builtin_printf(#field " %zu %zu\n", __builtin_offsetof(struct ksonde_runtime, field), \
			 (size_t)(value))
#define MEMBER(field, type, member) FACT(field, __builtin_offsetof(type, member))

#endif
