// SPDX-License-Identifier: GPL-2.0-only
/* Is built twice, to files of one size that differ in the name of a function. */
#include "stack_common.h"

/* names_twin.mk sets it. */
#ifndef OWN_FUNCTION
#define OWN_FUNCTION in_one
#endif

static FRAME void OWN_FUNCTION(void)
{
	getppid();
}

int main(void)
{
	OWN_FUNCTION();
	return 0;
}
