// SPDX-License-Identifier: GPL-2.0-only
#include "lib/guest/bare_script.h"

#include <stdio.h>
#include <stdlib.h>

static void succeed(const struct error *error)
{
	if (!error)
		return;
	fprintf(stderr, "# bare script: %s\n", error->message);
	abort();
}

struct error *bare_try_script(const struct bare *bare, struct assembly *assembly)
{
	assembly_finish(assembly);
	return control_load_script(bare->control, bare->id, assembly->image.items,
				   assembly->image.count);
}

void bare_load_script(const struct bare *bare, struct assembly *assembly)
{
	succeed(bare_try_script(bare, assembly));
}

void bare_add_bound(const struct bare *bare, struct source_request source, uint32_t program)
{
	struct ksonde_binding binding = { .program = program };

	succeed(control_add_source(bare->control, bare->id, &source, &binding.source));
	succeed(control_bind_programs(bare->control, bare->id, &binding, 1));
}

void bare_run_program(const struct bare *bare, uint32_t program)
{
	succeed(control_run_program(bare->control, bare->id, program));
}

word_list bare_rows(const struct bare *bare, uint32_t map, enum ksonde_map_action action)
{
	word_list rows = {};

	succeed(control_read_map(bare->control, bare->id, map, action, &rows));
	return rows;
}

uint64_t bare_take_total(const struct bare *bare, uint32_t map, enum ksonde_map_action action)
{
	word_list rows = bare_rows(bare, map, action);
	uint64_t total = 0;

	for (size_t i = 1; i < rows.count; i += 2)
		total += rows.items[i];
	free(rows.items);
	return total;
}

struct script_status bare_script_status(const struct bare *bare)
{
	struct script_status figures;

	succeed(control_get_script(bare->control, bare->id, &figures));
	return figures;
}
