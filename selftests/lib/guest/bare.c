// SPDX-License-Identifier: GPL-2.0-only
#include "lib/guest/bare.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cursor.h"

#define TEXT_SIZE 65536

static void require(bool holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "# bare session: %s\n", what);
	abort();
}

static void succeed(const struct error *error)
{
	require(!error, error ? error->message : "");
}

/* A CPU that is offline gets its file when it comes. */
static bool open_cpu(struct bare *bare, int cpu)
{
	AUTO_FREE char *name = xasprintf("cpu%d", cpu);

	if (bare->cpus[cpu].fd < 0)
		bare->cpus[cpu].fd = openat(bare->directory, name, O_RDONLY | O_CLOEXEC);
	return bare->cpus[cpu].fd >= 0;
}

struct error *bare_open(struct bare *bare, const struct session_request *request)
{
	struct ksonde_session_status status;
	struct error *error;

	*bare = (struct bare){ .directory = -1 };
	error = control_open(&bare->control) ?: control_create(bare->control, request, &status);
	if (error)
		return error;
	succeed(control_open_directory(status.session, &bare->directory));
	bare->id = status.session;
	bare->block_size = status.block_size;
	bare->cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF);
	bare->cpus = xcalloc(bare->cpu_count, sizeof(*bare->cpus));
	for (int cpu = 0; cpu < bare->cpu_count && status.block_size; cpu++) {
		bare->cpus[cpu].fd = -1;
		bare->cpus[cpu].buffer = xmalloc(status.block_size);
		open_cpu(bare, cpu);
	}
	return NULL;
}

struct bare bare_create(struct session_request request, bool only_us)
{
	struct bare bare;

	request.cgroup_fd = request.cgroup_fd ?: -1;
	if (only_us)
		*vector_add(&request.pids) = getpid();
	succeed(bare_open(&bare, &request));
	for (int cpu = 0; cpu < bare.cpu_count && bare.block_size; cpu++)
		require(bare.cpus[cpu].fd >= 0, "cannot open a CPU's file");
	return bare;
}

void bare_close(struct bare *bare)
{
	control_close(bare->control);
	for (int cpu = 0; cpu < bare->cpu_count && bare->block_size; cpu++) {
		cleanup_close(&bare->cpus[cpu].fd);
		free(bare->cpus[cpu].buffer);
	}
	free(bare->cpus);
	cleanup_close(&bare->directory);
}

void bare_add(const struct bare *bare, struct source_request source)
{
	uint32_t number;

	succeed(control_add_source(bare->control, bare->id, &source, &number));
}

void bare_command(const struct bare *bare, enum ksonde_command command)
{
	succeed(control_command(bare->control, bare->id, command));
}

struct ksonde_session_status bare_status(const struct bare *bare)
{
	struct ksonde_session_status status;

	succeed(control_get_session(bare->control, bare->id, &status));
	return status;
}

struct ksonde_source_status bare_source(const struct bare *bare, uint32_t source)
{
	source_list sources = {};

	succeed(control_get_sources(bare->control, bare->id, &sources));
	require(source < sources.count, "no such source");
	return sources.items[source];
}

static size_t size_of_contents(const struct ksonde_sample_part *part)
{
	static const size_t sizes[KSONDE_SAMPLE_PART_TYPES] = {
		[KSONDE_SAMPLE_PART_RETURN] = sizeof(struct ksonde_return),
		[KSONDE_SAMPLE_PART_LINK] = sizeof(struct ksonde_link),
		[KSONDE_SAMPLE_PART_WAIT] = sizeof(struct ksonde_wait),
		[KSONDE_SAMPLE_PART_LBR] = sizeof(struct ksonde_lbr),
		[KSONDE_SAMPLE_PART_COPY] = sizeof(struct ksonde_copy),
	};
	const struct ksonde_copy *copy = (const void *)(part + 1);

	require(part->type && part->type < KSONDE_SAMPLE_PART_TYPES, "a part has an unknown type");
	return sizes[part->type] + (part->type == KSONDE_SAMPLE_PART_COPY ? copy->size : 0);
}

