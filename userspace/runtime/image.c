// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/image.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "binary/dynamic.h"

#define SEARCH_CHUNK (1 << 20)
#define MAX_SEARCHED (256 << 20)
#define ARM64_THREAD_HEADER 16

bool image_open(const struct binary *binary, struct image *image)
{
	size_t count;
	const GElf_Phdr *segments = binary_segments(binary, &count), *code = NULL;
	uint16_t machine = binary_header(binary)->e_machine;

	for (size_t i = 0; i < count; i++)
		if (segments[i].p_type == PT_LOAD && segments[i].p_flags & PF_X &&
		    (!code || segments[i].p_filesz > code->p_filesz))
			code = &segments[i];
	if (!code || (machine != EM_X86_64 && machine != EM_AARCH64))
		return false;
	image->code_bias = code->p_vaddr - code->p_offset;
	image->is_x86 = machine == EM_X86_64;
	image->is_program = binary_segment(binary, PT_INTERP);
	return exports_open(binary, &image->exports);
}

uint64_t image_symbol(const struct image *image, const char *name)
{
	return exports_find(&image->exports, name).value;
}

uint64_t image_number(const struct image *image, uint64_t address, size_t size)
{
	uint64_t number = 0;

	return address && binary_read_at(image->exports.binary, address, &number, size) ? number :
											  0;
}

void image_string(const struct image *image, uint64_t address, char *text, size_t size)
{
	text[size - 1] = '\0';
	if (!address || !binary_read_at(image->exports.binary, address, text, size - 1))
		*text = '\0';
}

static uint64_t search_segment(const struct image *image, const GElf_Phdr *segment,
			       const void *bytes, size_t size)
{
	uint64_t end = MIN(segment->p_filesz, MAX_SEARCHED);
	AUTO_FREE char *chunk = xmalloc(SEARCH_CHUNK + size);

	for (uint64_t at = 0; at < end; at += SEARCH_CHUNK) {
		size_t length = MIN(end - at, SEARCH_CHUNK + size);
		const char *found;

		if (!binary_read(image->exports.binary, segment->p_offset + at, chunk, length))
			break;
		found = memmem(chunk, length, bytes, size);
		if (found)
			return segment->p_vaddr + at + (found - chunk);
	}
	return 0;
}

uint64_t image_search(const struct image *image, const void *bytes, size_t size)
{
	size_t count;
	const GElf_Phdr *segments = binary_segments(image->exports.binary, &count);
	uint64_t found = 0;

	/* Constant data comes after the code, if it has a segment of its own. */
	for (size_t left = 4; !found && count && left;) {
		const GElf_Phdr *segment = &segments[--count];

		if (segment->p_type != PT_LOAD || segment->p_flags & PF_W)
			continue;
		found = search_segment(image, segment, bytes, size);
		left--;
	}
	return found;
}

static bool has_type(const struct image *image, const Elf64_Rela *relocation, uint32_t x86,
		     uint32_t arm64)
{
	return ELF64_R_TYPE(relocation->r_info) == (image->is_x86 ? x86 : arm64);
}

/* A program may have its own copy of a library's variable, which the library then uses too. */
struct ksonde_root image_variable(const struct image *image, const char *name, int32_t offset)
{
	struct exported symbol = exports_find(&image->exports, name);
	struct ksonde_root root = { symbol.value - image->code_bias, offset, KSONDE_ROUTE_GLOBAL };
	relocation_list relocations = {};

	if (!symbol.index)
		root.route = KSONDE_ROUTES;
	else if (!image->is_program)
		relocations = exports_relocations(&image->exports, false);
	vector_for_each(relocation, &relocations)
		if (ELF64_R_SYM(relocation->r_info) == symbol.index &&
		    has_type(image, relocation, R_X86_64_GLOB_DAT, R_AARCH64_GLOB_DAT))
			root = (struct ksonde_root){ relocation->r_offset - image->code_bias,
						     offset, KSONDE_ROUTE_IMPORTED };
	free(relocations.items);
	return root;
}

static bool needs_musl(const struct image *image)
{
	struct dynamic dynamic CLEANUP(dynamic_free) = dynamic_read(image->exports.binary);

	vector_for_each(name, &dynamic.needed)
		if (strstr(*name, "musl") || !strcmp(*name, "libc.so"))
			return true;
	return false;
}

/* From what the loader writes for any of the library's own thread-local variables. */
static struct ksonde_root route_by(const struct image *image, const Elf64_Rela *relocation,
				   uint64_t offset)
{
	bool is_module = has_type(image, relocation, R_X86_64_DTPMOD64, R_AARCH64_TLS_DTPMOD);
	bool is_descriptor = has_type(image, relocation, R_X86_64_TLSDESC, R_AARCH64_TLSDESC);
	uint64_t slot = relocation->r_offset - image->code_bias;
	uint32_t index = ELF64_R_SYM(relocation->r_info);
	struct exported symbol;

	if (!is_module && !is_descriptor &&
	    !has_type(image, relocation, R_X86_64_TPOFF64, R_AARCH64_TLS_TPREL))
		return (struct ksonde_root){ .route = KSONDE_ROUTES };
	symbol = exports_at(&image->exports, index);
	if (symbol.index != index)
		return (struct ksonde_root){ .route = KSONDE_ROUTES };
	if (is_module)
		return (struct ksonde_root){ slot, (int32_t)offset,
					     needs_musl(image) ? KSONDE_ROUTE_MUSL_MODULE :
								 KSONDE_ROUTE_MODULE };
	return (struct ksonde_root){ slot + (is_descriptor ? sizeof(slot) : 0),
				     (int32_t)(offset - symbol.value - relocation->r_addend),
				     KSONDE_ROUTE_SLOT };
}

struct ksonde_root image_thread_local(const struct image *image, uint64_t offset)
{
	const GElf_Phdr *block = binary_segment(image->exports.binary, PT_TLS);
	struct ksonde_root root = { .route = KSONDE_ROUTES };
	relocation_list relocations = {};

	/* A program's block lies just below the thread pointer on x86-64, and just above on arm64. */
	if (block && image->is_program) {
		uint64_t alignment = block->p_align ?: 1;

		offset += image->is_x86 ? -roundup(block->p_memsz, alignment) :
					  roundup(ARM64_THREAD_HEADER, alignment);
		return (struct ksonde_root){ 0, (int32_t)offset, KSONDE_ROUTE_FIXED };
	}
	if (block)
		relocations = exports_relocations(&image->exports, false);
	for (size_t i = 0; i < relocations.count && root.route == KSONDE_ROUTES; i++)
		root = route_by(image, &relocations.items[i], offset);
	free(relocations.items);
	return root;
}
