// SPDX-License-Identifier: GPL-2.0-only
#include "lib/vm/assembly.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void assembly_clear(struct assembly *assembly)
{
	free(assembly->maps.items);
	free(assembly->programs.items);
	free(assembly->code.items);
	free(assembly->image.items);
	*assembly = (struct assembly){};
}

uint16_t assembly_constant(struct assembly *assembly, uint64_t value)
{
	assert(assembly->constant_count + 1 < FIRST_VARIABLE);
	assembly->constants[++assembly->constant_count] = value;
	return assembly->constant_count;
}

uint16_t assembly_string(struct assembly *assembly, const char *text, uint16_t words)
{
	uint16_t first = assembly->constant_count + 1;

	for (int i = 0; i < words; i++)
		assembly_constant(assembly, 0);
	memcpy(&assembly->constants[first], text, strnlen(text, words * sizeof(uint64_t)));
	return first;
}

int32_t assembly_map(struct assembly *assembly, enum ksonde_map_kind kind, uint16_t key_words,
		     uint32_t entries)
{
	struct ksonde_map *map = vector_add(&assembly->maps);

	*map = (struct ksonde_map){ .kind = kind,
				    .key_words = key_words,
				    .value_words = kind == KSONDE_MAP_VALUE,
				    .entries = entries };
	snprintf(map->name, sizeof(map->name), "m%zu", assembly->maps.count - 1);
	return assembly->maps.count - 1;
}

uint32_t assembly_return(struct assembly *assembly, uint16_t verdict)
{
	uint32_t first = 0;

	vector_for_each(program, &assembly->programs)
		first += program->count;
	EMIT(assembly, RETURN, .b = verdict);
	*vector_add(&assembly->programs) =
		(struct ksonde_program){ first, assembly->code.count - first };
	return assembly->programs.count - 1;
}

static void append(struct assembly *assembly, const void *bytes, size_t size)
{
	if (size)
		memcpy(vector_extend(&assembly->image, size), bytes, size);
}

#define append_all(assembly, list)               \
	append(assembly, (assembly)->list.items, \
	       (assembly)->list.count * sizeof(*(assembly)->list.items))

void assembly_finish(struct assembly *assembly)
{
	struct ksonde_script_header header = assembly->header;

	header.magic = KSONDE_SCRIPT_MAGIC;
	header.version = KSONDE_SCRIPT_VERSION;
	header.map_count = assembly->maps.count;
	header.program_count = assembly->programs.count;
	header.instruction_count = assembly->code.count;
	header.constant_words = FIRST_VARIABLE;
	header.memory_words = header.memory_words ?: ASSEMBLY_WORDS;
	header.max_steps = header.max_steps ?: KSONDE_DEFAULT_STEPS;
	header.stack_bytes = header.stack_bytes ?: 1 << 18;
	assembly->image.count = 0;
	append(assembly, &header, sizeof(header));
	append_all(assembly, maps);
	append_all(assembly, programs);
	append_all(assembly, code);
	append(assembly, assembly->constants, sizeof(assembly->constants));
}
