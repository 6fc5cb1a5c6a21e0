/* SPDX-License-Identifier: GPL-2.0-only */
/* The full screen of ksonde top, on standard input and output. */
#ifndef TOP_SCREEN_H
#define TOP_SCREEN_H

#include "top/table.h"

#define TOP_AWAITING "reading names, so some samples are late"

struct top_options {
	struct moving *moving; /* borrowed */
	const char *target; /* likewise */
	enum top_order order;
	bool with_idle;
	bool colour;
	bool shares_terminal; /* with a command, which may write over the screen */
};

struct top_screen;

struct error *top_screen_open(const struct top_options *options,
			      struct top_screen **screen) MUST_CHECK;
void top_screen_close(struct top_screen *screen);

/* Shows the latest steps, unless the user has paused. */
void top_screen_update(struct top_screen *screen, uint64_t lost, bool awaits_names);
/* Stays on the screen for some seconds, or until the next key. */
void top_screen_notice(struct top_screen *screen, const char *text);
/* Obeys the keys that were typed, without waiting for any. False if one said to quit. */
bool top_screen_read_keys(struct top_screen *screen);

#endif
