// SPDX-License-Identifier: GPL-2.0-only
/* With a return probe on probed(): runs the last instruction before the trampoline, then work(). */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "stack_common.h"

#ifdef __x86_64__
static const unsigned char just_return[] = { 0xc3 };
#else
static const unsigned char just_return[] = { 0xc0, 0x03, 0x5f, 0xd6 };
#endif

static char *trampoline(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];

	while (maps && fgets(line, sizeof(line), maps))
		if (strstr(line, "[uprobes]"))
			return (char *)strtoul(line, NULL, 16);
	abort();
}

static __attribute__((noipa)) void work(void)
{
	for (int i = 0; i < 10000; i++)
		keep(i);
}

static __attribute__((noipa)) void probed(void)
{
	void *code =
		generate_at(trampoline() - sizeof(just_return), just_return, sizeof(just_return));
	void (*last)(void) = code;

	for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;) {
		for (int i = 0; i < 1000; i++)
			last();
		work();
	}
}

int main(void)
{
	/* Fills the holes between mappings, so that the trampoline gets a free page before it. */
	for (int i = 0; i < 256; i++)
		keep(mmap(NULL, getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	probed();
	return 0;
}
