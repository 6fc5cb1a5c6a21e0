// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which symbols a typed name means. A C++ or Rust function answers to its mangled name, to its
 * name with or without template arguments, and to that with parameters. Blanks do not count.
 */
#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "events/uprobe.h"
#include "symbolize/display_names.h"

/* In rising order. Only the best kind found is used, so "operator*" is no glob if it exists. */
enum likeness {
	UNLIKE,
	BY_GLOB,
	AS_COPY,
	EXACT,
	LIKENESSES
};

struct matcher {
	char *pattern;
	bool is_glob;
	char *needle; /* every mangled name that can match has this in it */
	struct display_names display_names;
};

static char *squeeze(char *text)
{
	char *end = text;

	for (const char *at = text; *at; at++)
		if (*at != ' ')
			*end++ = *at;
	*end = '\0';
	return text;
}

/* Spares demangling nearly all of a large file: an identifier is mangled as it stands. */
static char *needle_of(const char *pattern)
{
	static const char abbreviated[] =
		"std allocator basic_string basic_istream basic_ostream basic_iostream operator";
	const char *start = pattern, *keyword = strstr(pattern, "operator");
	size_t length = 0;
	char *needle;

	/* After a glob or a bracket, a word may be a type's, which has a code of its own. */
	while (isalnum((unsigned char)start[length]) || start[length] == '_')
		length++;
	if (keyword && keyword < start + length)
		length = 0;
	needle = xstrndup(start, length);
	if (strstr(abbreviated, needle))
		*needle = '\0';
	return needle;
}

/* Without template arguments, ABI tags and anonymous namespaces. */
static char *bare_name(const char *plain)
{
	static const char anonymous[] = "(anonymousnamespace)::";
	char *bare = xcalloc(strlen(plain) + 1, 1), *end = bare;
	int depth = 0;

	for (const char *at = plain; *at; at++) {
		if (starts_with(at, anonymous)) {
			at += strlen(anonymous) - 1;
		} else if (!depth && starts_with(at, "operator") &&
			   !isalnum((unsigned char)at[8])) {
			end = mempcpy(end, at, strlen(at));
			break;
		} else if (*at == '<' || starts_with(at, "[abi:")) {
			depth++;
		} else if (depth) {
			depth -= *at == '>' || *at == ']';
		} else {
			*end++ = *at;
		}
	}
	*end = '\0';
	return bare;
}

static enum likeness compare_spelling(const struct matcher *matcher, const char *stem,
				      const char *suffix, enum likeness best)
{
	AUTO_FREE char *whole = xasprintf("%s%s", stem, suffix);
	enum likeness likeness = UNLIKE;

	if (!strcmp(matcher->pattern, whole))
		likeness = EXACT;
	else if (probe_is_copy(suffix) && !strcmp(matcher->pattern, stem))
		likeness = AS_COPY;
	else if (matcher->is_glob && !fnmatch(matcher->pattern, whole, FNM_NOESCAPE))
		likeness = BY_GLOB;
	return likeness > best ? likeness : best;
}

static enum likeness compare_demangled(struct matcher *matcher, const char *stem,
				       const char *suffix)
{
	AUTO_FREE char *plain = squeeze(demangle(&matcher->display_names.demangler, stem, false));
	AUTO_FREE char *bare = bare_name(plain);
	enum likeness best = compare_spelling(matcher, plain, suffix, UNLIKE);
	AUTO_FREE char *full = NULL;

	best = compare_spelling(matcher, bare, suffix, best);
	if (!strchr(matcher->pattern, '('))
		return best;
	full = squeeze(demangle(&matcher->display_names.demangler, stem, true));
	return compare_spelling(matcher, full, suffix, best);
}

static enum likeness compare(struct matcher *matcher, const struct symbol *symbol)
{
	AUTO_FREE char *name = NULL;
	AUTO_FREE char *stem = NULL;
	const char *suffix;

	if (!strstr(symbol->name, matcher->needle))
		return UNLIKE;
	name = xstrndup(symbol->name, SYMBOL_MAX_NAME);
	*strchrnul(name, '@') = '\0';
	suffix = probe_suffix_of(squeeze(name));
	stem = xstrndup(name, suffix - name);
	if (is_mangled(stem) && !is_mangled(matcher->pattern))
		return compare_demangled(matcher, stem, suffix);
	return compare_spelling(matcher, stem, suffix, UNLIKE);
}

