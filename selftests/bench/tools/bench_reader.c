// SPDX-License-Identifier: GPL-2.0-only
/*
 * bench_reader SCRIPT CALLS [FILE]: calls getppid CALLS times under a script with one probe, on a
 * machine with one CPU. It reads the output with plain read(), copies it to FILE, and prints its size.
 * Only a session's owner may read its buffers, so dd cannot do this.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "control/script.h"
#include "script/script.h"

#define CALLS_PER_TURN 50

static void check(const struct error *error)
{
	if (error)
		errx(1, "%s", error->message);
}

static uint32_t start_session(struct control *control, const char *text)
{
	const struct session_request request = { .mode = KSONDE_MODE_SCRIPT,
						 .cgroup_fd = -1,
						 .unwind = KSONDE_UNWIND_NONE,
						 .max_overhead = 100 };
	struct events events = { .by_name = true };
	const struct script_options options = { "SCRIPT", text, strlen(text), .events = &events };
	struct ksonde_session_status status;
	struct ksonde_binding binding = {};
	struct script *script;

	check(script_compile(&options, &script, &(struct excerpt){}));
	binding.program = **script->programs_of_events.items;
	check(control_create(control, &request, &status));
	check(control_load_script(control, status.session, script->image, script->image_size));
	check(events_add(&events, control, &status));
	check(control_bind_programs(control, status.session, &binding, 1));
	check(control_command(control, status.session, KSONDE_CMD_START));
	return status.session;
}

int main(int argc, char **argv)
{
	static char block[1 << 20];
	int directory, from, to = argc > 3 ? creat(argv[3], 0600) : -1;
	struct control *control;
	uint32_t session;
	long total = 0;

	if (argc < 3)
		return 2;
	check(control_open(&control));
	session = start_session(control, argv[1]);
	check(control_open_directory(session, &directory));
	from = openat(directory, "cpu0", O_RDONLY);
	for (long left = strtol(argv[2], NULL, 10); left > 0; left -= CALLS_PER_TURN) {
		ssize_t size;

		for (int i = 0; i < CALLS_PER_TURN; i++)
			getppid();
		check(control_command(control, session, KSONDE_CMD_FLUSH));
		for (; (size = read(from, block, sizeof(block))) > 0; total += size)
			if (argc > 3 && write(to, block, size) != size)
				err(1, "%s", argv[3]);
		if (size < 0)
			err(1, "cpu0");
	}
	if (argc > 3 && fdatasync(to))
		err(1, "%s", argv[3]);
	printf("%ld\n", total);
	return 0;
}
