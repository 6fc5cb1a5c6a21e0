/* SPDX-License-Identifier: GPL-2.0-only */
/* The code that the kernel has generated, such as BPF programs: where each piece lay, and when. */
#ifndef SYMBOLIZE_KERNEL_HISTORY_H
#define SYMBOLIZE_KERNEL_HISTORY_H

#include "symbolize/kernel_table.h"
#include "symbolize/period.h"

struct generated_code {
	uint64_t start;
	uint64_t size;
	struct period life;
	char *name;
	const char *module; /* a constant */
};

/* Empty when zeroed. */
struct kernel_history {
	VECTOR(struct generated_code) pieces; /* by rising start */
	uint64_t largest;
	size_t tidied_count;
	uint64_t known_since; /* no change has been missed from then on */
};

void kernel_history_release(struct kernel_history *history);

/* The code's name is copied, and its life is not looked at. Give changes in the order of time. */
void kernel_history_load(struct kernel_history *history, struct generated_code code, uint64_t time);
void kernel_history_unload(struct kernel_history *history, struct generated_code code,
			   uint64_t time);
/* For code that is there now. Unless its loading was seen, it has been since @known_since. */
void kernel_history_add_present(struct kernel_history *history, struct generated_code code);
/* Changes from @gap were missed, so nothing that was there before is known to be still. */
void kernel_history_miss(struct kernel_history *history, struct period gap);

/*
 * These set @found, or leave it if no piece fits, and return whether any has ever had @address.
 * The first narrows @period to the time in which its answer holds.
 */
bool kernel_history_find_at(const struct kernel_history *history, uint64_t address, uint64_t time,
			    struct kernel_symbol *found, struct period *period);
/* A piece fits only if it is still there, and no other has had @address. */
bool kernel_history_find_sole(const struct kernel_history *history, uint64_t address,
			      struct kernel_symbol *found);

#endif
