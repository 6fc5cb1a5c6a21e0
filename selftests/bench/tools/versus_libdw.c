// SPDX-License-Identifier: GPL-2.0-only
/*
 * Compares ksonde's user stacks with those of libdw's unwinder, on the same thread states.
 *
 *   versus_libdw STOPS SECONDS [OPTION OF RECORD]... -- COMMAND [ARG]...
 *
 * It stops running threads of COMMAND at random moments in about SECONDS of their time, while
 * ksonde records a kernel function that each stop passes. It ends COMMAND once libdw has reached
 * the root STOPS times without a guess, or has had twice as many tries. It prints counts as JSON,
 * and the first stacks that differ on standard error.
 */
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/json.h"
#include "lib/fakes/captured.h"
#include "lib/walk/libdw_stop.h"
#include "recording/reader.h"

#define RECORDING "versus_libdw.data"
#define MOST_SHOWN 3

enum verdict {
	EQUAL,
	DIFFERENT,
	DIFFERENT_FROM_GUESS, /* libdw followed a frame pointer, which can skip a caller */
	LIBDW_CUT_SHORT,
	NOT_RECORDED,
	VERDICTS
};

static const char *const verdict_names[VERDICTS] = {
	"equal", "different", "different_from_guess", "libdw_cut_short", "not_recorded",
};

struct thread {
	pid_t pid;
	pid_t tid;
};

typedef VECTOR(struct thread) thread_list;
typedef VECTOR(struct libdw_stop) stop_list;

/* The start of a file about a thread, or "" if that has gone. */
static char *read_about(struct thread thread, const char *name)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/%s", thread.pid, thread.tid, name);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char *text = xcalloc(BUFSIZ, 1);

	(void)!read(fd, text, BUFSIZ - 1);
	return text;
}

static void add_threads(thread_list *threads, pid_t pid)
{
	AUTO_FREE char *pattern = xasprintf("/proc/%d/task/*", pid);
	glob_t found;

	if (glob(pattern, GLOB_NOSORT, NULL, &found))
		return;
	for (size_t at = 0; at < found.gl_pathc; at++)
		*vector_add(threads) =
			(struct thread){ pid, strtol(basename(found.gl_pathv[at]), NULL, 10) };
	globfree(&found);
}

/* The recorder's main thread, and then the threads of its descendants. */
static thread_list list_family(pid_t recorder)
{
	thread_list threads = {};

	*vector_add(&threads) = (struct thread){ recorder, recorder };
	for (size_t at = 0; at < threads.count; at++) {
		AUTO_FREE char *children = read_about(threads.items[at], "children");
		char *next = children;

		for (pid_t child; (child = strtol(next, &next, 10));)
			add_threads(&threads, child);
	}
	return threads;
}

/* Until its exec, COMMAND bears ksonde's name and is not recorded. */
static bool is_at_work(struct thread thread)
{
	AUTO_FREE char *status = read_about(thread, "stat");

	return strstr(status, ") R ") && !strstr(status, "(ksonde)");
}

static bool stop_one(struct libdw_process *process, pid_t recorder, struct libdw_stop *stop)
{
	thread_list family = list_family(recorder);
	AUTO_FREE struct thread *threads = family.items;
	size_t at_work = 0;
	struct thread chosen;

	vector_for_each(thread, &family)
		if (is_at_work(*thread))
			threads[at_work++] = *thread;
	if (!at_work)
		return false;
	chosen = threads[arc4random_uniform(at_work)];
	return libdw_stop(process, chosen.pid, chosen.tid, stop);
}

/* Parents go first, so that none starts another child. */
static void end_command(pid_t recorder)
{
	thread_list family = list_family(recorder);

	vector_for_each(thread, &family)
		if (thread->pid != recorder)
			kill(thread->pid, SIGKILL);
	free(family.items);
}

static pid_t start_recorder(char **arguments)
{
	/* libdw knows no language's frames. */
	static char *const fixed[] = {
		"ksonde", "record", "-q", "--no-runtimes", "-o", RECORDING, "-e", LIBDW_STOP_PROBE,
	};
	posix_spawn_file_actions_t actions;
	VECTOR(char *) line = {};
	pid_t pid;

	memcpy(vector_extend(&line, ARRAY_SIZE(fixed)), fixed, sizeof(fixed));
	while (*arguments)
		*vector_add(&line) = *arguments++;
	vector_add(&line);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	if (posix_spawnp(&pid, fixed[0], &actions, NULL, line.items, environ))
		errx(EXIT_FAILURE, "cannot run ksonde; put it in PATH");
	free(line.items);
	return pid;
}