/* As in a profile, but a copy keeps its suffix: it is probed apart. */
static char *title_of(struct display_names *display_names, const struct symbol *symbol)
{
	const char *title = display_names_get(display_names, symbol->name);

	if (!is_mangled(symbol->name) || is_mangled(title))
		return xstrdup(title);
	return xasprintf("%s%.*s", title, SYMBOL_MAX_NAME, probe_suffix_of(symbol->name));
}

/* The alias to keep comes first. */
static int compare_places(const void *left, const void *right)
{
	const struct symbol *a = ((const struct match *)left)->symbol;
	const struct symbol *b = ((const struct match *)right)->symbol;
	long difference = (a->start > b->start) - (a->start < b->start);

	difference = difference ?: a->is_label - b->is_label;
	difference = difference ?: b->is_indirect - a->is_indirect;
	difference = difference ?: b->rank - a->rank;
	difference = difference ?: (long)strcspn(a->name, "@") - (long)strcspn(b->name, "@");
	return difference ? (difference > 0) - (difference < 0) : strcmp(a->name, b->name);
}

static int compare_titles(const void *left, const void *right)
{
	return strcmp(((const struct match *)left)->title, ((const struct match *)right)->title) ?:
		       compare_places(left, right);
}

static void keep_distinct(struct matches *matches, struct display_names *display_names)
{
	struct match *all = matches->list.items;
	size_t kept = 0;

	if (!all)
		return;
	qsort(all, matches->list.count, sizeof(*all), compare_places);
	vector_for_each(match, &matches->list)
		if (!kept || match->symbol->start != all[kept - 1].symbol->start)
			all[kept++] = (struct match){ match->symbol,
						      title_of(display_names, match->symbol) };
	matches->list.count = kept;
	qsort(all, kept, sizeof(*all), compare_titles);
}

struct matches uprobe_match(struct events *events, const struct symbols *symbols,
			    const char *pattern)
{
	struct matcher matcher = {
		.pattern = squeeze(xstrdup(pattern)),
		.is_glob = is_glob(pattern),
		.needle = needle_of(pattern),
		.display_names.symbols = symbols,
	};
	struct matches found[LIKENESSES] = { [BY_GLOB].by_glob = true };
	enum likeness best = UNLIKE;

	vector_for_each(symbol, &symbols->all) {
		enum likeness likeness = compare(&matcher, symbol);

		if (likeness)
			vector_add(&found[likeness].list)->symbol = symbol;
		best = likeness > best ? likeness : best;
	}
	if (found[AS_COPY].list.count) {
		AUTO_FREE char *copy =
			title_of(&matcher.display_names, found[AS_COPY].list.items->symbol);

		probe_notice_copy(events, pattern, copy, best == AS_COPY);
	}
	keep_distinct(&found[best], &matcher.display_names);
	for (enum likeness other = UNLIKE; other < best; other++)
		matches_clear(&found[other]);
	display_names_release(&matcher.display_names);
	free(matcher.pattern);
	free(matcher.needle);
	return found[best];
}

void matches_clear(struct matches *matches)
{
	vector_for_each(match, &matches->list)
		free(match->title);
	free(matches->list.items);
}

char *uprobe_suggest(const struct symbols *symbols, const char *typed)
{
	struct text_suggestions suggestions = { .typed = typed };
	AUTO_FREE char *member = xasprintf("::%s", typed);
	struct demangler demangler = {};

	vector_for_each(symbol, &symbols->all) {
		AUTO_FREE char *stem = xstrndup(symbol->name, SYMBOL_MAX_NAME);
		AUTO_FREE char *name = NULL;
		const char *found;

		*strchrnul(stem, '@') = '\0';
		name = demangle(&demangler, stem, false);
		found = strstr(name, member);
		/* Typed without its class or namespace. */
		if (found && !found[strlen(member)]) {
			free(text_suggestions_finish(&suggestions));
			return TAKE(name);
		}
		text_suggest(&suggestions, name);
	}
	return text_suggestions_finish(&suggestions);
}
