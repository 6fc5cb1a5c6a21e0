// SPDX-License-Identifier: GPL-2.0-only
/*
 * replay_build RECORDING CPUS SECONDS: gives the collector's resolver, namer and writer the user
 * stacks of a recording as if CPUS made them at 999 Hz. Each CPU follows its own stretch of it, with
 * processes of its own. No sample comes twice in a window, so repeating them saves no work.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "input/inputs.h"
#include "lib/fakes/feed.h"
#include "loader/namer.h"
#include "profile/builder.h"
#include "recording/writer.h"

#define TICKS_PER_SECOND (1000 / WORKERS_WATCH_MS)
#define SAMPLES_PER_TICK (1000 / TICKS_PER_SECOND)
#define SECONDS_PER_ROW 15
#define FILE_SHIFT 32
#define MOST_HELD_BYTES (4 << 20)

struct cpu {
	size_t next; /* of the recording's samples */
	uint32_t thread; /* in the recording */
	uint32_t space;
};

static struct profile *recorded;
static struct resolver *resolver;
static struct namer *namer;

static void check(const struct error *error)
{
	if (error)
		errx(1, "%s", error->message);
}

static void read_recording(const char *path)
{
	static const struct names_options names = { .recording = true };
	struct inputs inputs CLEANUP(inputs_release) = { .options.names = &names };
	struct profile_builder *builder;
	struct recording_outcome outcome;

	recorded = profile_create();
	recorded->keeps_samples = true;
	builder = profile_builder_create(recorded);
	inputs.sink = profile_builder_sink(builder);
	check(inputs_read(&inputs, path, &outcome));
	profile_builder_finish(builder);
	if (!recorded->samples.count)
		errx(1, "%s has no samples", path);
}

static void want(struct file_source *source, struct mapped_file *file)
{
	static const struct names_options options = { .recording = true };
	struct binary *binary = NULL;

	error_free(binary_open(open(file->path, O_RDONLY | O_CLOEXEC), file->path, &binary));
	resolver_give_file(resolver, file->id,
			   binary ? file_reader_create(binary, &options, false) : NULL,
			   UNNAMED_FILE_DAMAGED);
}

static void destroy_reader(void *context, void *reader)
{
	file_reader_destroy(reader);
}

static void discard(struct file_source *source, struct file_reader *reader)
{
	namer_then(namer, destroy_reader, NULL, reader);
}

static bool unused(struct file_source *source, struct mapped_file *file)
{
	return true;
}

static void name_later(struct file_source *source, struct file_reader *reader,
		       const struct sink_frame *frame)
{
	namer_add(namer, reader, frame);
}

static uint64_t start_of(uint32_t space, uint32_t file)
{
	return ((uint64_t)(file + 1) << FILE_SHIFT) + (space % 4096 << 12);
}

static void start_process(struct cpu *cpu, uint32_t thread)
{
	static uint32_t spaces;

	if (cpu->space)
		feed_end(resolver, KSONDE_RECORD_SPACE_END, cpu->space);
	cpu->thread = thread;
	cpu->space = ++spaces;
	feed_space(resolver, cpu->space, 0);
	for (uint32_t file = 0; file < recorded->files.count; file++)
		feed_mapping(resolver, (struct ksonde_mapping_record){
					       .space = cpu->space,
					       .generation = 1,
					       .start = start_of(cpu->space, file),
					       .end = start_of(cpu->space, file + 1),
					       .file = KSONDE_FILE_FIRST + file,
				       });
}

static void add_sample(struct cpu *cpu, uint32_t number, uint64_t time)
{
	static uint64_t words[sizeof(struct ksonde_sample) / 8 + KSONDE_MAX_FRAMES];
	const struct profile_sample *from =
		&recorded->samples.items[cpu->next++ % recorded->samples.count];
	struct ksonde_sample *sample = (void *)words;
	const struct profile_site *sites = recorded->sites.items;

	if (!cpu->space || cpu->thread != from->thread)
		start_process(cpu, from->thread);
	*sample = (struct ksonde_sample){
		.header.type = KSONDE_RECORD_SAMPLE,
		.time = time,
		.weight = NS_PER_MS,
		.pid = cpu->space,
		.tid = cpu->space,
		.space = cpu->space,
		.generation = 1,
		.user_end = KSONDE_END_COMPLETE,
	};
	for (uint32_t site = from->site; site && sample->user_frames < KSONDE_MAX_FRAMES;
	     site = sites[site].caller) {
		const struct profile_frame *frame = &recorded->frames.items[sites[site].frame];

		sample->frames[sample->user_frames++] = start_of(cpu->space, frame->file) +
							(uint32_t)frame->address;
	}
	sample->header.size = sizeof(*sample) + sample->user_frames * sizeof(*sample->frames);
	check(resolver_add_samples(resolver, number, sample, sample->header.size));
}

