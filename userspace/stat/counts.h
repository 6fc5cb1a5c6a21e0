/* SPDX-License-Identifier: GPL-2.0-only */
/* What stat has counted, as figures, text and JSON. docs/counting.md has the fields. */
#ifndef STAT_COUNTS_H
#define STAT_COUNTS_H

#include "base/units.h"
#include "events/events.h"
#include "report/report.h"

/* As the module gives it: the counter was on the PMU for @running_ns of @enabled_ns. */
struct count_reading {
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

/* A CPU or a thread. */
struct count_row {
	uint32_t cpu;
	uint32_t pid;
	uint32_t tid;
	char comm[17];
	struct count_reading *readings; /* one for each event */
};

/* A run, or an interval of one. */
struct count_span {
	uint64_t start_ns;
	uint64_t elapsed_ns;
	bool has_cpu_times;
	uint64_t user_ns;
	uint64_t system_ns;
	bool never_counted; /* so its readings of 0 are not true ones */
	bool is_incomplete; /* some of the target went uncounted; a notice says why */
	VECTOR(struct count_row) rows; /* a single one in KSONDE_MODE_COUNT */
};

struct counts {
	const char *target;
	enum ksonde_mode mode;
	const struct events *events;
	/* Figures are means over these, which then have the same rows. */
	VECTOR(struct count_span) spans;
	uint64_t interval; /* from 1; 0 for whole runs */
	bool has_command;
	int exit_status;
	string_list notices;
};

void count_span_clear(struct count_span *span);
void counts_clear(struct counts *counts);

/* From the best to the worst. Those up to COUNT_ESTIMATE have a count. */
enum count_quality {
	COUNT_EXACT,
	COUNT_INCOMPLETE,
	COUNT_ESTIMATE,
	COUNT_NOT_COUNTED,
	COUNT_NOT_SUPPORTED,
};

struct count_spread {
	long double mean; /* wide enough for any 64-bit count */
	double deviation; /* the standard deviation of the runs */
	uint64_t least;
	uint64_t most;
};

/* One event, or the sum of its user and kernel parts. */
struct count_result {
	const struct event *event; /* of a sum, its user part */
	bool is_sum;
	char *name;
	enum count_quality quality;
	uint64_t *counts; /* for each span, scaled up if multiplexed */
	struct count_spread spread;
	struct count_reading reading; /* over all spans */
	double rate;
	const struct count_rate *rate_kind; /* NULL if it has none */
};

struct count_rate {
	const char *key; /* for JSON */
	const char *words; /* after the number */
};

typedef VECTOR(struct count_result) count_results;

#define COUNT_ALL_ROWS SIZE_MAX

/* In the order of the events, with each sum before its parts. */
count_results counts_results(const struct counts *counts, size_t row);
void count_results_clear(count_results *results);
void count_results_add_rates(count_results *results, double elapsed_ns);

struct count_times {
	struct count_spread elapsed, user, system;
	bool has_cpu_times;
};

struct count_times counts_times(const struct counts *counts);

void counts_text(const struct page *page, const struct counts *counts);
/* A line for each row. That of an interval has its titles only if it is the first. */
void counts_table(const struct page *page, const struct counts *counts);
/* A figure's mean with its unit, or why it has none. */
struct units_text count_text(const struct count_result *result);
uint64_t count_rounded(long double mean);
/* One unit throughout, so that times can be compared at a glance. */
struct units_text count_milliseconds(long double ns);
void counts_json(struct json *json, const struct counts *counts);

#endif
