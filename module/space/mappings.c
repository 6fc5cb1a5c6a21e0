// SPDX-License-Identifier: GPL-2.0-only
#include "space/mappings.h"

#include <linux/mm.h>
#include <linux/slab.h>

/* Each change copies the view. Past this, a JIT's ranges swallow the gaps between them. */
#define MANY_RANGES 128

static atomic64_t last_serial;

struct ks_range ks_range_of(struct ks_files *files, struct vm_area_struct *vma)
{
	struct ks_range range = {
		.start = vma->vm_start,
		.end = vma->vm_end,
		.file = ks_file_get_mapped(files, vma),
	};

	if (range.file && range.file->id != KSONDE_FILE_ANONYMOUS)
		range.bias = vma->vm_start - (vma->vm_file ? (u64)vma->vm_pgoff << PAGE_SHIFT : 0);
	return range;
}

static bool same_code(const struct ks_range *a, const struct ks_range *b)
{
	return a->file == b->file && a->bias == b->bias;
}

static bool may_bridge(const struct ks_view *view, const struct ks_range *a,
		       const struct ks_range *b)
{
	return view->count > MANY_RANGES && a->file->id == KSONDE_FILE_ANONYMOUS && same_code(a, b);
}

static struct ks_view *init_view(struct ks_view *view, u32 generation)
{
	view->serial = atomic64_inc_return(&last_serial);
	view->generation = generation;
	view->count = 0;
	refcount_set(&view->references, 1);
	return view;
}

/* Appends the part of @range between @from and @to, joining it to the last one if it can. */
static void append(struct ks_files *files, struct ks_view *view, const struct ks_range *range,
		   u64 from, u64 to)
{
	struct ks_range *last = view->count ? &view->ranges[view->count - 1] : NULL;
	struct ks_range part = *range;

	part.start = max(part.start, from);
	part.end = min(part.end, to);
	if (part.start >= part.end)
		return;
	if (last && last->end == part.start && same_code(last, &part)) {
		last->end = part.end;
	} else {
		ks_file_get_locked(files, part.file);
		view->ranges[view->count++] = part;
	}
}

static void widen(const struct ks_view *view, struct ks_range *range)
{
	const struct ks_range *first = view->ranges, *end = first + view->count, *above = first;

	while (above < end && above->start < range->start)
		above++;
	if (above > first && may_bridge(view, above - 1, range))
		range->start = min(range->start, above[-1].end);
	if (above < end && may_bridge(view, above, range))
		range->end = max(range->end, above->start);
}

struct ks_view *ks_view_with(struct ks_files *files, const struct ks_view *old,
			     struct ks_range *range)
{
	u32 i, old_count = old ? old->count : 0;
	struct ks_view *view;

	if (old_count >= KS_MAX_RANGES || (old && old->generation == U32_MAX))
		return ERR_PTR(-E2BIG);
	/* With room for the new range and one that it splits. Any user can cause this: no reserves. */
	view = kmalloc(struct_size(view, ranges, old_count + 2), GFP_NOWAIT | __GFP_NOWARN);
	if (!view)
		return ERR_PTR(-ENOMEM);
	init_view(view, old ? old->generation + 1 : 1);
	if (old)
		widen(old, range);

	spin_lock(&files->lock);
	for (i = 0; i < old_count; i++)
		append(files, view, &old->ranges[i], 0, range->start);
	append(files, view, range, 0, U64_MAX);
	for (i = 0; i < old_count; i++)
		append(files, view, &old->ranges[i], range->end, U64_MAX);
	spin_unlock(&files->lock);
	return view;
}

static u32 count_code(struct mm_struct *mm)
{
	struct vm_area_struct *vma;
	u32 count = 0;

	VMA_ITERATOR(vmas, mm, 0);

	for_each_vma(vmas, vma)
		count += !!(vma->vm_flags & VM_EXEC);
	return count;
}

static int read_range(struct ks_files *files, struct ks_view *view, u32 room,
		      struct vm_area_struct *vma)
{
	struct ks_range range;

	if (view->count == room)
		return -E2BIG;
	range = ks_range_of(files, vma);
	if (!range.file)
		return -ENOMEM;
	if (view->count && may_bridge(view, &view->ranges[view->count - 1], &range))
		range.start = view->ranges[view->count - 1].end;
	spin_lock(&files->lock);
	append(files, view, &range, 0, U64_MAX);
	ks_file_put_locked(files, range.file);
	spin_unlock(&files->lock);
	return 0;
}

struct ks_view *ks_view_read(struct ks_files *files, struct mm_struct *mm)
{
	u32 room = min_t(u32, count_code(mm), KS_MAX_RANGES);
	struct vm_area_struct *vma;
	struct ks_view *view;

	VMA_ITERATOR(vmas, mm, 0);

	if (!room)
		return NULL;
	view = kvmalloc(struct_size(view, ranges, room), GFP_KERNEL);
	if (!view)
		return ERR_PTR(-ENOMEM);
	init_view(view, 1);
	for_each_vma(vmas, vma) {
		int error = vma->vm_flags & VM_EXEC ? read_range(files, view, room, vma) : 0;

		if (error) {
			ks_view_put(files, view);
			return ERR_PTR(error);
		}
		cond_resched();
	}
	return view;
}

void ks_view_put(struct ks_files *files, struct ks_view *view)
{
	u32 i;

	if (!view || !refcount_dec_and_test(&view->references))
		return;
	spin_lock(&files->lock);
	for (i = 0; i < view->count; i++)
		ks_file_put_locked(files, view->ranges[i].file);
	spin_unlock(&files->lock);
	kvfree_rcu(view, rcu);
}

bool ks_view_has(const struct ks_view *view, const struct ks_range *range)
{
	const struct ks_range *known = view ? ks_view_find(view, range->start) : NULL;

	return known && known->end >= range->end && same_code(known, range);
}
