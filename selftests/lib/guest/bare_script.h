/* SPDX-License-Identifier: GPL-2.0-only */
/* A bare session's script. Where these cannot do their job, they abort the case. */
#ifndef LIB_GUEST_BARE_SCRIPT_H
#define LIB_GUEST_BARE_SCRIPT_H

#include "control/script.h"
#include "lib/guest/bare.h"
#include "lib/vm/assembly.h"

/* Gives the module's refusal, or NULL. */
struct error *bare_try_script(const struct bare *bare, struct assembly *assembly);
void bare_load_script(const struct bare *bare, struct assembly *assembly);
void bare_add_bound(const struct bare *bare, struct source_request source, uint32_t program);
void bare_run_program(const struct bare *bare, uint32_t program);
word_list bare_rows(const struct bare *bare, uint32_t map, enum ksonde_map_action action);
/* Takes the rows of a map whose key and value are a word each, and adds up the values. */
uint64_t bare_take_total(const struct bare *bare, uint32_t map, enum ksonde_map_action action);
struct script_status bare_script_status(const struct bare *bare);

#endif
