// SPDX-License-Identifier: GPL-2.0-only
/* HotSpot lists its own members and types. Their names are in its file, and their values only in a process. */
#include <stdlib.h>
#include <string.h>

#include "runtime/kinds.h"

#define OLDEST 11
#define NEWEST 25
#define VERSION_MARK "-Bit Server VM ("
#define MAX_ENTRIES 4096
#define MAX_NAME 48

/* An entry starts with pointers to its names. */
#define MEMBER_ENTRY_SIZE 48
#define MEMBER_OFFSET 32
#define MEMBER_ADDRESS 40
#define TYPE_ENTRY_SIZE 40
#define TYPE_SIZE 32

/* A fact may have several rows, for the versions that name it differently. The first found holds. */
static const struct wanted {
	enum ksonde_hotspot_fact fact;
	const char *type;
	const char *member; /* NULL for the type's size */
} wanted[] = {
#define ROW(fact, type, member)                 \
	{                                       \
		KSONDE_JVM_##fact, type, member \
	}
	ROW(HEAPS, "CodeCache", "_heaps"),
	ROW(LOW_BOUND, "CodeCache", "_low_bound"),
	ROW(HIGH_BOUND, "CodeCache", "_high_bound"),
	ROW(INTERPRETER, "AbstractInterpreter", "_code"),
	ROW(CALL_STUB_RETURN, "StubRoutines", "_call_stub_return_address"),
	ROW(ARRAY_LENGTH, "GrowableArrayBase", "_len"),
	ROW(ARRAY_LENGTH, "GenericGrowableArray", "_len"),
	ROW(ARRAY_DATA, "GrowableArray<int>", "_data"),
	ROW(HEAP_MEMORY, "CodeHeap", "_memory"),
	ROW(HEAP_SEGMENTS, "CodeHeap", "_segmap"),
	ROW(HEAP_SHIFT, "CodeHeap", "_log2_segment_size"),
	ROW(SPACE_LOW, "VirtualSpace", "_low"),
	ROW(SPACE_HIGH, "VirtualSpace", "_high_boundary"),
	ROW(QUEUE_BUFFER, "StubQueue", "_stub_buffer"),
	ROW(QUEUE_LIMIT, "StubQueue", "_buffer_limit"),
	ROW(SIZEOF_BLOCK, "HeapBlock", NULL),
	ROW(BLOB_NAME, "CodeBlob", "_name"),
	ROW(BLOB_HEADER_SIZE, "CodeBlob", "_header_size"),
	ROW(BLOB_FRAME_SIZE, "CodeBlob", "_frame_size"),
	ROW(BLOB_FRAME_COMPLETE, "CodeBlob", "_frame_complete_offset"),
	ROW(BLOB_CODE, "CodeBlob", "_code_begin"),
	ROW(BLOB_CODE, "CodeBlob", "_code_offset"),
	ROW(BLOB_DATA, "CodeBlob", "_data_offset"),
	ROW(BLOB_MUTABLE, "CodeBlob", "_mutable_data"),
	ROW(SIZEOF_NMETHOD, "nmethod", NULL),
	ROW(NMETHOD_METHOD, "CompiledMethod", "_method"),
	ROW(NMETHOD_METHOD, "nmethod", "_method"),
	ROW(NMETHOD_ID, "nmethod", "_compile_id"),
	ROW(NMETHOD_DEOPT, "CompiledMethod", "_deopt_handler_begin"),
	ROW(NMETHOD_DEOPT, "nmethod", "_deopt_handler_offset"),
	ROW(NMETHOD_DEOPT_HANDLE, "CompiledMethod", "_deopt_mh_handler_begin"),
	ROW(NMETHOD_DEOPT_HANDLE, "nmethod", "_deopt_mh_handler_offset"),
	ROW(NMETHOD_SCOPES, "CompiledMethod", "_scopes_data_begin"),
	ROW(NMETHOD_SCOPES, "nmethod", "_scopes_data_offset"),
	ROW(NMETHOD_ORIGINAL_PC, "nmethod", "_orig_pc_offset"),
	ROW(NMETHOD_PCS, "nmethod", "_scopes_pcs_offset"),
	ROW(NMETHOD_PCS_END, "nmethod", "_dependencies_offset"),
	ROW(NMETHOD_PCS_END, "nmethod", "_scopes_data_offset"),
	ROW(NMETHOD_METADATA, "nmethod", "_metadata_offset"),
	ROW(NMETHOD_METADATA, "CodeBlob", "_relocation_size"),
	ROW(NMETHOD_IMMUTABLE, "nmethod", "_immutable_data"),
	ROW(SIZEOF_PC, "PcDesc", NULL),
	ROW(PC_OFFSET, "PcDesc", "_pc_offset"),
	ROW(PC_SCOPE, "PcDesc", "_scope_decode_offset"),
	ROW(METHOD_CONST, "Method", "_constMethod"),
	ROW(SIZEOF_CONST, "ConstMethod", NULL),
	ROW(CONST_POOL, "ConstMethod", "_constants"),
	ROW(CONST_FLAGS, "ConstMethod", "_flags"),
	ROW(CONST_FLAGS, "ConstMethod", "_flags._flags"),
	ROW(CONST_CODE_SIZE, "ConstMethod", "_code_size"),
	ROW(CONST_NAME, "ConstMethod", "_name_index"),
	ROW(SIZEOF_POOL, "ConstantPool", NULL),
	ROW(POOL_CLASS, "ConstantPool", "_pool_holder"),
	ROW(POOL_SOURCE, "ConstantPool", "_source_file_name_index"),
	ROW(CLASS_SOURCE, "InstanceKlass", "_source_file_name_index"),
	ROW(CLASS_NAME, "Klass", "_name"),
	ROW(SYMBOL_LENGTH, "Symbol", "_length"),
	ROW(SYMBOL_BODY, "Symbol", "_body[0]"),
#undef ROW
};