static void run_tick(struct cpu *cpus, uint32_t count, uint64_t tick, struct workers *workers)
{
	static size_t in_window;

	for (uint32_t cpu = 0; cpu < count; cpu++) {
		for (uint64_t i = 0; i < SAMPLES_PER_TICK; i++)
			add_sample(&cpus[cpu], cpu, (tick * SAMPLES_PER_TICK + i) * NS_PER_MS);
		workers_finish(workers);
		namer_send(namer);
		if (namer_held_bytes(namer) >= MOST_HELD_BYTES)
			namer_settle(namer);
	}
	in_window += (size_t)count * SAMPLES_PER_TICK;
	if (in_window + (size_t)count * SAMPLES_PER_TICK > recorded->samples.count) {
		resolver_start_window(resolver);
		in_window = 0;
	}
	resolver_tick(resolver);
	check(namer_sink(namer)->flush(namer_sink(namer)));
}

static double resident_mb(void)
{
	FILE *file = fopen("/proc/self/statm", "r");
	long size, pages = 0;

	if (!file || fscanf(file, "%ld %ld", &size, &pages) != 2)
		err(1, "/proc/self/statm");
	fclose(file);
	return (double)pages * getpagesize() / 1e6;
}

int main(int argc, char **argv)
{
	static struct file_source source = { want, discard, unused, .name_later = name_later };
	uint32_t count = argc == 4 ? strtoul(argv[2], NULL, 10) : 0;
	struct recording_writer *writer =
		recording_writer_create(open("/dev/null", O_WRONLY), "/dev/null");
	struct workers *workers;
	AUTO_FREE struct cpu *cpus = xcalloc(count + 1, sizeof(*cpus));
	uint64_t since;
	double input_mb;

	if (!count)
		errx(2, "usage: replay_build RECORDING CPUS SECONDS");
	read_recording(argv[1]);
	malloc_trim(0);
	input_mb = resident_mb();
	check(workers_create(&workers));
	namer = namer_create(recording_writer_sink(writer), workers);
	resolver = resolver_create(&(struct resolver_options){
		namer_sink(namer), &source, .event_of_source = &(uint32_t){ 0 }, .sources = 1,
		.machine = KSONDE_MACHINE_X86_64 });
	for (uint32_t file = 0; file < recorded->files.count; file++)
		feed_file(resolver, KSONDE_FILE_FIRST + file, recorded->files.items[file].path);
	for (uint32_t cpu = 0; cpu < count; cpu++)
		cpus[cpu].next = recorded->samples.count * cpu / count;

	printf("%u CPUs replay %zu samples of %" PRIu64 " processes.\n\n", count,
	       recorded->samples.count, recorded->process_count);
	puts("| Up to | Samples | Cores | Memory | Written |\n|--:|--:|--:|--:|--:|");
	since = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	for (uint64_t tick = 1; tick <= strtoul(argv[3], NULL, 10) * TICKS_PER_SECOND; tick++) {
		uint64_t before = since;

		run_tick(cpus, count, tick, workers);
		if (tick % ((uint64_t)SECONDS_PER_ROW * TICKS_PER_SECOND))
			continue;
		since = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
		printf("| %" PRIu64 " s | %" PRIu64 " | %.2f | %.0f MB | %.0f MB |\n",
		       tick / TICKS_PER_SECOND, resolver_counts(resolver).samples,
		       (double)(since - before) / NS_PER_SECOND / SECONDS_PER_ROW,
		       resident_mb() - input_mb, (double)recording_writer_size(writer) / 1e6);
	}
	return 0;
}
