// SPDX-License-Identifier: GPL-2.0-only
/* A loop of about a thousand instructions that spins equally long on a shallow and a deep stack. */
#include "stack_common.h"

#define ROUNDS 300000
#define TURNS 150
#define DEPTH 20

static FRAME void spin(long turns)
{
	while (turns--)
		keep(turns);
}

static FRAME void descend(int levels)
{
	if (levels)
		descend(levels - 1);
	else
		spin(TURNS);
	keep(levels);
}

int main(void)
{
	for (long round = 0; round < ROUNDS; round++) {
		spin(TURNS);
		descend(DEPTH);
	}
	return 0;
}