struct search {
	const struct image *image;
	relocation_list relocations;
	uint64_t found[ARRAY_SIZE(wanted)];
};

/* A pointer is in its relocation, or with packed relocations in its own place. */
static uint64_t pointer_at(const struct search *search, uint64_t address)
{
	const Elf64_Rela *relocation = vector_floor(&search->relocations, r_offset, address);

	return relocation && relocation->r_offset == address ?
		       (uint64_t)relocation->r_addend :
		       image_number(search->image, address, sizeof(address));
}

static void take_entry(struct search *search, uint64_t entry, bool is_type)
{
	char type[MAX_NAME], member[MAX_NAME] = "";

	image_string(search->image, pointer_at(search, entry), type, sizeof(type));
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		if (is_type != !wanted[i].member || strcmp(type, wanted[i].type) != 0)
			continue;
		if (!is_type && !*member)
			image_string(search->image, pointer_at(search, entry + sizeof(entry)),
				     member, sizeof(member));
		if (is_type)
			search->found[i] = entry + TYPE_SIZE;
		else if (!strcmp(member, wanted[i].member))
			search->found[i] = entry + (wanted[i].fact <= KSONDE_JVM_CALL_STUB_RETURN ?
							    MEMBER_ADDRESS :
							    MEMBER_OFFSET);
	}
}

static void read_table(struct search *search, const char *name, size_t entry_size)
{
	uint64_t entry = pointer_at(search, image_symbol(search->image, name));

	for (size_t left = MAX_ENTRIES; left && pointer_at(search, entry);
	     left--, entry += entry_size)
		take_entry(search, entry, entry_size == TYPE_ENTRY_SIZE);
}

static bool find_facts(const struct image *image, uint32_t *facts)
{
	struct search search = { image, exports_relocations(&image->exports, true) };

	/* The linker puts these first, in the order of their addresses. */
	if (search.relocations.count > image->exports.relative_count)
		search.relocations.count = image->exports.relative_count;
	read_table(&search, "gHotSpotVMStructs", MEMBER_ENTRY_SIZE);
	read_table(&search, "gHotSpotVMTypes", TYPE_ENTRY_SIZE);
	free(search.relocations.items);
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		if (search.found[i] && !facts[wanted[i].fact])
			facts[wanted[i].fact] = search.found[i] - image->code_bias;
	for (size_t fact = 0; fact < KSONDE_JVM_POOL_SOURCE; fact++)
		if (!facts[fact])
			return false;
	return facts[KSONDE_JVM_POOL_SOURCE] || facts[KSONDE_JVM_CLASS_SOURCE];
}

void describe_hotspot(const struct image *image, struct runtime *runtime)
{
	uint64_t mark = image_search(image, VERSION_MARK, strlen(VERSION_MARK));
	struct ksonde_runtime *description = &runtime->description;
	char version[24];

	image_string(image, mark ? mark + strlen(VERSION_MARK) : 0, version, sizeof(version));
	version[strspn(version, "0123456789.")] = '\0';
	runtime_name(runtime, "HotSpot %s", version);
	description->version = strtoul(version, NULL, 10);
	/* Java 8's HotSpot has a version of its own, 25.N. */
	if (description->version < OLDEST || description->version > NEWEST ||
	    !image_symbol(image, "JVM_DefineModule"))
		runtime_refuse(runtime, UNKNOWN_VERSION("Java 11 to 25"));
	else if (!image->is_x86)
		runtime_refuse(runtime, ONLY_ON_X86);
	else if (!find_facts(image, description->hotspot.facts))
		runtime_refuse(runtime, UNUSUAL_BUILD);
}
