/* SPDX-License-Identifier: GPL-2.0-only */
/* What a script's run has missed, each with the option that would have prevented it. */
#ifndef TRACE_LOSSES_H
#define TRACE_LOSSES_H

#include "base/system.h"
#include "control/script.h"
#include "script/script.h"
#include "trace/stack_store.h"

/* Each adds lines for the user. @script is NULL for a detached session, whose text is gone. */
void losses_of_script(const struct script *script, const struct script_status *figures,
		      string_list *lines);
/* The limits that were newly reached. @told has a bit for each that an earlier call gave. */
void losses_so_far(const struct script *script, const struct script_status *figures,
		   unsigned int *told, string_list *lines);
void losses_of_session(const struct ksonde_session_status *session, const source_list *sources,
		       const struct script_status *figures, string_list *lines);
void losses_of_stacks(const struct script *script, const struct stack_store *stacks,
		      string_list *lines);

#endif
