/* SPDX-License-Identifier: GPL-2.0-only */
/* The module's commands for scripts; <ksonde/bytecode.h> tells what each does. */
#ifndef CONTROL_SCRIPT_H
#define CONTROL_SCRIPT_H

#include <ksonde/bytecode.h>

#include "control/control.h"

typedef VECTOR(uint64_t) word_list;

struct script_status {
	struct ksonde_script_status status;
	uint64_t full[KSONDE_MAX_MAPS]; /* the updates that found each map full */
};

struct error *control_load_script(struct control *control, uint32_t session, const void *image,
				  size_t size) MUST_CHECK;
struct error *control_bind_programs(struct control *control, uint32_t session,
				    const struct ksonde_binding *bindings, size_t count) MUST_CHECK;
struct error *control_run_program(struct control *control, uint32_t session,
				  uint32_t program) MUST_CHECK;
/* Replaces what @rows held with all the map's rows. CLEAR and ZERO give none. */
struct error *control_read_map(struct control *control, uint32_t session, uint32_t map,
			       enum ksonde_map_action action, word_list *rows) MUST_CHECK;
struct error *control_get_script(struct control *control, uint32_t session,
				 struct script_status *figures) MUST_CHECK;

#endif
