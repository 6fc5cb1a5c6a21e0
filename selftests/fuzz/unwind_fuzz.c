// SPDX-License-Identifier: GPL-2.0-only
/*
 * An input is an ELF file, which is compiled and then walked as the tool does it, or a table,
 * which is validated and then stepped through as the module does it.
 */
#include <assert.h>
#include <errno.h>
#include <ksonde/unwind_step.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fuzz/fuzzer.h"
#include "unwind/compile.h"
#include "unwind/table.h"
#include "unwind/unwinder.h"

#define STACK_START 0x7f0000000000
#define STACK_WORDS 256
#define MOST_WALKS 200
#define MOST_FRAMES 6

struct ksonde_thread {
	__u64 registers[32];
	uint64_t stack[STACK_WORDS];
	uint16_t machine;
};

static __always_inline bool ksonde_thread_read(const struct ksonde_thread *thread, __u64 address,
					       __u64 *value)
{
	if (address - STACK_START > sizeof(thread->stack) - sizeof(*value))
		return false;
	memcpy(value, (const char *)thread->stack + (address - STACK_START), sizeof(*value));
	return true;
}

/* The module has no more than these, and trusts the validator. */
static __always_inline __u64 ksonde_thread_register(const struct ksonde_thread *thread,
						    unsigned int number)
{
	assert(number < (thread->machine == EM_X86_64 ? 16 : 32));
	return thread->registers[number];
}

/* Its words and registers are return addresses, or point into the stack. */
static struct ksonde_thread make_thread(const struct ksonde_table_parts *parts, uint16_t machine)
{
	struct ksonde_thread thread = { .machine = machine };
	unsigned int seed = 1;

	for (size_t i = 0; i < STACK_WORDS; i++)
		thread.stack[i] = rand_r(&seed) % 3 ?
					  parts->starts[rand_r(&seed) % parts->row_count] + 1ULL :
					  STACK_START + 8 * (i + 4);
	for (size_t i = 0; i < ARRAY_SIZE(thread.registers); i++)
		thread.registers[i] = STACK_START + 256;
	thread.registers[KSONDE_SP(machine)] = STACK_START + 128;
	thread.registers[30] = parts->starts[parts->row_count / 2] + 1ULL;
	return thread;
}

static size_t row_stride(const struct ksonde_table_parts *parts)
{
	return 1 + parts->row_count / MOST_WALKS;
}

static void step_through(const struct ksonde_table_parts *parts, uint16_t machine)
{
	const struct ksonde_thread thread = make_thread(parts, machine);

	for (size_t row = 0; row < parts->row_count; row += row_stride(parts)) {
		struct ksonde_cursor cursor = ksonde_cursor_at(
			parts->starts[row], thread.registers[KSONDE_SP(machine)], UINT64_MAX);
		int end = KSONDE_STEPPED;

		for (int frame = 0; frame < MOST_FRAMES && !end; frame++)
			end = ksonde_step(&cursor, ksonde_table_find(parts, cursor.pc), &thread,
					  machine);
		assert(end < KSONDE_END_COUNT);
	}
}

static void try_table(const uint8_t *bytes, size_t size)
{
	static const uint16_t machines[] = { EM_X86_64, EM_AARCH64 };
	struct ksonde_table_parts parts;

	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (!ksonde_table_validate(bytes, size, machines[i], &parts))
			step_through(&parts, machines[i]);
}

static bool locate(void *context, uint64_t address, struct unwinder **unwinder, uint64_t *offset)
{
	*unwinder = context;
	*offset = address;
	return address < STACK_START;
}

