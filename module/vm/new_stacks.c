// SPDX-License-Identifier: GPL-2.0-only
/* Gives each stack to the tool once. It waits in its store until then, so it cannot be lost. */
#include "vm/vm.h"

static size_t sample_size(u32 words)
{
	return sizeof(struct ksonde_sample) + words * sizeof(u64);
}

static void append_sample(struct ks_rows *rows, const struct ks_stack *stack, u32 number)
{
	struct ksonde_sample *sample = (struct ksonde_sample *)(rows->words + rows->count);
	const struct ks_stack_kind *kind = &stack->kind;
	u16 frames = kind->words - kind->part_words;

	*sample = (struct ksonde_sample){
		.header = { sample_size(kind->words), KSONDE_RECORD_SAMPLE, kind->flags },
		.time = stack->time,
		.weight = number,
		.space = kind->space,
		.generation = kind->generation,
		.source = KSONDE_NO_SOURCE,
		.kernel_frames = kind->user ? 0 : frames,
		.user_frames = kind->user ? frames : 0,
		.kernel_end = kind->user ? 0 : kind->end,
		.user_end = kind->user ? kind->end : 0,
	};
	ks_copy_words(sample->frames, stack->frames, kind->words);
	rows->count += sample->header.size / sizeof(u64);
}

static u32 next_unread(struct ks_vm *vm)
{
	if (!vm->unread_stack)
		vm->unread_stack = ks_stacks_take_new(&vm->stacks);
	return vm->unread_stack;
}

static int fill_batch(struct ks_vm *vm, struct ks_rows *rows)
{
	if (!next_unread(vm))
		return 0;
	rows->words = ks_uncleared(KSONDE_STACK_BATCH_SIZE + sample_size(vm->frame_room));
	if (!rows->words)
		return -ENOMEM;
	while (rows->count * sizeof(u64) < KSONDE_STACK_BATCH_SIZE && next_unread(vm)) {
		const struct ks_stack *stack = ks_stacks_at(&vm->stacks, vm->unread_stack);

		append_sample(rows, stack, vm->unread_stack);
		vm->unread_stack = stack->older;
	}
	return 0;
}

int ks_vm_read_new_stacks(struct ks_vm *vm, struct ks_rows *rows)
{
	int error;

	*rows = (struct ks_rows){ .row_words = 1 };
	mutex_lock(&vm->lock);
	error = fill_batch(vm, rows);
	mutex_unlock(&vm->lock);
	return error;
}
