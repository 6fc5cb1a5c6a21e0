// SPDX-License-Identifier: GPL-2.0-only
/* Lists a file's entries and code, and reads them. */
#include "unwind/input.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "binary/dynamic.h"
#include "unwind/sections.h"

#define MAX_CODE_RANGES 64
#define MAX_SYSTEMSTACK_SIZE 1024
#define CODE_ALLOWANCE (16 << 20)
#define CODE_OVERHEAD 128 /* of keeping each piece */

static void add_to_hash(struct source *source, const void *bytes, uint64_t size)
{
	if (!source->hash)
		return;
	XXH3_128bits_update(source->hash, &size, sizeof(size));
	XXH3_128bits_update(source->hash, bytes, size);
}

/* Linkers leave the entries of discarded functions at address 0. */
static void list_entry(struct source *source, uint64_t address, enum origin origin,
		       uint64_t position)
{
	uint64_t offset;

	if (address && binary_offset_of(source->binary, address, &offset) && offset < UINT32_MAX)
		*vector_add(&source->entries) = (struct listed_entry){ offset, origin, position };
}

static void list_by_scanning(struct source *source, struct cfi_section *section, enum origin origin)
{
	uint64_t position = 0, next;
	struct cfi_entry entry;

	do {
		if (cfi_read_entry(section, position, &entry, &next) && entry.size)
			list_entry(source, entry.address, origin, position);
		position = next;
	} while (position);
}

static bool list_by_search_table(struct source *source, const struct search_table *table)
{
	AUTO_FREE void *bytes = NULL;
	struct cursor pairs;

	if (table->count)
		bytes = binary_load(source->binary, table->offset, table->count * 8, MAX_CFI_SIZE);
	if (!bytes)
		return false;
	for (pairs = cursor_over(bytes, table->count * 8); cursor_left(&pairs);) {
		uint64_t code = table->address + (int32_t)cursor_uint(&pairs, 4);
		uint64_t entry = table->address + (int32_t)cursor_uint(&pairs, 4);

		if (entry - source->eh_frame.address < source->eh_frame.size)
			list_entry(source, code, ORIGIN_EH_FRAME, entry - source->eh_frame.address);
	}
	return true;
}

static void list_eh_frame(struct source *source)
{
	struct search_table table;

	source->eh_frame = load_eh_frame(source->binary, &table);
	if (!list_by_search_table(source, &table))
		list_by_scanning(source, &source->eh_frame, ORIGIN_EH_FRAME);
}

static void find_goroutine_offset(struct source *source, const struct go_function *systemstack)
{
	struct piece piece = { source->machine, .size = MAX_SYSTEMSTACK_SIZE };
	struct span away;
	uint64_t offset;

	if (!binary_offset_of(source->binary, systemstack->start, &offset) || offset >= UINT32_MAX)
		return;
	piece.size = MIN(piece.size, systemstack->end - systemstack->start);
	piece.code = source_code(source, offset, piece.size);
	if (piece.code && go_switch_in_systemstack(&piece, &away))
		source->goroutine_offset = away.rule.cfa_offset;
}

static void list_go_functions(struct source *source)
{
	struct go_function function;

	for (uint32_t i = 0; i < source->go->function_count; i++) {
		if (!go_table_function(source->go, i, &function) || !cursor_left(&function.depths))
			continue;
		list_entry(source, function.start, ORIGIN_GO, i);
		if (!strcmp(function.name, "runtime.systemstack"))
			find_goroutine_offset(source, &function);
	}
}

static int compare_entries(const void *left, const void *right)
{
	const struct listed_entry *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return a->origin != b->origin ? a->origin - b->origin : a->position - b->position;
}

static void order_entries(struct source *source)
{
	struct listed_entry *items = source->entries.items;
	size_t count = source->entries.count, rising = 1;

	while (rising < count && items[rising - 1].start < items[rising].start)
		rising++;
	if (rising >= count)
		return;
	qsort(items, count, sizeof(*items), compare_entries);
	source->entries.count = 1;
	for (size_t i = 1; i < count; i++) {
		if (items[i].start != items[source->entries.count - 1].start)
			items[source->entries.count++] = items[i];
	}
}

static void add_code(struct source *source, uint64_t offset, uint64_t size)
{
	uint64_t limit = MIN(binary_size(source->binary), UINT32_MAX);
	size_t count = source->code.count;

	if (count < MAX_CODE_RANGES && offset < limit &&
	    (!count || source->code.items[count - 1].end <= offset))
		*vector_add(&source->code) =
			(struct code_range){ offset, offset + MIN(size, limit - offset) };
}

/* Sections say it better: an executable segment may hold constants too. */
static void list_code(struct source *source)
{
	Elf_Scn *section = NULL;
	const GElf_Phdr *segments;
	GElf_Shdr header;
	size_t count;

	while ((section = elf_nextscn(binary_elf(source->binary), section)) &&
	       gelf_getshdr(section, &header)) {
		if (header.sh_type == SHT_PROGBITS && header.sh_flags & SHF_EXECINSTR)
			add_code(source, header.sh_offset, header.sh_size);
	}
	if (source->code.count)
		return;
	segments = binary_segments(source->binary, &count);
	for (size_t i = 0; i < count; i++) {
		if (segments[i].p_type == PT_LOAD && segments[i].p_flags & PF_X)
			add_code(source, segments[i].p_offset, segments[i].p_filesz);
	}
}

