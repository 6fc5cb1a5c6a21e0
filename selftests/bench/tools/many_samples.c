// SPDX-License-Identifier: GPL-2.0-only
/* many_samples /FILE [SAMPLES STACKS [RANK]]: writes a large recording, for benchmarks. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/fakes/synthetic.h"

int main(int argc, char **argv)
{
	size_t samples = argc > 3 ? strtoul(argv[2], NULL, 10) : 1000000;
	size_t stacks = argc > 3 ? strtoul(argv[3], NULL, 10) : 100000;
	uint32_t rank = argc > 4 ? strtoul(argv[4], NULL, 10) : 0;

	if (argc < 2 || *argv[1] != '/' || !stacks) {
		fputs("usage: many_samples /FILE [SAMPLES STACKS [RANK]]\n", stderr);
		return 2;
	}
	synthetic_large(argv[1], samples, stacks, argc > 4 ? &rank : NULL);
	return 0;
}
