// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gives the test PMU the rings of a chain from the entry code through f10 to f33: one at f20,
 * which has the root, and 200 at the end, hopping between CPUs. With an argument it then execs
 * itself, and gives 50 more at the end.
 */
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/fakes/lbr_model.h"
#include "module/lbr_pmu.h"

#define DEPTH 25

static void overflow(int trigger, struct lbr_model *model, uint32_t count)
{
	struct perf_file_branch entries[MODEL_MAX_LBR];
	unsigned int functions[DEPTH] = {};
	struct lbr_pmu_calls lbr = {};

	for (unsigned int i = 1; i < DEPTH; i++)
		functions[i] = 9 + i;
	lbr_model_enter(model, functions, count);
	lbr.top = model->top;
	lbr.count = lbr_model_read(model, entries);
	for (size_t i = 0; i < lbr.count; i++)
		lbr.calls[i] = lbr_model_own_address(entries[i].from);
	if (write(trigger, &lbr, sizeof(lbr)) != sizeof(lbr))
		abort();
}

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

int main(int argc, char **argv)
{
	int trigger = open("/sys/kernel/debug/lbr_pmu", O_WRONLY | O_CLOEXEC);
	struct lbr_model model = { .size = LBR_PMU_SIZE };
	bool is_second = argc > 2;

	/* The root is on the CPU that is drained last. */
	move_to(1);
	if (!is_second)
		overflow(trigger, &model, 12);
	for (int i = 0; i < (is_second ? 50 : 200); i++) {
		move_to(i / 10 % 2);
		overflow(trigger, &model, DEPTH);
	}
	if (argc == 2)
		execl(argv[0], argv[0], "again", "second", NULL);
	return 0;
}
