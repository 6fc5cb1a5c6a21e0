// SPDX-License-Identifier: GPL-2.0-only
#include "lib/folded.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define MOST_PRINTED_LINES 6
#define PRINTED_END 700
#define SHELF_SIZE (64 << 20)

struct pattern {
	bool sees_kernel;
	bool sees_inlined;
};

/* Strings end to end, in memory that the cases inherit from the harness. */
static char *shelf;

__attribute__((constructor)) static void make_shelf(void)
{
	shelf = mmap(NULL, SHELF_SIZE, PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static char *output_of(struct ran ran)
{
	if (!ran.status)
		return ran.out;
	fprintf(stderr, "# status %d: %s", ran.status, ran.err);
	abort();
}

static struct folded parse(const char *lines, const char *info)
{
	struct folded folded = { .lines_text = lines, .info_text = info, .info = json_parse(info) };

	for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
		const char *space = memrchr(lines, ' ', end - lines);

		*vector_add(&folded.lines) = (struct folded_line){
			.stack = xstrndup(lines, space - lines),
			.weight = strtoull(space, NULL, 10),
		};
	}
	return folded;
}

struct folded folded_read(const char *arguments)
{
	return parse(output_of(run_shell("ksonde export -f folded %s", arguments)),
		     output_of(run_shell("ksonde info --json")));
}

struct folded folded_record(const char *arguments, ...)
{
	AUTO_FREE char *line = NULL;
	struct folded folded;
	struct ran ran;
	va_list values;

	va_start(values, arguments);
	if (vasprintf(&line, arguments, values) < 0)
		abort();
	va_end(values);
	ran = run_shell("ksonde record %s", line);
	if (ran.status)
		fprintf(stderr, "# ksonde record %s: status %d\n%s", line, ran.status, ran.err);
	folded = folded_read("--weight samples");
	folded.ran = ran;
	return folded;
}

static char *take_string(char **at)
{
	char *string = *at;

	*at += strlen(string) + 1;
	return string;
}

struct folded folded_shared(const char *name, struct folded (*make)(const char *name))
{
	struct folded folded;
	char *at = shelf;
	size_t room;

	while (*at) {
		char *key = take_string(&at), *status = take_string(&at);
		char *out = take_string(&at), *err = take_string(&at);
		char *lines = take_string(&at), *info = take_string(&at);

		if (strcmp(key, name) != 0)
			continue;
		folded = parse(lines, info);
		folded.ran = (struct ran){ (int)strtol(status, NULL, 10), out, err };
		return folded;
	}
	folded = make(name);
	room = shelf + SHELF_SIZE - at - 1;
	if (snprintf(at, room, "%s%c%d%c%s%c%s%c%s%c%s", name, 0, folded.ran.status, 0,
		     folded.ran.out ?: "", 0, folded.ran.err ?: "", 0, folded.lines_text, 0,
		     folded.info_text) >= room)
		abort();
	return folded;
}

static bool ends_frame(char letter)
{
	return !letter || letter == ';';
}

static const char *next_frame(const char *frame)
{
	frame = strchrnul(frame, ';');
	return *frame ? frame + 1 : frame;
}

static bool has_suffix(const char *frame, const char *suffix)
{
	size_t length = strcspn(frame, ";"), size = strlen(suffix);

	return length >= size && !memcmp(frame + length - size, suffix, size);
}

static const char *skip_unseen(const struct pattern *pattern, const char *frame)
{
	while ((!pattern->sees_kernel && has_suffix(frame, "_[k]")) ||
	       (!pattern->sees_inlined && has_suffix(frame, "_[i]")))
		frame = next_frame(frame);
	return frame;
}

static bool name_matches(const char *glob, const char *name)
{
	for (; !ends_frame(*glob) && *glob != '|'; glob++, name++) {
		if (*glob == '*')
			return name_matches(glob + 1, name) ||
			       (!ends_frame(*name) && name_matches(glob, name + 1));
		if (*glob != *name)
			return false;
	}
	return ends_frame(*name);
}

static bool frame_matches(const char *choices, const char *frame)
{
	for (; *frame; choices++) {
		if (name_matches(choices, frame))
			return true;
		choices += strcspn(choices, "|;");
		if (*choices != '|')
			break;
	}
	return false;
}

static bool frames_match(const struct pattern *pattern, const char *wanted, const char *frame)
{
	for (;; wanted = next_frame(wanted), frame = next_frame(frame)) {
		frame = skip_unseen(pattern, frame);
		if (!*wanted)
			return !*frame;
		if (name_matches("...", wanted)) {
			while (!frames_match(pattern, next_frame(wanted), frame)) {
				if (!*frame)
					return false;
				frame = next_frame(frame);
			}
			return true;
		}
		if (has_suffix(wanted, "|") && frames_match(pattern, next_frame(wanted), frame))
			return true;
		if (!frame_matches(wanted, frame))
			return false;
	}
}

bool folded_matches(const char *text, const struct folded_line *line)
{
	const struct pattern pattern = { strstr(text, "_[k]"), strstr(text, "_[i]") };

	return frames_match(&pattern, text, line->stack);
}

uint64_t folded_count(const struct folded *folded, const char *pattern, ...)
{
	AUTO_FREE char *text = NULL;
	uint64_t weight = 0;
	va_list values;

	va_start(values, pattern);
	if (vasprintf(&text, pattern, values) < 0)
		abort();
	va_end(values);
	vector_for_each(line, &folded->lines)
		weight += folded_matches(text, line) ? line->weight : 0;
	return weight;
}

static void print_stack(const char *label, const char *stack)
{
	size_t length = strlen(stack);

	if (length > 2UL * PRINTED_END)
		fprintf(stderr, "# %s: %.*s[cut]%s\n", label, PRINTED_END, stack,
			stack + length - PRINTED_END);
	else
		fprintf(stderr, "# %s: %s\n", label, stack);
}

/* Returns how many there are, printed or not. */
static size_t print_lines(const struct folded *folded, const char *among, const char *except)
{
	size_t count = 0;

	vector_for_each(line, &folded->lines) {
		if (!folded_matches(among, line) || (except && folded_matches(except, line)))
			continue;
		if (count++ < MOST_PRINTED_LINES) {
			AUTO_FREE char *label = xasprintf("%ju of", (uintmax_t)line->weight);

			print_stack(label, line->stack);
		}
	}
	return count;
}

void folded_print(const struct folded *folded, const char *pattern)
{
	print_lines(folded, pattern, NULL);
}

bool folded_agree(const struct folded *folded, const char *among, const char *chain)
{
	if (!folded_count(folded, "%s", among)) {
		print_stack("no stack is like", among);
		folded_print(folded, "...");
		return false;
	}
	if (!print_lines(folded, among, chain))
		return true;
	print_stack("those should be", chain);
	return false;
}
