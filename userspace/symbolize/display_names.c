// SPDX-License-Identifier: GPL-2.0-only
#include "symbolize/display_names.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define MAX_KNOWN_BYTES (256 << 10)
#define NEIGHBOURS 4 /* on either side: one function may have several clones */

/* Leaves out what says that a member function is const, which comes before its name. */
static const char *sort_key(const char *mangled)
{
	return mangled[2] == 'N' ? mangled + 3 + (mangled[3] == 'K') : mangled + 2;
}

/*
 * Hashes the identifiers that a name begins with, each a length and that many bytes. That tells
 * of most neighbours that they are no overloads, for far less than demangling them would cost.
 */
static struct mangled_name with_family(const char *name)
{
	const char *start = sort_key(name), *at = start;

	do {
		size_t length = 0;

		while (*at >= '0' && *at <= '9' && length < SYMBOL_MAX_NAME)
			length = 10 * length + (*at++ - '0');
		if (!length)
			break;
		at += strnlen(at, length);
	} while (name[2] == 'N' && at - start < SYMBOL_MAX_NAME);
	return (struct mangled_name){ XXH3_64bits(start, at - start), name };
}

static inline int compare_mangled(const void *left, const void *right)
{
	const struct mangled_name *a = left, *b = right;

	if (a->family != b->family)
		return a->family < b->family ? -1 : 1;
	return strncmp(sort_key(a->name), sort_key(b->name), SYMBOL_MAX_NAME);
}

void display_names_list_mangled(struct display_names *display_names)
{
	vector_extend(&display_names->mangled, 0);
	vector_for_each(symbol, &display_names->symbols->all) {
		if (!strncmp(symbol->name, "_Z", 2))
			*vector_add(&display_names->mangled) = with_family(symbol->name);
	}
	qsort(display_names->mangled.items, display_names->mangled.count,
	      sizeof(*display_names->mangled.items), compare_mangled);
}

static size_t position_of(const struct display_names *display_names,
			  const struct mangled_name *name)
{
	size_t low = 0, high = display_names->mangled.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_mangled(&display_names->mangled.items[middle], name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Without its version, or the suffix of a clone such as ".cold". */
static char *demangle_stem(struct display_names *display_names, const char *name,
			   bool with_parameters)
{
	AUTO_FREE char *stem = xstrndup(name, SYMBOL_MAX_NAME);
	char *suffix = strrchr(stem, 'E');

	*strchrnul(stem, '@') = '\0';
	/* Rust's older names have dots inside too, before the E that ends them. */
	*strchrnul(suffix ?: stem, '.') = '\0';
	return demangle(&display_names->demangler, stem, with_parameters);
}

struct spellings {
	struct mangled_name mangled;
	char *plain;
	char *full; /* NULL until it is needed */
};

/* Whether one of the symbols from @first on, by @step, differs from @own in its parameters alone. */
static bool has_overload(struct display_names *display_names, size_t first, int step,
			 struct spellings *own)
{
	for (size_t seen = 0, at = first; seen < NEIGHBOURS && at < display_names->mangled.count;
	     seen++, at += step) {
		const struct mangled_name *neighbour = &display_names->mangled.items[at];
		AUTO_FREE char *plain = NULL;
		AUTO_FREE char *full = NULL;

		if (neighbour->family != own->mangled.family)
			return false;
		if (neighbour->name == own->mangled.name)
			continue;
		plain = demangle_stem(display_names, neighbour->name, false);
		if (strcmp(plain, own->plain) != 0)
			return false;
		own->full = own->full ?: demangle_stem(display_names, own->mangled.name, true);
		full = demangle_stem(display_names, neighbour->name, true);
		if (strcmp(full, own->full) != 0)
			return true;
	}
	return false;
}

static char *display_name_of_mangled(struct display_names *display_names, const char *name)
{
	struct spellings own = { with_family(name), demangle_stem(display_names, name, false) };
	bool is_overloaded;
	size_t at;

	if (name[1] != 'Z' || is_mangled(own.plain))
		return own.plain;
	if (!display_names->mangled.items)
		display_names_list_mangled(display_names);
	at = position_of(display_names, &own.mangled);
	is_overloaded = (has_overload(display_names, at, 1, &own) ||
			 has_overload(display_names, at - 1, -1, &own)) &&
			!is_mangled(own.full);
	free(is_overloaded ? own.plain : own.full);
	return is_overloaded ? own.full : own.plain;
}

static void forget(struct display_names *display_names)
{
	for (const struct idmap_slot *slot = NULL;
	     (slot = idmap_next(&display_names->known, slot));)
		free((char *)slot->value); /* NOLINT(performance-no-int-to-ptr) */
	idmap_clear(&display_names->known);
	display_names->known_bytes = 0;
}

const char *display_names_get(struct display_names *display_names, const char *name)
{
	size_t length = 0;
	char *shown;

	if (!is_mangled(name)) {
		length = strnlen(name, SYMBOL_MAX_NAME);
		if (!name[length] && !memchr(name, '@', length))
			return name;
	}
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	shown = (char *)idmap_get(&display_names->known, 0, (uintptr_t)name);
	if (shown)
		return shown;
	if (length) {
		shown = xstrndup(name, length);
		*strchrnul(shown, '@') = '\0';
	} else {
		shown = display_name_of_mangled(display_names, name);
	}
	display_names->known_bytes += strlen(shown) + sizeof(struct idmap_slot);
	idmap_set(&display_names->known, 0, (uintptr_t)name, (uintptr_t)shown);
	return shown;
}

void display_names_trim(struct display_names *display_names)
{
	if (display_names->known_bytes > MAX_KNOWN_BYTES)
		forget(display_names);
}

void display_names_release(struct display_names *display_names)
{
	forget(display_names);
	free(display_names->mangled.items);
}
