// SPDX-License-Identifier: GPL-2.0-only
#include "binary/libraries.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/idmap.h"
#include "binary/dynamic.h"
#include "binary/search_paths.h"

#define MAX_OBJECTS 1024
#define MAX_ATTEMPTS 100000
#define MAX_NESTING 4 /* of interpreters */
#define MAX_SCRIPT_LINE 256

#define NO_LOADER SIZE_MAX

struct object {
	char *origin; /* its directory */
	struct dynamic dynamic;
	size_t loader; /* the object that needed it */
};

struct search {
	void (*found)(int fd, const char *path, void *context);
	void *context;
	VECTOR(struct object) objects; /* the program first */
	string_list cached; /* by ldconfig */
	struct idmap seen; /* by device and inode */
	unsigned int attempts;
	GElf_Ehdr program;
};

static int open_regular(const char *path, struct stat *status)
{
	AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);

	return system_open_regular(handle, status);
}

static char *read_interpreter(const struct binary *binary)
{
	const GElf_Phdr *segment = binary_segment(binary, PT_INTERP);
	AUTO_FREE char *bytes = NULL;

	if (segment)
		bytes = binary_load(binary, segment->p_offset, segment->p_filesz, PATH_MAX);
	return bytes ? xstrndup(bytes, segment->p_filesz) : NULL;
}

/* False if ld.so would pass over @path. @interpreter, if given, gets a string to free or NULL. */
static bool add_object(struct search *search, const char *path, size_t loader, char **interpreter)
{
	CLEANUP(binary_close_cleanup) struct binary *binary = NULL;
	AUTO_FREE char *copy = NULL;
	const GElf_Ehdr *header;
	struct stat status;
	int fd;

	if (search->objects.count == MAX_OBJECTS)
		return true;
	search->attempts++;
	fd = open_regular(path, &status);
	if (fd < 0)
		return false;
	error_free(binary_open(fd, path, &binary));
	if (!binary)
		return false;
	header = binary_header(binary);
	if (!search->objects.count)
		search->program = *header;
	if (header->e_machine != search->program.e_machine ||
	    header->e_ident[EI_CLASS] != search->program.e_ident[EI_CLASS])
		return false;
	if (idmap_get(&search->seen, status.st_dev, status.st_ino))
		return true;
	idmap_set(&search->seen, status.st_dev, status.st_ino, 1);
	search->found(fd, path, search->context);

	/* The program's origin comes from the kernel, with links resolved; a library's does not. */
	copy = (interpreter ? realpath(path, NULL) : NULL) ?: xstrdup(path);
	*vector_add(&search->objects) = (struct object){
		.origin = xstrdup(dirname(copy)),
		.dynamic = dynamic_read(binary),
		.loader = loader,
	};
	if (interpreter)
		*interpreter = read_interpreter(binary);
	return true;
}

static char *expand_origin(const char *text, const char *origin)
{
	static const char *const spellings[] = { "$ORIGIN", "${ORIGIN}" };

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		if (!strncmp(text, spellings[i], strlen(spellings[i])))
			return xasprintf("%s%s", origin, text + strlen(spellings[i]));
	}
	return xstrdup(text);
}

/* @directories, which may be NULL, belongs to object number @owner. */
static bool add_from(struct search *search, const char *directories, size_t owner, const char *name,
		     size_t loader)
{
	CLEANUP(string_list_clear) string_list paths = {};

	if (directories && *directories && search->attempts < MAX_ATTEMPTS)
		paths = search_paths_in(directories, "");
	vector_for_each(entry, &paths) {
		AUTO_FREE char *directory =
			expand_origin(*entry, search->objects.items[owner].origin);
		AUTO_FREE char *path = xasprintf("%s%s", directory, name);

		if (search->attempts < MAX_ATTEMPTS && add_object(search, path, loader, NULL))
			return true;
	}
	return false;
}

/* All of that name, as ld.so chooses among them by the CPU. */
static bool add_cached(struct search *search, const char *name, size_t loader)
{
	bool found = false;

	vector_for_each(path, &search->cached) {
		const char *slash = strrchr(*path, '/');

		if (slash && !strcmp(slash + 1, name))
			found |= add_object(search, *path, loader, NULL);
	}
	return found;
}

static bool is_loaded(const struct search *search, const char *name)
{
	vector_for_each(object, &search->objects) {
		if (object->dynamic.soname && !strcmp(object->dynamic.soname, name))
			return true;
	}
	return false;
}