static void classify(struct source *source)
{
	CLEANUP(dynamic_free) struct dynamic dynamic = dynamic_read(source->binary);
	const GElf_Ehdr *header = binary_header(source->binary);

	source->may_hold_libc = true;
	vector_for_each(name, &dynamic.needed)
		source->may_hold_libc &= strncmp(*name, "libc.", 5) != 0;
	source->is_program = header->e_type == ET_EXEC || binary_segment(source->binary, PT_INTERP);
	/* Older linkers give a library an entry point too. ld.so and a static PIE need nothing. */
	if (header->e_entry && (source->is_program || !dynamic.needed.count))
		binary_offset_of(source->binary, header->e_entry, &source->entry_point);
}

static void hash_contents(struct source *source)
{
	const uint64_t facts[] = {
		source->machine,     source->may_hold_libc,    source->is_program,
		source->entry_point, source->eh_frame.address, source->go ? source->go->text : 0,
	};

	add_to_hash(source, facts, sizeof(facts));
	add_to_hash(source, source->code.items, source->code.count * sizeof(*source->code.items));
	add_to_hash(source, source->entries.items,
		    source->entries.count * sizeof(*source->entries.items));
	add_to_hash(source, source->eh_frame.bytes, source->eh_frame.size);
	add_to_hash(source, source->debug_frame.bytes, source->debug_frame.size);
	if (source->go)
		add_to_hash(source, source->go->bytes, source->go->size);
}

struct error *source_open(const struct binary *binary, XXH3_state_t *hash, struct source **result)
{
	const GElf_Ehdr *header = binary_header(binary);
	struct source *source;

	if (header->e_ident[EI_CLASS] != ELFCLASS64 ||
	    (header->e_machine != EM_X86_64 && header->e_machine != EM_AARCH64))
		return error_new(ENOEXEC, "%s is not 64-bit code for x86-64 or arm64",
				 binary_path(binary));
	source = xcalloc(1, sizeof(*source));
	source->binary = binary;
	source->machine = header->e_machine;
	source->hash = hash;
	source->code_allowance = CODE_ALLOWANCE;

	list_eh_frame(source);
	/* Go's linker derives .debug_frame from the function table, which says more. */
	source->go = go_table_open(binary);
	if (source->go) {
		list_go_functions(source);
	} else {
		source->debug_frame = load_debug_frame(binary);
		list_by_scanning(source, &source->debug_frame, ORIGIN_DEBUG_FRAME);
	}
	order_entries(source);
	list_code(source);
	classify(source);
	hash_contents(source);
	*result = source;
	return NULL;
}

void source_close(struct source *source)
{
	if (!source)
		return;
	vector_for_each(code, &source->code_read)
		free(*code);
	free(source->code_read.items);
	idmap_clear(&source->code_numbers);
	free(source->eh_frame.bytes);
	free(source->debug_frame.bytes);
	go_table_close(source->go);
	free(source->entries.items);
	free(source->code.items);
	free(source);
}

size_t source_entries_up_to(const struct source *source, uint64_t offset)
{
	const struct listed_entry *last = vector_floor(&source->entries, start, offset);

	return last ? last + 1 - source->entries.items : 0;
}

uint32_t source_entry_start(const struct source *source, size_t index)
{
	return index < source->entries.count ? source->entries.items[index].start : UINT32_MAX;
}

void source_read_entry(struct source *source, size_t index, struct entry *entry)
{
	struct listed_entry listed = source->entries.items[index];
	uint64_t room = source_entry_start(source, index + 1) - listed.start, next;
	struct cfi_section *section = listed.origin == ORIGIN_EH_FRAME ? &source->eh_frame :
									 &source->debug_frame;

	entry->origin = listed.origin;
	entry->piece = (struct piece){ .machine = source->machine, .start = listed.start };
	if (listed.origin != ORIGIN_GO) {
		if (!cfi_read_entry(section, listed.position, &entry->cfi, &next))
			return;
		entry->cfi.size = MIN(entry->cfi.size, room);
		entry->piece.size = entry->cfi.size;
	} else if (go_table_function(source->go, listed.position, &entry->go)) {
		entry->piece.size = MIN(entry->go.end - entry->go.start, room);
		entry->go.end = entry->go.start + entry->piece.size;
	}
}

const uint8_t *source_code(struct source *source, uint32_t start, uint32_t size)
{
	uint64_t number = idmap_get(&source->code_numbers, start, size);
	void *code;

	if (number || size > source->code_allowance)
		return number ? source->code_read.items[number - 1] : NULL;
	code = binary_load(source->binary, start, size, size);
	add_to_hash(source, code, code ? size : 0);
	source->code_allowance -= MIN(size + CODE_OVERHEAD, source->code_allowance);
	*vector_add(&source->code_read) = code;
	idmap_set(&source->code_numbers, start, size, source->code_read.count);
	return code;
}
