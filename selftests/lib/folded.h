/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Recordings as their users see them: the lines of "export -f folded", and "info --json".
 *
 * A pattern is a whole line without its weight, such as "sh;...;main;read". Of its frames:
 *	...	stands for any number of frames
 *	*	stands for any text within one frame
 *	a|b	is either frame, and "a|" is that frame or none
 * Kernel frames count only if the pattern has "_[k]" in it, and inlined ones if it has "_[i]".
 */
#ifndef LIB_FOLDED_H
#define LIB_FOLDED_H

#include "base/memory.h"
#include "lib/json_path.h"
#include "lib/run.h"

/* What lies between the comm and main(). The third has a name only with libc's debug file. */
#define TO_MAIN "_start;__libc_start_main*;*;main"
/* Likewise, up to a thread's function. */
#define TO_THREAD "*;*"

struct folded_line {
	char *stack;
	uint64_t weight;
};

struct folded {
	struct ran ran; /* of record; its status is for the caller to check */
	VECTOR(struct folded_line) lines; /* each weighs its samples */
	yajl_val info;
	const char *lines_text;
	const char *info_text;
};

#define FOLDED_FORMAT(at) __attribute__((format(printf, at, (at) + 1)))

/* Runs "ksonde record ARGUMENTS" into the scratch directory's ksonde.data, and reads that. */
struct folded folded_record(const char *arguments, ...) FOLDED_FORMAT(1);
/* Runs "ksonde export -f folded ARGUMENTS" and "ksonde info" on that file, or aborts. */
struct folded folded_read(const char *arguments);
/*
 * Recording takes seconds in a guest, so cases can share a result. Only the first to ask for
 * @name calls @make, and it alone has the file.
 */
struct folded folded_shared(const char *name, struct folded (*make)(const char *name));

bool folded_matches(const char *text, const struct folded_line *line);
/* The weight of the lines that match. */
uint64_t folded_count(const struct folded *folded, const char *pattern, ...) FOLDED_FORMAT(2);
/* Whether some line matches @among, and all that do match @chain. If not, it prints why. */
bool folded_agree(const struct folded *folded, const char *among, const char *chain);
/* Prints the first few lines that match, as TAP comments. */
void folded_print(const struct folded *folded, const char *pattern);

#define EXPECT_CHAIN(folded, among, chain) EXPECT_TRUE(folded_agree(folded, among, chain))

#endif
