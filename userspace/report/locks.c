// SPDX-License-Identifier: GPL-2.0-only
/* The view of each lock that was waited for, with who waited and who released it. */
#include "profile/locks.h"

#include <stdlib.h>

#include "base/text.h"
#include "profile/fields.h"
#include "recording/analyses.h"
#include "report/stack_line.h"

#define MOST_STACKS 3

/* The kernel's part of a futex call is the same for every lock. */
static uint32_t telling_part(const struct profile *profile, const struct lock *lock, uint32_t leaf)
{
	const struct profile_node *nodes = profile->nodes.items;
	uint32_t node = leaf;

	while (node && profile_file_of(profile, nodes[node].function)->kind == OBJECT_KERNEL)
		node = nodes[node].caller;
	return node && !starts_with(lock->kind, "kernel") ? node : leaf;
}

static void print_stacks(const struct page *page, const struct profile *profile,
			 const struct lock *lock, const lock_stack_list *stacks)
{
	bool waited = stacks == &lock->waiters;

	for (size_t i = 0; i < stacks->count && i < MOST_STACKS; i++) {
		const struct lock_stack *stack = &stacks->items[i];

		fprintf(page->file, "  %s %s (%s), %s time%s:\n",
			waited ? "waited" : "released it after waits of",
			units_duration(stack->ns).text, units_percent(stack->ns, lock->ns).text,
			units_count(stack->count).text, stack->count == 1 ? "" : "s");
		page_stack(page, profile, telling_part(profile, lock, stack->node), false);
	}
	if (stacks->count > MOST_STACKS)
		fprintf(page->file, "  and %s more; --json has them all\n",
			units_count(stacks->count - MOST_STACKS).text);
}

static void print_text(const struct page *page, const struct selection *selection,
		       const struct view_options *options)
{
	CLEANUP(locks_release) lock_list locks = locks_find(selection);
	size_t shown = COUNT_SHOWN(selection, options, locks.items, locks.count, ns);

	for (const struct lock *lock = locks.items; lock < locks.items + shown; lock++) {
		AUTO_FREE char *name = field_text(lock->name);
		AUTO_FREE char *owner = xasprintf(" in pid %u", lock->pid);
		AUTO_FREE char *line =
			xasprintf("%s (%s%s): %s in %s wait%s, the longest %s", name, lock->kind,
				  lock->pid ? owner : "", units_duration(lock->ns).text,
				  units_count(lock->waits).text, lock->waits == 1 ? "" : "s",
				  units_duration(lock->longest_ns).text);

		if (lock > locks.items)
			fputc('\n', page->file);
		page_fit(page, STACK_INDENT / 2, STYLE_BOLD, line);
		print_stacks(page, selection->profile, lock, &lock->waiters);
		print_stacks(page, selection->profile, lock, &lock->releasers);
	}
	page_cut_note(page, options, shown, locks.count, "locks");
}

static void put_stacks(struct json *json, const char *key, const struct profile *profile,
		       const struct lock *lock, const lock_stack_list *stacks)
{
	json_array(json, key);
	vector_for_each(stack, stacks) {
		json_object(json, NULL);
		json_uint(json, "ns", stack->ns);
		json_uint(json, "count", stack->count);
		json_stack(json, profile, telling_part(profile, lock, stack->node));
		json_object_end(json);
	}
	json_array_end(json);
}

static void print_json(struct json *json, const struct selection *selection,
		       const struct view_options *options)
{
	CLEANUP(locks_release) lock_list locks = locks_find(selection);
	size_t shown = COUNT_SHOWN(selection, options, locks.items, locks.count, ns);

	json_array(json, "locks");
	for (const struct lock *lock = locks.items; shown--; lock++) {
		json_object(json, NULL);
		json_field(json, "lock", lock->name);
		json_string(json, "kind", lock->kind);
		if (lock->pid)
			json_uint(json, "pid", lock->pid);
		json_uint(json, "ns", lock->ns);
		json_uint(json, "waits", lock->waits);
		json_uint(json, "longest_ns", lock->longest_ns);
		put_stacks(json, "waiters", selection->profile, lock, &lock->waiters);
		put_stacks(json, "releasers", selection->profile, lock, &lock->releasers);
		json_object_end(json);
	}
	json_array_end(json);
}

const struct view locks_view = { .terminal_limit = 5,
				 .event = LOCK_WAIT_EVENT,
				 .recorded_by = "--locks",
				 .needs_samples = true,
				 .text = print_text,
				 .json = print_json };