static stop_list take_stops(size_t wanted, unsigned int mean_gap_us, char **arguments)
{
	pid_t recorder = start_recorder(arguments);
	struct libdw_process process = {};
	struct libdw_stop stop;
	stop_list stops = {};
	size_t exact = 0;

	while (exact < wanted && stops.count < 2 * wanted) {
		usleep(arc4random_uniform(2 * mean_gap_us));
		if (waitpid(recorder, NULL, WNOHANG))
			errx(EXIT_FAILURE, "the recording ended after %zu stops; give more work",
			     stops.count);
		if (!stop_one(&process, recorder, &stop))
			continue;
		*vector_add(&stops) = stop;
		exact += stop.rooted && !stop.guessed;
	}
	end_command(recorder);
	waitpid(recorder, NULL, 0);
	return stops;
}

static void take_frame_by_offset(struct sink *sink, const struct sink_frame *frame)
{
	struct captured *captured = container_of(sink, struct captured, sink);

	vector_add(&captured->frames)->name =
		libdw_frame_text(captured->objects.items[frame->object - 1].name, frame->address);
}

static void read_user_stacks(struct captured *captured)
{
	struct recording_outcome outcome = {};
	struct error *error;

	captured_init(captured);
	captured->sink.frame = take_frame_by_offset;
	error = recording_read(RECORDING, &captured->sink, &outcome) ?: outcome.flaw;
	if (error)
		errx(EXIT_FAILURE, "%s", error->message);
	vector_for_each(sample, &captured->samples) {
		char *kernel = strstr(sample->stack, ";[kernel]");

		if (kernel)
			*kernel = '\0';
	}
}

static const struct captured_sample *sample_of(const struct captured *captured,
					       const struct libdw_stop *stop)
{
	vector_for_each(sample, &captured->samples)
		if (sample->thread.tid == stop->tid && sample->given.time >= stop->from &&
		    sample->given.time <= stop->until)
			return sample;
	return NULL;
}

static enum verdict judge(const struct libdw_stop *stop, const struct captured_sample *sample)
{
	size_t root = strcspn(stop->stack, ";");
	bool same_root;

	if (!sample)
		return NOT_RECORDED;
	/* Only ksonde knows for roots the entry code of ld.so, or of a goroutine. */
	same_root = sample->given.user_end == KSONDE_END_COMPLETE &&
		    root == strcspn(sample->stack, ";") &&
		    !strncmp(stop->stack, sample->stack, root);
	if (same_root && !strcmp(stop->stack, sample->stack))
		return EQUAL;
	if (!same_root && !stop->rooted)
		return LIBDW_CUT_SHORT;
	return stop->guessed ? DIFFERENT_FROM_GUESS : DIFFERENT;
}

static void compare(const stop_list *stops, const struct captured *captured)
{
	struct json *json CLEANUP(json_destroy_cleanup) = json_create(stdout);
	size_t counts[VERDICTS] = {}, equal_in_kernel = 0;

	vector_for_each(stop, stops) {
		const struct captured_sample *sample = sample_of(captured, stop);
		enum verdict verdict = judge(stop, sample);

		if (verdict == EQUAL)
			equal_in_kernel += !!(sample->given.flags & SINK_SAMPLE_IN_KERNEL);
		if (++counts[verdict] <= MOST_SHOWN && verdict != EQUAL)
			fprintf(stderr, "%s:\n  libdw  %s\n  ksonde %s\n", verdict_names[verdict],
				stop->stack, sample ? sample->stack : "");
	}
	json_object(json, NULL);
	json_uint(json, "stops", stops->count);
	for (enum verdict verdict = 0; verdict < VERDICTS; verdict++)
		json_uint(json, verdict_names[verdict], counts[verdict]);
	json_uint(json, "equal_in_kernel", equal_in_kernel);
	json_object_end(json);
}

int main(int argc, char **argv)
{
	size_t wanted = argc > 4 ? strtoul(argv[1], NULL, 10) : 0;
	struct captured captured;
	stop_list stops;

	if (!wanted)
		errx(2, "usage: STOPS SECONDS [OPTION OF RECORD]... -- COMMAND [ARG]...");
	stops = take_stops(wanted, strtoul(argv[2], NULL, 10) * 1000000 / wanted, argv + 3);
	read_user_stacks(&captured);
	compare(&stops, &captured);
	return 0;
}
