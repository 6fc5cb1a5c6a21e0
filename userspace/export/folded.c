// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "export/export.h"
#include "profile/calltree.h"

/* The format has no escapes, so whatever its readers would take for syntax is replaced. */
static char *fold_name(const char *bytes)
{
	char *name = text_safe(*bytes ? bytes : "[unnamed]");
	char *space = strrchr(name, ' ');

	for (char *at = name; (at = strchr(at, ';'));)
		*at = ':';
	/* "worker 7" before the weight would read as the two counts of a comparison. */
	if (space && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
	return name;
}

static const char *suffix_of(const struct profile *profile, const struct profile_node *node)
{
	enum object_kind kind = profile_file_of(profile, node->function)->kind;

	if (node->inlined)
		return "_[i]";
	if (kind == OBJECT_KERNEL)
		return "_[k]";
	return kind == OBJECT_JIT ? "_[j]" : "";
}

static void put_root(FILE *file, const struct profile_stack *stack)
{
	AUTO_FREE char *comm = fold_name(stack->comm);

	/* A line that starts with # is a comment to some readers. */
	if (*comm == '#')
		*comm = '_';
	fputs(comm, file);
	if (stack->truncated)
		fputs(";" TRUNCATED_NAME, file);
}

/* With a @comparison, @selection is its sum. */
static void put_stacks(FILE *file, const struct selection *selection,
		       const struct comparison *comparison)
{
	const struct profile *profile = selection->profile;
	const struct profile_node *nodes = profile->nodes.items;
	AUTO_FREE char **names = xcalloc(profile->functions.count, sizeof(*names));
	VECTOR(uint32_t) path = {};

	for (size_t i = 0; i < profile->functions.count; i++)
		names[i] = fold_name(profile->functions.items[i].name);
	vector_for_each(stack, &selection->stacks) {
		put_root(file, stack);
		for (uint32_t node = stack->node; node; node = nodes[node].caller)
			*vector_add(&path) = node;
		while (path.count) {
			const struct profile_node *node = &nodes[path.items[--path.count]];

			fputc_unlocked(';', file);
			fputs_unlocked(names[node->function], file);
			fputs_unlocked(suffix_of(profile, node), file);
		}
		if (comparison) {
			const struct cost *costs =
				comparison->leaves.items[stack - selection->stacks.items].costs;

			fprintf(file, " %" PRIu64 " %.0f\n", costs[BEFORE].weight,
				(double)costs[AFTER].weight * comparison->scale);
		} else {
			fprintf(file, " %" PRIu64 "\n", stack->weight);
		}
	}
	for (size_t i = 0; i < profile->functions.count; i++)
		free(names[i]);
	free(path.items);
}

void export_folded(FILE *file, const struct selection *selection)
{
	put_stacks(file, selection, NULL);
}

void export_folded_changes(FILE *file, const struct comparison *comparison)
{
	put_stacks(file, &comparison->sum, comparison);
}
