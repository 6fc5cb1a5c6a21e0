// SPDX-License-Identifier: GPL-2.0-only
#include "base/interner.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

void interner_clear(struct interner *interner)
{
	idmap_clear(&interner->numbers);
	free(interner->copies.items);
	arena_clear(&interner->arena);
	*interner = (struct interner){};
}

uint32_t interner_number(struct interner *interner, const char *text, bool *is_new)
{
	XXH128_hash_t hash = XXH3_128bits(text, strlen(text));
	uint32_t number = idmap_get(&interner->numbers, hash.high64, hash.low64);

	*is_new = !number;
	if (number)
		return number;
	idmap_set(&interner->numbers, hash.high64, hash.low64, interner->numbers.count + 1);
	return interner->numbers.count;
}

const char *interner_copy(struct interner *interner, const char *text)
{
	bool is_new;
	uint32_t number = interner_number(interner, text, &is_new);

	if (is_new)
		*vector_add(&interner->copies) = arena_copy(&interner->arena, text, strlen(text));
	return interner->copies.items[number - 1];
}
