// SPDX-License-Identifier: GPL-2.0-only
#include "stat/history.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The counters of two core types are not read at one instant, so their times differ a little. */
#define HYBRID_SLACK_DIVISOR 1000

struct ledger_row {
	struct count_row now;
	struct count_reading *marked[LEDGER_MARKS];
	uint64_t update;
};

static struct count_reading *new_readings(const struct count_ledger *ledger)
{
	return xcalloc(ledger->events->list.count, sizeof(struct count_reading));
}

static size_t readings_size(const struct count_ledger *ledger)
{
	return ledger->events->list.count * sizeof(struct count_reading);
}

void count_ledger_clear(struct count_ledger *ledger)
{
	vector_for_each(row, &ledger->rows) {
		free(row->now.readings);
		for (enum ledger_mark mark = 0; mark < LEDGER_MARKS; mark++)
			free(row->marked[mark]);
	}
	free(ledger->rows.items);
	idmap_clear(&ledger->row_of);
}

static struct ledger_row *row_for(struct count_ledger *ledger, const struct ksonde_count *count)
{
	uint64_t number = idmap_get(&ledger->row_of, count->cpu, count->thread);
	struct ledger_row *row;

	if (number)
		return &ledger->rows.items[number - 1];
	row = vector_add(&ledger->rows);
	row->now.readings = new_readings(ledger);
	for (enum ledger_mark mark = 0; mark < LEDGER_MARKS; mark++)
		row->marked[mark] = new_readings(ledger);
	idmap_set(&ledger->row_of, count->cpu, count->thread, ledger->rows.count);
	return row;
}

static bool shares_time(const struct count_ledger *ledger, size_t event)
{
	return ledger->follows_tasks && ledger->events->list.items[event].is_hybrid;
}

void count_ledger_update(struct count_ledger *ledger, const count_list *counts)
{
	const id_list *event_of_source = &ledger->events->event_of_source;

	ledger->updates++;
	vector_for_each(count, counts) {
		struct count_reading *reading;
		struct ledger_row *row;
		uint32_t event;

		if (count->source >= event_of_source->count)
			continue;
		row = row_for(ledger, count);
		/* A thread that is gone is in no later update, and so keeps its last totals. */
		if (row->update != ledger->updates) {
			row->update = ledger->updates;
			row->now = (struct count_row){ count->cpu, count->pid, count->tid,
						       .readings = row->now.readings };
			memcpy(row->now.comm, count->comm, sizeof(count->comm));
			memset(row->now.readings, 0, readings_size(ledger));
		}
		event = event_of_source->items[count->source];
		reading = &row->now.readings[event];
		reading->value += count->value;
		reading->running_ns += count->running_ns;
		reading->enabled_ns = shares_time(ledger, event) ?
					      MAX(reading->enabled_ns, count->enabled_ns) :
					      reading->enabled_ns + count->enabled_ns;
	}
}

void count_ledger_mark(struct count_ledger *ledger, enum ledger_mark mark)
{
	vector_for_each(row, &ledger->rows)
		memcpy(row->marked[mark], row->now.readings, readings_size(ledger));
}

static uint64_t gain(uint64_t before, uint64_t after)
{
	return after > before ? after - before : 0;
}

/* Returns whether the row ran at all. */
static bool subtract(const struct count_ledger *ledger, const struct count_reading *before,
		     const struct count_reading *after, struct count_reading *readings)
{
	bool ran = false;

	for (size_t i = 0; i < ledger->events->list.count; i++) {
		struct count_reading *reading = &readings[i];

		reading->value = gain(before[i].value, after[i].value);
		reading->enabled_ns = gain(before[i].enabled_ns, after[i].enabled_ns);
		reading->running_ns = gain(before[i].running_ns, after[i].running_ns);
		if (shares_time(ledger, i) && gain(reading->running_ns, reading->enabled_ns) <=
						      reading->enabled_ns / HYBRID_SLACK_DIVISOR)
			reading->running_ns = reading->enabled_ns;
		ran |= reading->enabled_ns || reading->value;
	}
	return ran;
}

static int compare_threads(const void *left, const void *right, void *event_count)
{
	const struct count_row *a = left, *b = right;

	for (size_t i = 0; i < *(const size_t *)event_count; i++)
		if (a->readings[i].value != b->readings[i].value)
			return a->readings[i].value > b->readings[i].value ? -1 : 1;
	return (a->tid > b->tid) - (a->tid < b->tid);
}

void count_ledger_since(const struct count_ledger *ledger, enum ledger_mark mark,
			struct count_span *span)
{
	bool per_thread = ledger->mode == KSONDE_MODE_COUNT_PER_THREAD;
	size_t event_count = ledger->events->list.count;

	vector_for_each(row, &ledger->rows) {
		struct count_row since = row->now;

		since.readings = new_readings(ledger);
		if (subtract(ledger, row->marked[mark], row->now.readings, since.readings) ||
		    !per_thread)
			*vector_add(&span->rows) = since;
		else
			free(since.readings);
	}
	if (per_thread && span->rows.count)
		qsort_r(span->rows.items, span->rows.count, sizeof(*span->rows.items),
			compare_threads, &event_count);
}
