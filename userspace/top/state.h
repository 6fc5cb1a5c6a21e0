/* SPDX-License-Identifier: GPL-2.0-only */
/* Where the user of ksonde top stands. top_screen.c changes it, and top_draw.c shows it. */
#ifndef TOP_STATE_H
#define TOP_STATE_H

#include "top/screen.h"

#define TOP_FILTER_SIZE 128

struct top_state {
	struct top_options options;
	const struct moving_view *view; /* NULL until the first step */
	uint64_t lost;
	char *notice;
	top_rows rows;
	top_chain chain;
	size_t cursor;
	size_t first_row; /* on the screen */
	size_t event;
	char filter[TOP_FILTER_SIZE];
	bool typing; /* the filter */
	bool paused;
	bool awaits_names;
};

void top_draw_start(void);
/* How many rows fit. */
size_t top_draw_room(void);
void top_draw(const struct top_state *state);

#endif
