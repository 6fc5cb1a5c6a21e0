// SPDX-License-Identifier: GPL-2.0-only
#include "profile/moving.h"

#include <stdlib.h>
#include <string.h>

#include "profile/builder.h"
#include "recording/sink_filter.h"

/* Nodes, stacks and threads together; about 20 MB. */
#define MOST_ITEMS 300000

struct gain {
	uint32_t stack;
	uint64_t samples;
	uint64_t weight;
};

struct step {
	VECTOR(struct gain) gains;
	uint64_t length_ns;
};

/* The profile's stacks hold the sum of the steps, and what has come since the last. */
struct moving {
	struct sink_filter filter;
	struct profile *profile;
	struct profile_builder *builder;
	VECTOR(struct step) steps; /* a ring */
	size_t taken;
	VECTOR(struct gain) counted; /* for each stack, the sum of the steps */
	struct profile *viewed; /* may be of an earlier stream */
	struct moving_view view;
};

static void drop_profile(struct moving *moving)
{
	profile_builder_finish(moving->builder);
	if (moving->profile != moving->viewed)
		profile_destroy(moving->profile);
}

static void take_run(struct sink *sink, const struct sink_run *run)
{
	struct moving *moving = container_of(sink, struct moving, filter.sink);

	drop_profile(moving);
	moving->profile = profile_create();
	moving->builder = profile_builder_create(moving->profile);
	moving->counted.count = 0;
	vector_for_each(step, &moving->steps) {
		step->gains.count = 0;
		step->length_ns = 0;
	}
	moving->filter.next = profile_builder_sink(moving->builder);
	moving->filter.next->run(moving->filter.next, run);
}

struct moving *moving_create(size_t steps)
{
	struct moving *moving = xcalloc(1, sizeof(*moving));

	moving->filter = sink_filter_to(NULL);
	moving->filter.sink.run = take_run;
	vector_extend(&moving->steps, steps);
	return moving;
}

void moving_destroy(struct moving *moving)
{
	if (!moving)
		return;
	drop_profile(moving);
	selection_release(&moving->view.selection);
	profile_destroy(moving->viewed);
	vector_for_each(step, &moving->steps)
		free(step->gains.items);
	free(moving->steps.items);
	free(moving->counted.items);
	free(moving);
}

struct sink *moving_sink(struct moving *moving)
{
	return &moving->filter.sink;
}

bool moving_is_full(const struct moving *moving)
{
	const struct profile *profile = moving->profile;

	return profile->nodes.count + profile->stacks.count + profile->threads.count > MOST_ITEMS;
}

void moving_step(struct moving *moving, uint64_t length_ns)
{
	struct step *step = &moving->steps.items[moving->taken++ % moving->steps.count];
	struct profile_stack *stacks = moving->profile->stacks.items;
	struct gain *counted;

	vector_extend(&moving->counted, moving->profile->stacks.count - moving->counted.count);
	counted = moving->counted.items;
	vector_for_each(gain, &step->gains) {
		stacks[gain->stack].samples -= gain->samples;
		stacks[gain->stack].weight -= gain->weight;
		counted[gain->stack].samples -= gain->samples;
		counted[gain->stack].weight -= gain->weight;
	}
	step->gains.count = 0;
	step->length_ns = length_ns;
	for (uint32_t i = 0; i < moving->counted.count; i++) {
		if (stacks[i].samples != counted[i].samples)
			*vector_add(&step->gains) =
				(struct gain){ i, stacks[i].samples - counted[i].samples,
					       stacks[i].weight - counted[i].weight };
		counted[i] = (struct gain){ i, stacks[i].samples, stacks[i].weight };
	}
}

/* The idle task also runs interrupts, and those are work. */
static bool is_idle(const struct profile *profile, const struct profile_stack *stack)
{
	static const char *const work[] = { "*do_softirq*", "asm_common_interrupt", "asm_sysvec_*",
					    "el1h_64_irq" };
	const struct profile_node *nodes = profile->nodes.items;

	if (strncmp(stack->comm, "swapper/", strlen("swapper/")) != 0)
		return false;
	for (uint32_t node = stack->node; node; node = nodes[node].caller)
		for (size_t i = 0; i < ARRAY_SIZE(work); i++)
			if (pattern_matches(work[i],
					    profile->functions.items[nodes[node].function].name))
				return false;
	return true;
}

static void thin_out(struct moving_view *view, bool with_idle)
{
	struct selection *selection = &view->selection;
	size_t count = 0;

	vector_for_each(stack, &selection->stacks) {
		if (!stack->samples)
			continue;
		if (with_idle || !is_idle(selection->profile, stack)) {
			selection->stacks.items[count++] = *stack;
			continue;
		}
		view->idle_weight += stack->weight;
		selection->weight -= stack->weight;
		selection->samples -= stack->samples;
	}
	selection->stacks.count = count;
}

const struct moving_view *moving_view(struct moving *moving, size_t event, bool with_idle)
{
	struct profile *profile = moving->profile;
	const struct selection_options options = {
		profile->events.items[event % profile->events.count].setup.name
	};
	struct moving_view *view = &moving->view;

	selection_release(&view->selection);
	if (moving->viewed != profile)
		profile_destroy(moving->viewed);
	moving->viewed = profile;
	*view = (struct moving_view){};
	/* The event is the profile's own, and an overflow still leaves a selection to show. */
	error_free(selection_make(profile, &options, &view->selection));
	thin_out(view, with_idle);
	vector_for_each(step, &moving->steps)
		view->length_ns += step->length_ns;
	return view;
}