static void walk_copies(struct binary *binary, const struct ksonde_table_parts *parts)
{
	struct ksonde_thread thread = make_thread(parts, binary_header(binary)->e_machine);
	struct ksonde_copy copy = { .code_mask = UINT64_MAX,
				    .start = STACK_START,
				    .size = sizeof(thread.stack) };
	struct unwinder *unwinder = unwinder_create(binary);
	const struct walk_request request = { &copy,	      (uint8_t *)thread.stack,
					      thread.machine, MOST_FRAMES,
					      locate,	      unwinder };
	uint64_t frames[MOST_FRAMES], start;

	memcpy(copy.registers, thread.registers, sizeof(copy.registers));
	for (size_t row = 0; row < parts->row_count; row += row_stride(parts)) {
		uint64_t pc = parts->starts[row];

		/* The module and the tool must go by the same rule. */
		assert(!memcmp(ksonde_table_find(parts, pc), unwinder_rule(unwinder, pc),
			       sizeof(struct ksonde_rule)));
		assert(!unwinder_function_start(unwinder, pc, &start) || start <= pc);
		copy.pc = pc;
		assert(unwind_copy(&request, frames).frame_count <= MOST_FRAMES);
	}
	unwinder_destroy(unwinder);
}

static struct binary *open_binary(const uint8_t *bytes, size_t size)
{
	struct binary *binary = NULL;

	error_free(binary_open(fuzz_file(bytes, size), "input", &binary));
	return binary;
}

/* NULL if the file is refused. The compiler's own output must pass the validator. */
static struct unwind_table *compile(struct binary *binary)
{
	CLEANUP(error_free_cleanup) struct error *error = NULL;
	struct unwind_table *table = NULL;
	struct cache_key key;

	error = unwind_table_key(binary, NULL, &key) ?:
						       unwind_table_get(binary, &key, NULL, &table);
	assert(!error || error->code == ENOEXEC || error->code == EFBIG);
	return table;
}

void fuzz_one(const uint8_t *bytes, size_t size)
{
	CLEANUP(binary_close_cleanup) struct binary *binary = open_binary(bytes, size);
	CLEANUP(unwind_table_destroy_cleanup) struct unwind_table *table = NULL;

	table = binary ? compile(binary) : NULL;
	if (table)
		walk_copies(binary, &table->parts);
	else
		try_table(bytes, size);
}

static size_t replace_by_table(struct binary *binary, uint8_t *bytes, size_t size, size_t room)
{
	CLEANUP(unwind_table_destroy_cleanup) struct unwind_table *table = compile(binary);

	if (!table || table->size > room)
		return size;
	memcpy(bytes, table->bytes, table->size);
	return table->size;
}

/* Most of a program is of no interest to the compiler. */
static GElf_Shdr pick_part(const struct binary *binary, unsigned int *seed)
{
	static const char *const names[] = { ".eh_frame",    ".eh_frame",     ".eh_frame_hdr",
					     ".debug_frame", ".zdebug_frame", ".gopclntab",
					     ".text",	     ".text",	      ".plt" };
	GElf_Shdr part;

	for (int try = 0; try < 4; try++) {
		const char *name = names[rand_r(seed) % ARRAY_SIZE(names)];

		if (gelf_getshdr(binary_section(binary, name), &part))
			return part;
	}
	if (rand_r(seed) % 2)
		return (GElf_Shdr){ .sh_size = 1024 };
	return (GElf_Shdr){ .sh_offset = binary_header(binary)->e_shoff, .sh_size = 4096 };
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned int seed)
{
	CLEANUP(binary_close_cleanup) struct binary *binary = open_binary(bytes, size);
	int way = rand_r(&seed) % 64;
	GElf_Shdr part = {};

	if (way == 0)
		return LLVMFuzzerMutate(bytes, size, room);
	if (binary && way == 1)
		return replace_by_table(binary, bytes, size, room);
	if (binary)
		part = pick_part(binary, &seed);
	if (!part.sh_size || part.sh_offset >= size)
		part = (GElf_Shdr){ .sh_size = size };
	fuzz_mutate_in_place(bytes + part.sh_offset, MIN(part.sh_size, size - part.sh_offset),
			     &seed);
	return size;
}
