// SPDX-License-Identifier: GPL-2.0-only
#include "symbolize/kernel_watch.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/system.h"
#include "base/text.h"

/* For some hundred changes on each CPU between two reads. */
#define RING_SIZE (32 << 10)
/* A record is no larger, so a ring with less room than this may have dropped one. */
#define MAX_RECORD 1024

struct ring {
	int fd; /* -1 while the CPU is offline */
	struct perf_event_mmap_page *page;
};

struct change {
	uint64_t time;
	struct generated_code code;
	bool is_unload;
};

typedef VECTOR(struct change) change_list;

struct kernel_watch {
	struct kernel_history *history;
	VECTOR(struct ring) rings; /* by CPU */
	size_t mapped_size;
	char *device_events; /* the kernel's count of them, which a CPU's coming or going raises */
	uint64_t checked;
};

static void close_ring(const struct kernel_watch *watch, struct ring *ring)
{
	if (ring->page)
		munmap(ring->page, watch->mapped_size);
	cleanup_close(&ring->fd);
	*ring = (struct ring){ .fd = -1 };
}

/* False if that failed for a CPU that is online. */
static bool open_ring(const struct kernel_watch *watch, struct ring *ring)
{
	struct perf_event_attr request = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(request),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.sample_id_all = 1,
		.ksymbol = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	void *page;

	ring->fd = (int)syscall(SYS_perf_event_open, &request, -1, ring - watch->rings.items, -1,
				PERF_FLAG_FD_CLOEXEC);
	if (ring->fd < 0)
		return errno == ENODEV;
	page = mmap(NULL, watch->mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	if (page == MAP_FAILED)
		close_ring(watch, ring);
	else
		ring->page = page;
	return ring->page;
}

static char *count_device_events(void)
{
	return system_read("/sys/kernel/uevent_seqnum") ?: xstrdup("");
}

struct kernel_watch *kernel_watch_create(struct kernel_history *history)
{
	struct kernel_watch *watch = xcalloc(1, sizeof(*watch));
	long cpus = sysconf(_SC_NPROCESSORS_CONF), page = sysconf(_SC_PAGESIZE);
	bool is_whole = true;

	watch->history = history;
	watch->mapped_size = page + MAX(page, RING_SIZE);
	watch->device_events = count_device_events();
	while (is_whole && (long)watch->rings.count < cpus)
		is_whole = open_ring(watch, vector_add(&watch->rings));
	watch->checked = clock_ns(CLOCK_MONOTONIC);
	history->known_since = watch->checked;
	if (!is_whole)
		kernel_watch_destroy(TAKE(watch));
	return watch;
}

void kernel_watch_destroy(struct kernel_watch *watch)
{
	if (!watch)
		return;
	vector_for_each(ring, &watch->rings)
		close_ring(watch, ring);
	free(watch->rings.items);
	free(watch->device_events);
	free(watch);
}

/* The module that /proc/kallsyms lists such code under. */
static const char *module_of(uint16_t type, const char *name)
{
	if (type == PERF_RECORD_KSYMBOL_TYPE_BPF)
		return "bpf";
	return starts_with(name, "ftrace") ? "__builtin__ftrace" : "__builtin__kprobes";
}

/* After its header, a record has the address, size, type, flags and padded name, then the time. */
static void add_change(change_list *changes, struct cursor record)
{
	struct change change = { .code.start = cursor_uint(&record, 8) };
	uint16_t type;
	const char *name;

	change.code.size = cursor_uint(&record, 4);
	type = cursor_uint(&record, 2);
	change.is_unload = cursor_uint(&record, 2) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	name = cursor_string(&record);
	cursor_bytes(&record, cursor_left(&record) % 8);
	change.time = cursor_uint(&record, 8);
	if (record.overrun || !change.code.size)
		return;
	change.code.name = xstrdup(name);
	change.code.module = module_of(type, name);
	*vector_add(changes) = change;
}

/* Returns whether the ring was full. */
static bool read_ring(struct perf_event_mmap_page *page, change_list *changes)
{
	uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
	size_t size = head - page->data_tail, at = page->data_tail % page->data_size;
	size_t before_wrap = MIN(size, page->data_size - at);
	const uint8_t *data = (const uint8_t *)page + page->data_offset;
	AUTO_FREE uint8_t *bytes = NULL;
	struct cursor records;

	if (!size)
		return false;
	bytes = xmalloc(size);
	memcpy(mempcpy(bytes, data + at, before_wrap), data, size - before_wrap);
	__atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
	for (records = cursor_over(bytes, size); cursor_left(&records) && !records.overrun;) {
		uint32_t type = cursor_uint(&records, 4);
		uint64_t length = cursor_uint(&records, 4) >> 16;
		struct cursor record =
			cursor_part(&records, length - sizeof(struct perf_event_header));

		if (type == PERF_RECORD_KSYMBOL)
			add_change(changes, record);
	}
	return size + MAX_RECORD > page->data_size;
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return (a->time > b->time) - (a->time < b->time) ?: a->is_unload - b->is_unload;
}

bool kernel_watch_read(struct kernel_watch *watch)
{
	uint64_t whole_until = FOR_EVER;
	change_list changes = {};

	vector_for_each(ring, &watch->rings)
		if (ring->page && read_ring(ring->page, &changes) && changes.count)
			whole_until = MIN(whole_until, changes.items[changes.count - 1].time);
	if (!changes.count)
		return false;
	qsort(changes.items, changes.count, sizeof(*changes.items), compare_changes);
	vector_for_each(change, &changes) {
		if (change->time <= whole_until && change->time >= watch->history->known_since)
			(change->is_unload ? kernel_history_unload : kernel_history_load)(
				watch->history, change->code, change->time);
		free(change->code.name);
	}
	free(changes.items);
	if (whole_until != FOR_EVER)
		kernel_history_miss(watch->history,
				    (struct period){ whole_until, clock_ns(CLOCK_MONOTONIC) });
	return true;
}

/* An event's clock stops when its CPU goes offline, and does not start again. */
static bool is_running(const struct ring *ring)
{
	uint64_t first[2], second[2];

	return ring->page && read(ring->fd, first, sizeof(first)) > 0 &&
	       read(ring->fd, second, sizeof(second)) > 0 && first[1] != second[1];
}

bool kernel_watch_check_cpus(struct kernel_watch *watch)
{
	struct period gap = { watch->checked, clock_ns(CLOCK_MONOTONIC) };
	AUTO_FREE char *before = watch->device_events;
	bool changed, has_missed = false;

	watch->checked = gap.until;
	watch->device_events = count_device_events();
	if (!strcmp(before, watch->device_events))
		return false;
	changed = kernel_watch_read(watch);
	vector_for_each(ring, &watch->rings) {
		if (is_running(ring))
			continue;
		close_ring(watch, ring);
		has_missed |= !open_ring(watch, ring) || ring->page;
	}
	gap.until = clock_ns(CLOCK_MONOTONIC);
	if (has_missed)
		kernel_history_miss(watch->history, gap);
	return changed || has_missed;
}