/* Searches in ld.so's order. */
static void add_library(struct search *search, const char *name, size_t loader)
{
	const char *runpath = search->objects.items[loader].dynamic.runpath;

	if (search->attempts++ >= MAX_ATTEMPTS || is_loaded(search, name))
		return;
	if (strchr(name, '/')) {
		AUTO_FREE char *path = expand_origin(name, search->objects.items[loader].origin);

		add_object(search, path, loader, NULL);
		return;
	}
	for (size_t i = loader; !runpath && i != NO_LOADER; i = search->objects.items[i].loader) {
		const struct dynamic *dynamic = &search->objects.items[i].dynamic;

		if (!dynamic->runpath && add_from(search, dynamic->rpath, i, name, loader))
			return;
	}
	if (add_from(search, getenv("LD_LIBRARY_PATH"), 0, name, loader) ||
	    add_from(search, runpath, loader, name, loader) || add_cached(search, name, loader))
		return;
	add_from(search, LIBRARY_DIRECTORIES, 0, name, loader);
}

static void add_dependencies(struct search *search)
{
	AUTO_FREE char *preloads = xstrdup(getenv("LD_PRELOAD") ?: "");
	char *rest;

	for (char *name = strtok_r(preloads, " :", &rest); name; name = strtok_r(NULL, " :", &rest))
		add_library(search, name, 0);
	for (size_t i = 0; i < search->objects.count; i++) {
		for (size_t j = 0; j < search->objects.items[i].dynamic.needed.count; j++)
			add_library(search, search->objects.items[i].dynamic.needed.items[j], i);
	}
}

/* Each program is searched for apart, but none of the files is reported twice. */
static void add_elf_program(struct search *search, const char *path)
{
	AUTO_FREE char *interpreter = NULL;

	add_object(search, path, NO_LOADER, &interpreter);
	if (interpreter) {
		add_object(search, interpreter, 0, NULL);
		add_dependencies(search);
	}
	vector_for_each(object, &search->objects) {
		free(object->origin);
		dynamic_free(&object->dynamic);
	}
	search->objects.count = 0;
}

/* The program that env would run, given the rest of its #! line, as a string to free or NULL. */
static char *find_env_program(char *arguments)
{
	const char *name;

	do
		name = strtok_r(NULL, " \t\r", &arguments);
	while (name && (*name == '-' || strchr(name, '=')));
	return name ? binary_find_program(name) : NULL;
}

/* Returns the program that runs next, as a string to free, or NULL. */
static char *add_program(struct search *search, const char *path)
{
	char line[MAX_SCRIPT_LINE] = {};
	const char *interpreter, *slash;
	struct stat status;
	AUTO_CLOSE int fd = open_regular(path, &status);
	char *arguments;

	if (fd < 0 || read(fd, line, sizeof(line) - 1) < 2)
		return NULL;
	if (line[0] != '#' || line[1] != '!') {
		add_elf_program(search, path);
		return NULL;
	}
	line[strcspn(line, "\n")] = '\0';
	interpreter = strtok_r(line + 2, " \t", &arguments);
	if (!interpreter)
		return NULL;
	slash = strrchr(interpreter, '/');
	if (!slash || strcmp(slash, "/env") != 0)
		return xstrdup(interpreter);
	add_elf_program(search, interpreter);
	return find_env_program(arguments);
}

char *binary_find_program(const char *name)
{
	CLEANUP(string_list_clear)
	string_list paths = search_paths_in(getenv("PATH") ?: "/bin:/usr/bin", name);
	struct stat status;

	if (strchr(name, '/'))
		return xstrdup(name);
	vector_for_each(path, &paths)
		if (!stat(*path, &status) && S_ISREG(status.st_mode) && !access(*path, X_OK))
			return xstrdup(*path);
	return NULL;
}

void binary_for_each_needed(const char *program,
			    void (*found)(int fd, const char *path, void *context), void *context)
{
	AUTO_CLOSE int cache = open(LIBRARY_CACHE, O_PATH | O_CLOEXEC);
	struct search search = { found, context, .cached = search_paths_cached(cache) };
	AUTO_FREE char *next = xstrdup(program);

	for (int i = 0; next && i <= MAX_NESTING; i++) {
		AUTO_FREE char *path = next;

		next = add_program(&search, path);
	}
	free(search.objects.items);
	string_list_clear(&search.cached);
	idmap_clear(&search.seen);
}
