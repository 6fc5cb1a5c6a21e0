/* SPDX-License-Identifier: GPL-2.0-only */
/* Words as one would type them into a shell. Free the results. */
#ifndef BASE_SHELL_H
#define BASE_SHELL_H

/* Quoted only if it has to be. */
char *shell_quote(const char *word);
/* The NULL-terminated @words, each quoted, with spaces between them. */
char *shell_join(char *const *words);
/* The first word of a line that shell_join() made, without its quotes. */
char *shell_first_word(const char *line);

#endif
