// SPDX-License-Identifier: GPL-2.0-only
#include "stat/history.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The counters of two core types are not read at one instant, so their times differ a little. */
#define HYBRID_SLACK_DIVISOR 1000

struct history_row {
	struct count_row now;
	struct count_reading *marked[HISTORY_MARKS];
	uint64_t update;
};

static struct count_reading *new_readings(const struct count_history *history)
{
	return xcalloc(history->events->list.count, sizeof(struct count_reading));
}

static size_t readings_size(const struct count_history *history)
{
	return history->events->list.count * sizeof(struct count_reading);
}

void count_history_clear(struct count_history *history)
{
	vector_for_each(row, &history->rows) {
		free(row->now.readings);
		for (enum history_mark mark = 0; mark < HISTORY_MARKS; mark++)
			free(row->marked[mark]);
	}
	free(history->rows.items);
	idmap_clear(&history->row_of);
}

static struct history_row *row_for(struct count_history *history, const struct ksonde_count *count)
{
	uint64_t number = idmap_get(&history->row_of, count->cpu, count->thread);
	struct history_row *row;

	if (number)
		return &history->rows.items[number - 1];
	row = vector_add(&history->rows);
	row->now.readings = new_readings(history);
	for (enum history_mark mark = 0; mark < HISTORY_MARKS; mark++)
		row->marked[mark] = new_readings(history);
	idmap_set(&history->row_of, count->cpu, count->thread, history->rows.count);
	return row;
}

static bool shares_time(const struct count_history *history, size_t event)
{
	return history->follows_tasks && history->events->list.items[event].is_hybrid;
}

void count_history_update(struct count_history *history, const count_list *counts)
{
	const id_list *event_of_source = &history->events->event_of_source;

	history->updates++;
	vector_for_each(count, counts) {
		struct count_reading *reading;
		struct history_row *row;
		uint32_t event;

		if (count->source >= event_of_source->count)
			continue;
		row = row_for(history, count);
		/* A thread that is gone is in no later update, and so keeps its last totals. */
		if (row->update != history->updates) {
			row->update = history->updates;
			row->now = (struct count_row){ count->cpu, count->pid, count->tid,
						       .readings = row->now.readings };
			memcpy(row->now.comm, count->comm, sizeof(count->comm));
			memset(row->now.readings, 0, readings_size(history));
		}
		event = event_of_source->items[count->source];
		reading = &row->now.readings[event];
		reading->value += count->value;
		reading->running_ns += count->running_ns;
		reading->enabled_ns = shares_time(history, event) ?
					      MAX(reading->enabled_ns, count->enabled_ns) :
					      reading->enabled_ns + count->enabled_ns;
	}
}

void count_history_mark(struct count_history *history, enum history_mark mark)
{
	vector_for_each(row, &history->rows)
		memcpy(row->marked[mark], row->now.readings, readings_size(history));
}

static uint64_t gain(uint64_t before, uint64_t after)
{
	return after > before ? after - before : 0;
}

/* Returns whether the row ran at all. */
static bool subtract(const struct count_history *history, const struct count_reading *before,
		     const struct count_reading *after, struct count_reading *readings)
{
	bool ran = false;

	for (size_t i = 0; i < history->events->list.count; i++) {
		struct count_reading *reading = &readings[i];

		reading->value = gain(before[i].value, after[i].value);
		reading->enabled_ns = gain(before[i].enabled_ns, after[i].enabled_ns);
		reading->running_ns = gain(before[i].running_ns, after[i].running_ns);
		if (shares_time(history, i) && gain(reading->running_ns, reading->enabled_ns) <=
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

void count_history_since(const struct count_history *history, enum history_mark mark,
			 struct count_span *span)
{
	bool per_thread = history->mode == KSONDE_MODE_COUNT_PER_THREAD;
	size_t event_count = history->events->list.count;

	vector_for_each(row, &history->rows) {
		struct count_row since = row->now;

		since.readings = new_readings(history);
		if (subtract(history, row->marked[mark], row->now.readings, since.readings) ||
		    !per_thread)
			*vector_add(&span->rows) = since;
		else
			free(since.readings);
	}
	if (per_thread && span->rows.count)
		qsort_r(span->rows.items, span->rows.count, sizeof(*span->rows.items),
			compare_threads, &event_count);
}
