/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What functions are called in a profile: demangled, without a version, and with
 * parameters only where they tell overloads in the same file apart.
 */
#ifndef SYMBOLIZE_DISPLAY_NAMES_H
#define SYMBOLIZE_DISPLAY_NAMES_H

#include "base/idmap.h"
#include "symbolize/demangle.h"
#include "symbolize/symbols.h"

struct mangled_name {
	uint64_t family; /* the same for all overloads of a function */
	const char *name;
};

/* Set @symbols, which is borrowed and sorted, and zero the rest. */
struct display_names {
	const struct symbols *symbols;
	struct demangler demangler;
	VECTOR(struct mangled_name) mangled; /* sorted, so that overloads are neighbours */
	struct idmap known; /* by the address of a name */
	size_t known_bytes;
};

/* Fills @mangled, which the first name that needs it would otherwise do. */
void display_names_list_mangled(struct display_names *display_names);
/* @name is from a symbol or from DWARF, and lasts as long as @display_names. */
const char *display_names_get(struct display_names *display_names, const char *name);
/* Bounds the memory, and so ends the life of all results so far. */
void display_names_trim(struct display_names *display_names);
void display_names_release(struct display_names *display_names);

#endif
