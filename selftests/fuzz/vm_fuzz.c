// SPDX-License-Identifier: GPL-2.0-only
/* An input is a script's image, as the module would get it. */
#include "lib/vm/fuzz.h"

#include <ksonde/bytecode.h>
#include <stdlib.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "fuzz/fuzzer.h"

/* The tests' images ask for the default limits, which vm_fuzz() has no time for. */
void fuzz_one(const uint8_t *bytes, size_t size)
{
	AUTO_FREE struct ksonde_script_header *header = memcpy(xmalloc(size), bytes, size);

	if (size >= sizeof(*header) && header->max_steps == KSONDE_DEFAULT_STEPS)
		header->max_steps = 2000;
	if (size >= sizeof(*header) && header->stack_bytes == KSONDE_DEFAULT_STACK_BYTES)
		header->stack_bytes = 4096;
	vm_fuzz((const uint8_t *)header, size);
}

/* The counts must match the size, and most of an image may be constants: aim at the rest. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned int seed)
{
	struct cursor image = cursor_over(bytes, size), parts[5];
	struct ksonde_script_header header;
	const struct cursor *part;

	if (size < sizeof(header) || rand_r(&seed) % 16 == 0)
		return LLVMFuzzerMutate(bytes, size, room);
	memcpy(&header, bytes, sizeof(header));
	parts[0] = cursor_part(&image, sizeof(header));
	parts[1] = cursor_part(&image, header.map_count * sizeof(struct ksonde_map));
	parts[2] = cursor_part(&image, header.program_count * sizeof(struct ksonde_program));
	parts[3] =
		cursor_part(&image, header.instruction_count * sizeof(struct ksonde_instruction));
	parts[4] = image;
	part = &parts[rand_r(&seed) % 2 ? 3 : rand_r(&seed) % 5];
	fuzz_mutate_in_place(bytes + (part->at - bytes), cursor_left(part), &seed);
	return size;
}
