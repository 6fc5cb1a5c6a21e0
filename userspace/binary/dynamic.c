// SPDX-License-Identifier: GPL-2.0-only
#include "binary/dynamic.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/cursor.h"

#define MAX_DYNAMIC_SIZE (64 << 10)

static char *read_string(const struct binary *binary, uint64_t address)
{
	char text[PATH_MAX];
	uint64_t offset;
	size_t size;

	if (!binary_offset_of(binary, address, &offset) || offset >= binary_size(binary))
		return NULL;
	size = MIN(sizeof(text), binary_size(binary) - offset);
	return binary_read(binary, offset, text, size) ? xstrndup(text, size) : NULL;
}

struct dynamic_tags dynamic_tags(const struct binary *binary)
{
	size_t word = binary_header(binary)->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	const GElf_Phdr *segment = binary_segment(binary, PT_DYNAMIC);
	AUTO_FREE void *bytes = segment ? binary_load(binary, segment->p_offset, segment->p_filesz,
						      MAX_DYNAMIC_SIZE) :
					  NULL;
	struct dynamic_tags tags = {};

	if (!bytes)
		return tags;
	for (struct cursor cursor = cursor_over(bytes, segment->p_filesz);;) {
		struct dynamic_tag tag = { cursor_uint(&cursor, word) };

		tag.value = cursor_uint(&cursor, word);
		if (cursor.overrun || tag.type == DT_NULL)
			return tags;
		*vector_add(&tags.list) = tag;
	}
}

void dynamic_tags_free(struct dynamic_tags *tags)
{
	free(tags->list.items);
}

uint64_t dynamic_tag(const struct dynamic_tags *tags, uint64_t type)
{
	uint64_t value = 0;

	vector_for_each(tag, &tags->list)
		if (tag->type == type)
			value = tag->value;
	return value;
}

struct dynamic dynamic_read(const struct binary *binary)
{
	struct dynamic_tags tags CLEANUP(dynamic_tags_free) = dynamic_tags(binary);
	uint64_t strings = dynamic_tag(&tags, DT_STRTAB);
	struct dynamic dynamic = {};

	vector_for_each(tag, &tags.list) {
		char *name = tag->type == DT_NEEDED ? read_string(binary, strings + tag->value) :
						      NULL;

		if (name)
			*vector_add(&dynamic.needed) = name;
		else if (tag->type == DT_SONAME && !dynamic.soname)
			dynamic.soname = read_string(binary, strings + tag->value);
		else if (tag->type == DT_RPATH && !dynamic.rpath)
			dynamic.rpath = read_string(binary, strings + tag->value);
		else if (tag->type == DT_RUNPATH && !dynamic.runpath)
			dynamic.runpath = read_string(binary, strings + tag->value);
	}
	return dynamic;
}

void dynamic_free(struct dynamic *dynamic)
{
	vector_for_each(name, &dynamic->needed)
		free(*name);
	free(dynamic->needed.items);
	free(dynamic->soname);
	free(dynamic->rpath);
	free(dynamic->runpath);
}
