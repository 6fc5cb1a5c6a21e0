// SPDX-License-Identifier: GPL-2.0-only
/* top_replay FILE: the screen of ksonde top over a recording, so that tests need no module. */
#include <err.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "recording/reader.h"
#include "top/screen.h"

int main(int argc, char **argv)
{
	struct top_options options = { moving_create(1), "replay", .colour = true };
	struct pollfd keys = { STDIN_FILENO, POLLIN };
	struct recording_outcome outcome;
	struct top_screen *screen;
	struct error *error;

	setlocale(LC_CTYPE, "C.UTF-8");
	if (argc != 2)
		errx(2, "usage: top_replay FILE");
	error = recording_read(argv[1], moving_sink(options.moving), &outcome) ?:
			top_screen_open(&options, &screen);
	if (error)
		errx(EXIT_FAILURE, "%s", error->message);
	moving_step(options.moving, NS_PER_SECOND);
	top_screen_update(screen, 0, false);
	while (top_screen_read_keys(screen) && !(keys.revents & POLLHUP))
		poll(&keys, 1, -1);
	top_screen_close(screen);
	return 0;
}
