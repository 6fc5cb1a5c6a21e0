/* SPDX-License-Identifier: GPL-2.0-only */
/* What the tests of calls share. */
#ifndef LIB_GUEST_CALLS_H
#define LIB_GUEST_CALLS_H

#include "lib/guest/recorder.h"
#include "lib/guest/stat.h"

struct called {
	yajl_val json;
	const char *err; /* notices, and what the workload printed */
};

/* Runs "ksonde calls --json ARGUMENTS", which must succeed. */
struct called calls_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* A member of the function @name, such as "calls". */
int64_t called_field(struct called called, const char *name, const char *field);
/* The number that the workload printed after @label. */
int64_t called_printed(struct called called, const char *label);
/* The name of the caller in the first path of --tree that ends in @name. */
const char *caller_of(struct called called, const char *name);

#define EXPECT_CALLS(called, name, count, returned)                         \
	do {                                                                \
		EXPECT_EQ(count, called_field(called, name, "calls"));      \
		EXPECT_EQ(returned, called_field(called, name, "returns")); \
		EXPECT_EQ(0, called_field(called, name, "missed"));         \
	} while (0)

#endif
