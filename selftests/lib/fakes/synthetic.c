// SPDX-License-Identifier: GPL-2.0-only
#include "lib/fakes/synthetic.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/run.h"
#include "lib/seed.h"

#define START_TIME (5000 * SYNTHETIC_MS)
#define MAX_PLACES 8

static void give_objects(struct synthetic *recording)
{
	static const struct sink_object objects[] = {
		{ OBJECT_FILE, UNNAMED_STRIPPED, "/usr/bin/app" },
		{ OBJECT_FILE, UNNAMED_FILE_GONE, "/lib/libc.so.6" },
		{ OBJECT_KERNEL, UNNAMED_KERNEL_HIDDEN, "[kernel]" },
		{ OBJECT_JIT, UNNAMED_NO_JIT_MAP, "[jit]" },
		{ OBJECT_UNKNOWN, UNNAMED_NO_MAPPING, "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(objects); i++)
		recording->sink->object(recording->sink, &objects[i]);
	synthetic_thread(recording, "app", "");
}

static struct synthetic start(const char *name, const char *target, const char *host)
{
	static uint64_t runs;
	const struct sink_run run = {
		.wall_time = 1700000000123456789,
		.start_time = START_TIME,
		.command_line = "ksonde record -- app",
		.target = target,
		.host = host,
		.kernel_release = "6.1.0",
		.machine = "x86_64",
		.tool_release = "0.1.0",
		.cpus = 2,
		.id = (uint64_t)getpid() << 32 | ++runs,
	};
	struct synthetic recording = {
		.fd = open(*name == '/' ? name : scratch_path(name),
			   O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644),
		.next = { .time = START_TIME,
			  .user_end = KSONDE_END_COMPLETE,
			  .flags = SINK_SAMPLE_IN_KERNEL },
	};

	recording.writer = recording_writer_create(recording.fd, name);
	recording.sink = recording_writer_sink(recording.writer);
	recording.sink->run(recording.sink, &run);
	recording.sink->event(recording.sink, &(struct sink_event){ "cpu-clock", "ns", 1000 });
	give_objects(&recording);
	return recording;
}

struct synthetic synthetic_start_target(const char *name, const char *target)
{
	return start(name, target, "testbed");
}

struct synthetic synthetic_start_host(const char *name, const char *host)
{
	return start(name, "app --work", host);
}

struct synthetic synthetic_start(const char *name)
{
	return synthetic_start_target(name, "app --work");
}

void synthetic_window(struct synthetic *recording)
{
	recording->sink->window(recording->sink);
	recording->frames = 0;
	recording->nodes = 0;
	recording->threads = 0;
	give_objects(recording);
}

void synthetic_task(struct synthetic *recording, const struct sink_thread *thread)
{
	recording->sink->thread(recording->sink, thread);
	recording->next.thread = ++recording->threads;
}

void synthetic_thread(struct synthetic *recording, const char *comm, const char *cgroup)
{
	synthetic_task(recording,
		       &(struct sink_thread){ 100, 100 + recording->threads, comm, cgroup });
}

static uint32_t give_frame(struct synthetic *recording, const struct sink_frame *frame)
{
	recording->sink->frame(recording->sink, frame);
	return ++recording->frames;
}

uint32_t synthetic_frame(struct synthetic *recording, uint32_t object, const char *function)
{
	const struct sink_place place = { function, "" };
	uint64_t address = 0x100ULL * recording->frames;

	return give_frame(recording, &(struct sink_frame){ object, address, address, &place, 1 });
}

uint32_t synthetic_node(struct synthetic *recording, uint32_t caller, uint32_t frame)
{
	recording->sink->node(recording->sink, &(struct sink_node){ caller, frame });
	return ++recording->nodes;
}

void synthetic_sample_at(struct synthetic *recording, uint32_t node, uint64_t weight)
{
	recording->next.time += SYNTHETIC_MS;
	recording->next.stack = node;
	recording->next.weight = weight;
	recording->sink->sample(recording->sink, &recording->next);
}

static uint32_t parse_frame(struct synthetic *recording, char *text)
{
	static const char prefixes[] = "ckju";
	struct sink_place places[MAX_PLACES] = { { "", "" } };
	struct sink_frame frame = { SYNTHETIC_APP, .places = places };

	if (text[1] == ':') {
		frame.object = SYNTHETIC_LIBC + (strchr(prefixes, text[0]) - prefixes);
		text += 2;
	}
	if (*text == '0') {
		frame.address = strtoull(text, NULL, 16);
		frame.function_start = frame.address & ~0xffULL;
		frame.place_count = 1;
		return give_frame(recording, &frame);
	}
	while (text && frame.place_count < MAX_PLACES) {
		char *line = strsep(&text, ">");
		char *function = strsep(&line, "@");

		places[frame.place_count] =
			(struct sink_place){ function, "app.c",
					     line ? strtoul(line, NULL, 10) : 7 };
		frame.address = frame.address * 1000 + places[frame.place_count++].line;
	}
	return give_frame(recording, &frame);
}

void synthetic_sample(struct synthetic *recording, const char *stack, uint64_t weight)
{
	AUTO_FREE char *copy = xstrdup(stack);
	uint32_t node = 0;

	for (char *rest = copy; rest && *rest;)
		node = synthetic_node(recording, node, parse_frame(recording, strsep(&rest, " ")));
	synthetic_sample_at(recording, node, weight);
}

uint64_t synthetic_flush(struct synthetic *recording)
{
	struct error *error = recording->sink->flush(recording->sink);

	if (error) {
		fprintf(stderr, "# %s\n", error->message);
		abort();
	}
	return recording_writer_size(recording->writer);
}

uint64_t synthetic_finish(struct synthetic *recording)
{
	const struct sink_end end = { recording->next.time, 3 * SYNTHETIC_MS, 5 << 20,
				      SYNTHETIC_MS };
	uint64_t size;

	recording->sink->end(recording->sink, &end);
	size = synthetic_flush(recording);
	recording_writer_destroy(recording->writer);
	seed_keep_file(recording->fd, "recording");
	close(recording->fd);
	return size;
}

void synthetic_large(const char *name, size_t samples, size_t stacks, const uint32_t *rank)
{
	const uint32_t functions = 5000, shared_depth = 3, depth = 25;
	struct synthetic recording = synthetic_start(name);
	AUTO_FREE uint32_t *leaves = xcalloc(stacks, sizeof(*leaves));
	uint32_t root = 0;

	if (rank) {
		synthetic_task(&recording, &(struct sink_thread){ 200 + *rank, 200 + *rank, "app",
								  "", true, *rank });
		srandom(*rank + 1);
	}
	for (uint32_t i = 0; i < functions; i++) {
		AUTO_FREE char *function = xasprintf("function_%u", i);

		synthetic_frame(&recording, SYNTHETIC_APP, function);
	}
	for (uint32_t frame = 1; frame <= shared_depth; frame++)
		root = synthetic_node(&recording, root, frame);
	for (size_t i = 0; i < stacks; i++) {
		leaves[i] = root;
		for (uint32_t at = shared_depth; at < depth; at++)
			leaves[i] = synthetic_node(&recording, leaves[i], 1 + random() % functions);
	}
	for (size_t i = 0; i < samples; i++)
		synthetic_sample_at(&recording, leaves[i * 7919 % stacks], SYNTHETIC_MS);
	synthetic_finish(&recording);
}

void synthetic_wait(struct synthetic *recording, const char *stack, uint64_t ns,
		    struct ksonde_wait wait)
{
	recording->next.event = 1;
	recording->next.flags = SINK_SAMPLE_WAIT;
	recording->next.wait = &wait;
	recording->next.time += ns - SYNTHETIC_MS;
	synthetic_sample(recording, stack, ns);
	recording->next.wait = NULL;
}
