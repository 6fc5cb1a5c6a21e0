/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts that the views and info are made of. */
#ifndef REPORT_PARTS_H
#define REPORT_PARTS_H

#include "profile/calltree.h"
#include "report/report.h"

/* Select Graphic Rendition codes. */
#define STYLE_PLAIN ""
#define STYLE_BOLD "1"
#define STYLE_DIM "2"
#define STYLE_HOT "1;31"
#define STYLE_WARM "33"
#define STYLE_KERNEL "36"
#define STYLE_JIT "32"
#define STYLE_STATE "35"

/* Of two costs, each an amount and a share, and the gap after them. */
#define COST_COLUMNS 38
#define MIN_NAME_COLUMNS 20
#define INLINED_SUFFIX " (inlined)"

/* All text given to these must be safe. */
void page_put(const struct page *page, const char *style, const char *text);
/* Ends the line. It starts at column @indent, and goes on there when it wraps. */
void page_wrap(const struct page *page, size_t indent, const char *style, const char *text);
/* A whole line of untrusted @bytes, which goes on at @indent. Words too long are shortened. */
void page_fit(const struct page *page, size_t indent, const char *style, const char *bytes);
/* Prints @bytes, untrusted, with @suffix in at most @room columns, and returns how many. */
size_t page_name(const struct page *page, const char *style, const char *bytes, const char *suffix,
		 size_t room);

/* A remark after an empty line. Its arguments may be untrusted. */
void page_note(const struct page *page, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* A line that names a function and its file. */
void page_function(const struct page *page, const struct profile *profile, uint32_t function);
/* "3 of 9 @things", with the option that shows more, unless all were shown. */
void page_cut_note(const struct page *page, const struct view_options *options, size_t shown,
		   size_t count, const char *things);
/* Whether a row of @weight after @shown others is within the limits. */
bool is_within_limits(const struct selection *selection, const struct view_options *options,
		      size_t shown, uint64_t weight);
/* How many of the first @rows are within the limits, by their member @weight. */
#define COUNT_SHOWN(selection, options, rows, count, weight)               \
	count_shown_rows(selection, options, rows, count, sizeof(*(rows)), \
			 offsetof(typeof(*(rows)), weight))
size_t count_shown_rows(const struct selection *selection, const struct view_options *options,
			const void *rows, size_t count, size_t row_size, size_t weight_offset);

/* For sorting rows, heaviest first, by one cost and then the other. */
int compare_costs(struct cost self, struct cost total, struct cost other_self,
		  struct cost other_total, bool by_total);

/* An amount with its share, in fixed columns. */
struct cost_text {
	char text[80];
	const char *style;
};

struct cost_text cost_title(const char *title);
struct cost_text cost_text(const struct selection *selection, uint64_t weight, bool stressed);
void page_cost_titles(const struct page *page, const char *first, const char *second);
/* Half of COST_COLUMNS. A cost that is not @stressed takes no colour. */
void page_cost(const struct page *page, const struct selection *selection, uint64_t weight,
	       bool stressed);
const char *style_of(const struct profile_file *file);
/* What marks a frame whose file is not shown. @file may be NULL. */
const char *frame_suffix(const struct profile_file *file, bool inlined);

/* The members name, file and kind. */
void json_function(struct json *json, const char *name, const struct profile_file *file);
/* The same and inlined, also for what is no function. */
void json_call(struct json *json, const char *name, const struct profile_file *file,
	       enum call_kind kind);
/* The members source and line, each null if not known. */
void json_line(struct json *json, const char *source, uint32_t line);
/* The members self, total, self_samples and total_samples. */
void json_costs(struct json *json, struct cost self, struct cost total);
/* A number as one, and an address as text, which readers would round. @field may be NULL. */
void json_field(struct json *json, const char *key, const struct sink_field *field);
/* RFC 3339 in UTC, since readers of JSON round numbers as large as ns since the epoch. */
void json_time(struct json *json, const char *key, uint64_t wall_time);
/* The members that tell of samples, losses and stacks. */
void json_accounts(struct json *json, const struct profile_event *event);

#endif
