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

static void list_mangled(struct titles *titles)
{
	vector_extend(&titles->mangled, 0);
	vector_for_each(symbol, &titles->symbols->all) {
		if (!strncmp(symbol->name, "_Z", 2))
			*vector_add(&titles->mangled) = with_family(symbol->name);
	}
	qsort(titles->mangled.items, titles->mangled.count, sizeof(*titles->mangled.items),
	      compare_mangled);
}

static size_t position_of(const struct titles *titles, const struct mangled_name *name)
{
	size_t low = 0, high = titles->mangled.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_mangled(&titles->mangled.items[middle], name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Without its version, or the suffix of a clone such as ".cold". */
static char *demangle_stem(struct titles *titles, const char *name, bool with_parameters)
{
	AUTO_FREE char *stem = xstrndup(name, SYMBOL_MAX_NAME);
	char *suffix = strrchr(stem, 'E');

	*strchrnul(stem, '@') = '\0';
	/* Rust's older names have dots inside too, before the E that ends them. */
	*strchrnul(suffix ?: stem, '.') = '\0';
	return demangle(&titles->demangler, stem, with_parameters);
}

struct spellings {
	struct mangled_name mangled;
	char *plain;
	char *full; /* NULL until it is needed */
};

/* Whether one of the symbols from @first on, by @step, differs from @own in its parameters alone. */
static bool has_overload(struct titles *titles, size_t first, int step, struct spellings *own)
{
	for (size_t seen = 0, at = first; seen < NEIGHBOURS && at < titles->mangled.count;
	     seen++, at += step) {
		const struct mangled_name *neighbour = &titles->mangled.items[at];
		AUTO_FREE char *plain = NULL;
		AUTO_FREE char *full = NULL;

		if (neighbour->family != own->mangled.family)
			return false;
		if (neighbour->name == own->mangled.name)
			continue;
		plain = demangle_stem(titles, neighbour->name, false);
		if (strcmp(plain, own->plain) != 0)
			return false;
		own->full = own->full ?: demangle_stem(titles, own->mangled.name, true);
		full = demangle_stem(titles, neighbour->name, true);
		if (strcmp(full, own->full) != 0)
			return true;
	}
	return false;
}

static char *title_of_mangled(struct titles *titles, const char *name)
{
	struct spellings own = { with_family(name), demangle_stem(titles, name, false) };
	bool is_overloaded;
	size_t at;

	if (name[1] != 'Z' || is_mangled(own.plain))
		return own.plain;
	if (!titles->mangled.items)
		list_mangled(titles);
	at = position_of(titles, &own.mangled);
	is_overloaded =
		(has_overload(titles, at, 1, &own) || has_overload(titles, at - 1, -1, &own)) &&
		!is_mangled(own.full);
	free(is_overloaded ? own.plain : own.full);
	return is_overloaded ? own.full : own.plain;
}

static void forget(struct titles *titles)
{
	for (const struct idmap_slot *slot = NULL; (slot = idmap_next(&titles->known, slot));)
		free((char *)slot->value); /* NOLINT(performance-no-int-to-ptr) */
	idmap_clear(&titles->known);
	titles->known_bytes = 0;
}

const char *titles_get(struct titles *titles, const char *name)
{
	size_t length = 0;
	char *title;

	if (!is_mangled(name)) {
		length = strnlen(name, SYMBOL_MAX_NAME);
		if (!name[length] && !memchr(name, '@', length))
			return name;
	}
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	title = (char *)idmap_get(&titles->known, 0, (uintptr_t)name);
	if (title)
		return title;
	if (length) {
		title = xstrndup(name, length);
		*strchrnul(title, '@') = '\0';
	} else {
		title = title_of_mangled(titles, name);
	}
	titles->known_bytes += strlen(title) + sizeof(struct idmap_slot);
	idmap_set(&titles->known, 0, (uintptr_t)name, (uintptr_t)title);
	return title;
}

void titles_trim(struct titles *titles)
{
	if (titles->known_bytes > MAX_KNOWN_BYTES)
		forget(titles);
}

void titles_release(struct titles *titles)
{
	forget(titles);
	free(titles->mangled.items);
}
