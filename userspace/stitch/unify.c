// SPDX-License-Identifier: GPL-2.0-only
#include "stitch/unify.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static void release(struct numbering *numbering)
{
	idmap_clear(&numbering->numbers);
	free(numbering->window.items);
}

void unify_release(struct unify *unify)
{
	release(&unify->objects);
	release(&unify->frames);
	release(&unify->threads);
	free(unify->functions.items);
}

void unify_window(struct unify *unify)
{
	unify->objects.window.count = 0;
	unify->frames.window.count = 0;
	unify->threads.window.count = 0;
}

/* Returns whether the key is new. */
static bool number(struct numbering *numbering, uint64_t high, uint64_t low, bool in_kernel)
{
	uint32_t known = idmap_get(&numbering->numbers, high, low);

	if (!known)
		idmap_set(&numbering->numbers, high, low, numbering->numbers.count + 1);
	*vector_add(&numbering->window) =
		(struct unified){ known ?: numbering->numbers.count, in_kernel };
	return !known;
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
	return XXH3_64bits_withSeed(text, strlen(text), seed);
}

void unify_object(struct unify *unify, struct sink *next, const struct sink_object *object)
{
	uint64_t build = XXH3_64bits(object->build_id, object->build_id_size);
	uint64_t path = hash_text(object->path, object->kind << 8 | object->unnamed_cause);

	if (number(&unify->objects, path, build, object->kind == OBJECT_KERNEL))
		next->object(next, object);
}

void unify_frame(struct unify *unify, struct sink *next, const struct sink_frame *frame)
{
	struct unified object = unify->objects.window.items[frame->object - 1];
	struct sink_frame renumbered = *frame;

	/* Generated code may have another function at the same address later. */
	renumbered.object = object.number;
	if (!number(&unify->frames, hash_text(frame->places[0].function, object.number),
		    frame->address, object.in_kernel))
		return;
	*vector_add(&unify->functions) =
		XXH3_64bits_withSeed(&frame->function_start, sizeof(uint64_t), object.number);
	next->frame(next, &renumbered);
}

uint32_t unify_thread(struct unify *unify, struct sink *next, const struct sink_thread *thread)
{
	uint64_t rank = thread->has_rank ? thread->rank + 1ULL : 0;
	uint64_t births = (uint64_t)thread->process_birth << 32 | thread->thread_birth;

	if (number(&unify->threads, (uint64_t)thread->pid << 32 | thread->tid,
		   hash_text(thread->comm, hash_text(thread->cgroup, rank)) ^ births, false))
		next->thread(next, thread);
	return unify->threads.window.items[unify->threads.window.count - 1].number;
}
