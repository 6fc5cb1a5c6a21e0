// SPDX-License-Identifier: GPL-2.0-only
#include "lib/fakes/names_fixture.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

static const char program[] = "#include <stdio.h>\n"
			      "static inline __attribute__((always_inline)) void inner(void)\n"
			      "{\n"
			      "	__asm__ volatile(\"mark: nop\");\n"
			      "}\n"
			      "static inline __attribute__((always_inline)) void middle(void)\n"
			      "{\n"
			      "	inner();\n"
			      "}\n"
			      "static __attribute__((noinline)) void outer(void)\n"
			      "{\n"
			      "	middle();\n"
			      "}\n"
			      "int main(void)\n"
			      "{\n"
			      "	outer();\n"
			      "	return puts(\"\") < 0;\n"
			      "}\n";

static void give_up(const char *what, const char *why)
{
	fprintf(stderr, "# %s: %s\n", what, why);
	abort();
}

void names_build(const char *commands)
{
	struct ran ran;

	unsetenv("DEBUGINFOD_URLS");
	scratch_file("p.c", program);
	ran = run_shell("%s", commands);
	if (ran.status)
		give_up(commands, ran.err);
}

struct binary *names_open(const char *name)
{
	const char *path = *name == '/' ? name : scratch_path(name);
	struct binary *binary = NULL;
	struct error *error = binary_open(open(path, O_RDONLY | O_CLOEXEC), path, &binary);

	if (error)
		give_up(name, error->message);
	return binary;
}

uint64_t names_offset(const char *name, const char *symbol)
{
	struct ran ran = run_shell("nm %s | awk '$3 == \"%s\" { print $1 }'", name, symbol);
	CLEANUP(binary_close_cleanup) struct binary *binary = names_open(name);
	uint64_t offset = 0;

	if (!*ran.out || !binary_offset_of(binary, strtoull(ran.out, NULL, 16), &offset))
		give_up(symbol, "no such symbol");
	return offset;
}

struct names_options *names_debug_options(void)
{
	static struct names_options options;
	static const char *directory;

	directory = scratch_path("debug");
	options = (struct names_options){ .debug_directories = &directory,
					  .debug_directory_count = 1 };
	return &options;
}

char *names_text(const struct sink_place *places, size_t count)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (size_t i = 0; i < count; i++) {
		fprintf(out, "%s%s", i ? " > " : "", places[i].function);
		if (*places[i].source)
			fprintf(out, " %s:%u", basename(places[i].source), places[i].line);
	}
	fclose(out);
	return text;
}

char *names_in(const char *name, uint64_t offset, const struct names_options *options)
{
	static const struct names_options defaults;
	CLEANUP(binary_close_cleanup) struct binary *binary = names_open(name);
	struct names *names = names_create(binary, options ?: &defaults);
	struct name found = names_find(names, offset);
	char *text = names_text(found.places, found.place_count);

	names_destroy(names);
	return text;
}
