// SPDX-License-Identifier: GPL-2.0-only
#include "base/shell.h"

#include <string.h>

#include "base/memory.h"

typedef VECTOR(char) growing_text;

static void append(growing_text *text, const char *bytes, size_t size)
{
	memcpy(vector_extend(text, size), bytes, size);
}

static void append_word(growing_text *text, const char *word)
{
	if (*word && !strpbrk(word, " \t\n'\"\\$`*?[]{}()<>|&;#~!")) {
		append(text, word, strlen(word));
		return;
	}
	append(text, "'", 1);
	for (; *word; word++)
		if (*word == '\'')
			append(text, "'\\''", 4);
		else
			append(text, word, 1);
	append(text, "'", 1);
}

char *shell_quote(const char *word)
{
	return shell_join((char *[]){ (char *)word, NULL });
}

char *shell_join(char *const *words)
{
	growing_text text = {};

	for (; *words; words++) {
		append_word(&text, *words);
		if (words[1])
			append(&text, " ", 1);
	}
	append(&text, "", 1);
	return text.items;
}

char *shell_first_word(const char *line)
{
	growing_text text = {};
	bool is_quoted = false;

	for (; *line && (is_quoted || *line != ' '); line++) {
		if (*line == '\'')
			is_quoted = !is_quoted;
		else if (*line == '\\' && !is_quoted && line[1])
			append(&text, ++line, 1);
		else
			append(&text, line, 1);
	}
	append(&text, "", 1);
	return text.items;
}
