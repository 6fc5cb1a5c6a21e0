// SPDX-License-Identifier: GPL-2.0-only
/* page_time /PAGE: how long an exported page takes to open and to answer, as Markdown rows. */
#include <err.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/clock.h"
#include "lib/browser.h"

#define RUNS 3

static const char *const steps[] = { "Open, until painted", "Click a frame",
				     "Type a letter of a search", "Drag across the timeline",
				     "Invert" };

static void take_step(struct browser *browser, const char *page, size_t step)
{
	if (step == 0)
		browser_open(browser, page);
	else if (step == 1)
		browser_click_at(browser, "#flame-canvas", 0.5, 47);
	else if (step == 2)
		browser_type(browser, "1");
	else if (step == 3)
		browser_drag(browser, ".lane canvas", 0.1, 0.9);
	else
		browser_click(browser, "#invert");
}

int main(int argc, char **argv)
{
	uint64_t least[ARRAY_SIZE(steps)] = {}, most[ARRAY_SIZE(steps)] = {},
		 cpu[ARRAY_SIZE(steps)] = {};

	if (argc != 2 || *argv[1] != '/')
		errx(2, "usage: page_time /PAGE");
	/* A browser for each run, so that none finds the script compiled. */
	for (int run = 0; run < RUNS; run++) {
		struct browser *browser = browser_start();

		for (size_t step = 0; step < ARRAY_SIZE(steps); step++) {
			uint64_t took, used;

			if (step == 2)
				browser_press(browser, "/");
			used = step ? browser_cpu_ns(browser) : 0;
			took = -clock_ns(CLOCK_MONOTONIC);
			take_step(browser, argv[1], step);
			took += clock_ns(CLOCK_MONOTONIC);
			used = browser_cpu_ns(browser) - used;
			cpu[step] = MAX(cpu[step], used);
			least[step] = MIN(least[step] ?: took, took);
			most[step] = MAX(most[step], took);
		}
		browser_stop(browser);
	}
	for (size_t step = 0; step < ARRAY_SIZE(steps); step++)
		printf("| %s | %s | %s | %s |\n", steps[step], units_duration(least[step]).text,
		       units_duration(most[step]).text, units_duration(cpu[step]).text);
	return 0;
}
