// SPDX-License-Identifier: GPL-2.0-only
/* Reads the maps once, when a file is opened, and puts their rows in order. */
#include <linux/kallsyms.h>
#include <linux/sort.h>

#include "interface/show/show.h"

/* Beyond the stacks' own words: chains, and a frame or two that each may gain. */
#define FUNCTIONS_SIZE(used_words) (2ULL * sizeof(u64) * (used_words) + PAGE_SIZE)

static int compare_words(const u64 *one, const u64 *other, u32 count)
{
	u32 i;

	/* The kernel's sort does not pause by itself. */
	cond_resched();
	for (i = 0; i < count; i++)
		if (one[i] != other[i])
			return one[i] < other[i] ? -1 : 1;
	return 0;
}

static int by_key(const void *one, const void *other, const void *map)
{
	return compare_words(one, other, ks_row_key_words(map));
}

/* Unsigned numbers in the order in which the rows' values compare. */
static u64 rank_of(const struct ksonde_map *map, const u64 *row)
{
	bool is_signed = map->kind == KSONDE_MAP_VALUE ?
				 map->value_parts[0].type == KSONDE_PART_SIGNED :
				 map->flags & KSONDE_MAP_SIGNED;
	const u64 *value = row + map->key_words;

	return (map->kind == KSONDE_MAP_STATS ? ks_average(map, value) : *value) ^
	       (is_signed ? BIT_ULL(63) : 0);
}

static int by_value(const void *one, const void *other, const void *map)
{
	u64 left = rank_of(map, one), right = rank_of(map, other);

	return compare_words(&left, &right, 1) ?: by_key(one, other, map);
}

static void sort_rows(struct ks_rows *rows, cmp_r_func_t compare, const struct ksonde_map *map)
{
	sort_r(rows->words, rows->count, rows->row_words * sizeof(u64), compare, NULL, map);
}

/* A weight has to be one number, which can be added to another. */
static bool can_be_folded(const struct ksonde_map *map)
{
	const struct ksonde_part *part;

	if (map->kind != KSONDE_MAP_COUNT && map->kind != KSONDE_MAP_SUM &&
	    (map->value_words != 1 || map->value_parts[0].type > KSONDE_PART_SIGNED))
		return false;
	ks_for_each_part(part, map->key_parts)
		if (part->type == KSONDE_PART_STACK)
			return true;
	return false;
}

/* The number in listing->functions of a stack without its places in kernel functions. */
static u32 fold_stack(struct ks_listing *listing, u64 number)
{
	const struct ks_stack *stack = ks_stacks_find(&listing->script->vm.stacks, number);
	struct ks_stack_kind kind = {};
	u32 i;

	if (!stack)
		return 0;
	kind.words = ks_listing_frames(listing, stack);
	kind.user = stack->kind.user;
	kind.end = stack->kind.end == KSONDE_END_COMPLETE ? KSONDE_END_COMPLETE : KSONDE_END_DEPTH;
	for (i = 0; i < kind.words && !kind.user; i++)
		listing->frames[i] -= ks_name_function(listing->symbol, listing->frames[i]);
	return ks_stacks_intern(&listing->functions, &kind, listing->frames);
}

static void fold_rows(struct ks_listing *listing, const struct ksonde_map *map,
		      struct ks_rows *rows)
{
	u64 *const end = rows->words + rows->count * rows->row_words;
	const struct ksonde_part *part;
	u64 *row, *word, *kept = NULL;

	for (row = rows->words; row < end; row += rows->row_words) {
		word = row;
		ks_for_each_part(part, map->key_parts) {
			if (part->type == KSONDE_PART_STACK)
				*word = fold_stack(listing, *word);
			word += part->words;
		}
		cond_resched();
	}
	sort_rows(rows, by_key, map);
	rows->count = 0;
	for (row = rows->words; row < end; row += rows->row_words) {
		if (kept && !by_key(kept, row, map)) {
			kept[map->key_words] += row[map->key_words];
			continue;
		}
		kept = rows->words + rows->count++ * rows->row_words;
		ks_copy_words(kept, row, rows->row_words);
	}
}

static int fill(struct ks_listing *listing)
{
	struct ks_vm *vm = &listing->script->vm;
	const struct ksonde_map *maps = vm->image.maps;
	u32 count = vm->image.header->map_count, i;
	int error = 0;

	for (i = 0; i < count && !error; i++)
		if (!listing->folded || can_be_folded(&maps[i]))
			error = ks_vm_read_map(vm, i, KSONDE_MAP_READ, &listing->rows[i]);
	/* After the rows, so that it has room for every stack that they refer to. */
	if (!error && listing->folded)
		error = ks_stacks_init(&listing->functions,
				       FUNCTIONS_SIZE(READ_ONCE(vm->stacks.used)));
	for (i = 0; i < count && !error; i++) {
		if (!listing->rows[i].count)
			continue;
		if (listing->folded)
			fold_rows(listing, &maps[i], &listing->rows[i]);
		sort_rows(&listing->rows[i], ks_is_histogram(maps[i].kind) ? by_key : by_value,
			  &maps[i]);
		listing->maps_with_rows++;
	}
	return error;
}

struct ks_listing *ks_listing_create(struct ks_script *script, bool folded)
{
	u32 maps = script->vm.image.header->map_count;
	struct ks_listing *listing = ks_zeroed(struct_size(listing, rows, maps));
	int error;

	if (!listing)
		return ERR_PTR(-ENOMEM);
	listing->script = script;
	listing->folded = folded;
	listing->map_count = maps;
	listing->stacks = folded ? &listing->functions : &script->vm.stacks;
	listing->frames = ks_uncleared(script->vm.frame_room * sizeof(u64));
	listing->symbol = ks_uncleared(KSYM_SYMBOL_LEN);
	error = listing->frames && listing->symbol ? fill(listing) : -ENOMEM;
	if (!error)
		return listing;
	ks_listing_destroy(listing);
	return ERR_PTR(error);
}

void ks_listing_destroy(struct ks_listing *listing)
{
	u32 i;

	if (!listing)
		return;
	for (i = 0; i < listing->map_count; i++)
		kvfree(listing->rows[i].words);
	ks_stacks_release(&listing->functions);
	kvfree(listing->frames);
	kvfree(listing->symbol);
	kvfree(listing);
}