static void check_sample(const struct ksonde_sample *sample)
{
	size_t size = sizeof(*sample) + 8UL * (sample->kernel_frames + sample->user_frames);

	while (size < sample->header.size) {
		const struct ksonde_sample_part *part = (const void *)((const char *)sample + size);

		require(part->size == sizeof(*part) + size_of_contents(part),
			"a part has a wrong size");
		size += part->size;
	}
	require(sample->header.type == KSONDE_RECORD_SAMPLE, "a record is no sample");
	require(sample->header.size == size, "a sample's size does not match its parts");
	require(sample->kernel_end < KSONDE_END_COUNT && sample->user_end < KSONDE_END_COUNT,
		"a stack has an unknown end");
	for (unsigned int i = 0; i < sample->kernel_frames + sample->user_frames; i++)
		require(((int64_t)sample->frames[i] < 0) == (i < sample->kernel_frames),
			"a frame is in the wrong half of the address space");
}

static struct cursor next_block(struct bare_cpu *cpu, struct cursor *bytes)
{
	const struct ksonde_block *block = cursor_bytes(bytes, sizeof(*block));

	require(block && block->magic == KSONDE_BLOCK_MAGIC, "a block has no header");
	require(block->sequence == cpu->blocks++, "a block is missing");
	require(block->lost >= cpu->lost, "the losses have shrunk");
	require(block->size - sizeof(*block) <= cursor_left(bytes), "a block is cut");
	cpu->lost = block->lost;
	return cursor_part(bytes, block->size - sizeof(*block));
}

uint64_t bare_drain(struct bare *bare, int cpu, bare_visitor *visit, void *context)
{
	struct bare_cpu *here = &bare->cpus[cpu];
	uint64_t count = 0;
	ssize_t size;

	if (!open_cpu(bare, cpu))
		return 0;
	while ((size = read(here->fd, here->buffer, bare->block_size)) > 0) {
		struct cursor bytes = cursor_over(here->buffer, size), records = {};

		while (cursor_left(&records) || cursor_left(&bytes)) {
			const struct ksonde_sample *sample;

			if (!cursor_left(&records))
				records = next_block(here, &bytes);
			sample = (const void *)records.at;
			require(cursor_left(&records) >= sizeof(*sample) &&
					cursor_bytes(&records, sample->header.size),
				"a record overruns its block");
			check_sample(sample);
			if (visit)
				visit(sample, cpu, context);
			count++;
		}
	}
	require(!size, "cannot read a CPU's file");
	return count;
}

char *bare_text(const struct bare *bare, const char *name)
{
	FILE *file = fdopen(openat(bare->directory, name, O_RDONLY | O_CLOEXEC), "r");
	char *text = xcalloc(TEXT_SIZE, 1);

	require(file && fread(text, 1, TEXT_SIZE - 1, file), "cannot read a session's file");
	fclose(file);
	return text;
}

struct ksonde_accounts bare_cpu_accounts(const struct bare *bare, int cpu)
{
	AUTO_FREE char *text = bare_text(bare, "status");
	AUTO_FREE char *label = xasprintf("\n%d ", cpu);
	char *row = strstr(text, label);
	struct ksonde_accounts accounts = {};

	require(row, "the status file has no row for a CPU");
	accounts.hits = strtoull(row + strlen(label), &row, 10);
	accounts.delivered = strtoull(row, &row, 10);
	accounts.filtered = strtoull(row, &row, 10);
	for (int cause = 0; cause < KSONDE_LOSS_CAUSES; cause++)
		accounts.lost[cause] = strtoull(row, &row, 10);
	return accounts;
}

uint64_t all_lost(const struct ksonde_accounts *accounts)
{
	uint64_t lost = 0;

	for (int cause = 0; cause < KSONDE_LOSS_CAUSES; cause++)
		lost += accounts->lost[cause];
	return lost;
}

void pin_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	require(!sched_setaffinity(0, sizeof(set), &set), "cannot move to a CPU");
}
