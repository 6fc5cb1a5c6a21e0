// SPDX-License-Identifier: GPL-2.0-only
#include "binary/exports.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "binary/dynamic.h"

#define MAX_CHAIN 256
#define MAX_NAME 256
#define MAX_RELOCATIONS_SIZE (64 << 20)

bool exports_open(const struct binary *binary, struct exports *exports)
{
	struct dynamic_tags tags CLEANUP(dynamic_tags_free) = dynamic_tags(binary);

	*exports = (struct exports){
		.binary = binary,
		.symbols = dynamic_tag(&tags, DT_SYMTAB),
		.strings = dynamic_tag(&tags, DT_STRTAB),
		.hash = dynamic_tag(&tags, DT_GNU_HASH),
		.relocations = dynamic_tag(&tags, DT_RELA),
		.relocations_size = dynamic_tag(&tags, DT_RELASZ),
		.relative_count = dynamic_tag(&tags, DT_RELACOUNT),
		.plt_relocations = dynamic_tag(&tags, DT_JMPREL),
		.plt_relocations_size = dynamic_tag(&tags, DT_PLTRELSZ),
	};
	return binary_header(binary)->e_ident[EI_CLASS] == ELFCLASS64 && exports->hash &&
	       binary_read_at(binary, exports->hash, &exports->table, sizeof(exports->table)) &&
	       exports->table.buckets && exports->table.filter_words;
}

static Elf64_Sym symbol_at(const struct exports *exports, uint32_t index)
{
	Elf64_Sym symbol;

	return binary_read_at(exports->binary, exports->symbols + index * sizeof(symbol), &symbol,
			      sizeof(symbol)) ?
		       symbol :
		       (Elf64_Sym){};
}

struct exported exports_at(const struct exports *exports, uint32_t index)
{
	Elf64_Sym symbol = symbol_at(exports, index);

	return symbol.st_shndx ? (struct exported){ index, symbol.st_value, symbol.st_size } :
				 (struct exported){};
}

static bool has_name(const struct exports *exports, uint32_t index, const char *name)
{
	size_t size = strlen(name) + 1;
	char found[MAX_NAME];

	return size <= sizeof(found) &&
	       binary_read_at(exports->binary, exports->strings + symbol_at(exports, index).st_name,
			      found, size) &&
	       !memcmp(found, name, size);
}

struct exported exports_find(const struct exports *exports, const char *name)
{
	uint64_t filter = exports->hash + sizeof(exports->table), bits;
	uint64_t buckets = filter + exports->table.filter_words * sizeof(bits);
	uint64_t chains = buckets + exports->table.buckets * sizeof(uint32_t);
	uint32_t hash = 5381, index = 0, other = 0;

	for (const char *at = name; *at; at++)
		hash = hash * 33 + (uint8_t)*at;
	if (binary_read_at(exports->binary,
			   filter + hash / 64 % exports->table.filter_words * sizeof(bits), &bits,
			   sizeof(bits)) &&
	    bits >> hash % 64 & bits >> (hash >> exports->table.filter_shift % 32) % 64 & 1)
		binary_read_at(exports->binary,
			       buckets + hash % exports->table.buckets * sizeof(index), &index,
			       sizeof(index));
	/* The low bit of a chain's hash marks its end. */
	for (size_t left = MAX_CHAIN; index && left && !(other & 1); left--, index++) {
		if (!binary_read_at(exports->binary,
				    chains + (index - exports->table.first_symbol) * sizeof(other),
				    &other, sizeof(other)))
			break;
		if ((other | 1) == (hash | 1) && has_name(exports, index, name))
			return exports_at(exports, index);
	}
	return (struct exported){};
}

static void add_relocations(const struct exports *exports, uint64_t address, uint64_t size,
			    relocation_list *list)
{
	size_t count = size <= MAX_RELOCATIONS_SIZE ? size / sizeof(Elf64_Rela) : 0;

	if (count && !binary_read_at(exports->binary, address, vector_extend(list, count),
				     count * sizeof(Elf64_Rela)))
		list->count -= count;
}

relocation_list exports_relocations(const struct exports *exports, bool with_relative)
{
	uint64_t skipped = with_relative ? 0 : exports->relative_count * sizeof(Elf64_Rela);
	relocation_list list = {};

	skipped = MIN(skipped, exports->relocations_size);
	add_relocations(exports, exports->relocations + skipped,
			exports->relocations_size - skipped, &list);
	add_relocations(exports, exports->plt_relocations, exports->plt_relocations_size, &list);
	return list;
}
