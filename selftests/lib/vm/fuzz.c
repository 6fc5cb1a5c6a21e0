// SPDX-License-Identifier: GPL-2.0-only
#include "lib/vm/fuzz.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "lib/vm/host.h"

/* Small enough for thousands of inputs a second. */
#define QUOTA (4 << 20)
#define MOST_STEPS 5000
#define MOST_PROGRAMS 8

static void run_programs(struct vm_host *host, uint32_t count)
{
	static const char text[] = "a string that is longer than one word\0and another";
	static const uint64_t frames[] = { 0x1000, 0x2000, 0x3000, 0x4000 };
	static const char *const array[] = { text, text + 38, NULL };
	/* Its first field points to the string after it. */
	static const char record[] = "\4\0\6\0field\0more bytes";

	for (uint32_t i = 0; i < 2 * count; i++) {
		struct vm_host_hit hit = {
			.cpu = i % VM_HOST_CPUS,
			.pid = i,
			.comm = "fuzz",
			.source_name = "a_source",
			.arguments = { (uintptr_t)text, (uintptr_t)array, i, -1 },
			.fields = { record, sizeof(record) },
			.kernel_stack = { frames, sizeof(frames) },
			.user_stack = { frames + 1, i % 4 * sizeof(*frames) },
			.readable = { { text, sizeof(text) }, { array, sizeof(array) } },
		};

		vm_host_run(host, i % count, &hit);
		assert(vm_host_constants_are_intact(host));
	}
}

static void check_run_of(const vm_host_words *records, uint16_t type)
{
	size_t at = 0;

	while (at < records->count) {
		struct ksonde_record header;

		memcpy(&header, records->items + at, sizeof(header));
		assert(header.size >= sizeof(struct ksonde_output) && header.size % 8 == 0);
		assert(header.type == type);
		at += header.size / 8;
	}
	assert(at == records->count);
}

static void check_records(struct vm_host *host)
{
	vm_host_words records = {};

	vm_host_take_records(host, &records);
	check_run_of(&records, KSONDE_RECORD_OUTPUT);
	vm_host_take_stacks(host, &records);
	check_run_of(&records, KSONDE_RECORD_SAMPLE);
	free(records.items);
}

static void check_map(struct vm_host *host, uint32_t map)
{
	vm_host_words rows = {};
	size_t words;

	vm_host_read_map(host, map, KSONDE_MAP_READ, &rows);
	words = rows.count;
	vm_host_read_map(host, map, KSONDE_MAP_TAKE_VALUES, &rows);
	assert(rows.count == words);
	vm_host_read_map(host, map, KSONDE_MAP_TAKE, &rows);
	assert(rows.count == words);
	vm_host_read_map(host, map, KSONDE_MAP_READ, &rows);
	assert(!rows.count);
	free(rows.items);
}

bool vm_fuzz(const uint8_t *image, size_t size)
{
	static const struct vm_host_limits limits = { QUOTA, MOST_STEPS };
	CLEANUP(vm_host_free_cleanup) struct vm_host *host = NULL;
	CLEANUP(error_free_cleanup)
	struct error *error = vm_host_load_within(image, size, &limits, &host);
	struct ksonde_script_header header;

	if (error)
		return false;
	memcpy(&header, image, sizeof(header));
	run_programs(host,
		     header.program_count < MOST_PROGRAMS ? header.program_count : MOST_PROGRAMS);
	check_records(host);
	for (uint32_t map = 0; map < header.map_count; map++)
		check_map(host, map);
	return true;
}
