/* SPDX-License-Identifier: GPL-2.0-only */
/* Programs built on the spot, and their names as text. A failure aborts the case. */
#ifndef LIB_FAKES_NAMES_FIXTURE_H
#define LIB_FAKES_NAMES_FIXTURE_H

#include "lib/run.h"
#include "symbolize/names.h"

/* What names_in() gives for the label "mark" of p.c, with and without DWARF. */
#define NAMES_INLINED "outer p.c:12 > middle p.c:8 > inner p.c:4"
#define NAMES_PLAIN "outer"

#define NAMES_SPLIT "objcopy --only-keep-debug p p.debug && cp p p.full && strip p"
#define NAMES_BUILD_ID "0123456789abcdef"
#define NAMES_GCC "gcc -O2 -g -Wl,--build-id=0x" NAMES_BUILD_ID " -o p p.c"
/* Moves p.debug to where the build ID leads in the directory "debug". */
#define NAMES_INSTALL \
	"mkdir -p debug/.build-id/01 && mv p.debug debug/.build-id/01/23456789abcdef.debug"

/* Writes p.c to the scratch directory and runs @commands there. Unsets DEBUGINFOD_URLS. */
void names_build(const char *commands);
/* @name is in the scratch directory, or absolute. */
struct binary *names_open(const char *name);
/* The file offset of @symbol in @name, as nm has it. */
uint64_t names_offset(const char *name, const char *symbol);
/* Options with the scratch directory's "debug" as a debug directory. */
struct names_options *names_debug_options(void);

/* "FUNCTION FILE:LINE > ...", without directories. */
char *names_text(const struct sink_place *places, size_t count);
/* That for @offset in the file @name. @options may be NULL. */
char *names_in(const char *name, uint64_t offset, const struct names_options *options);

#endif
