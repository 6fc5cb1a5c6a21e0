// SPDX-License-Identifier: GPL-2.0-only
#include "report/parts.h"

#include <stdarg.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "profile/fields.h"

#define AMOUNT_COLUMNS 10
#define SHARE_COLUMNS 6

static void switch_style(const struct page *page, const char *style, bool on)
{
	if (page->colour && *style)
		fprintf(page->file, "\033[%sm", on ? style : "0");
}

void page_put(const struct page *page, const char *style, const char *text)
{
	switch_style(page, style, true);
	fputs(text, page->file);
	switch_style(page, style, false);
}

/* From @column on, and then from @indent. A word keeps at most @longest columns. */
static void wrap(const struct page *page, size_t column, size_t indent, size_t longest,
		 const char *style, const char *text)
{
	switch_style(page, style, true);
	while (*text) {
		size_t spaces = strspn(text, " ");
		AUTO_FREE char *whole = xstrndup(text + spaces, strcspn(text + spaces, " "));
		AUTO_FREE char *word = text_shorten(whole, longest);

		text += spaces + strlen(whole);
		if (page->width && column > indent &&
		    column + spaces + text_width(word) > page->width) {
			fprintf(page->file, "\n%*s", (int)indent, "");
			column = indent;
			spaces = 0;
		}
		fprintf(page->file, "%*s%s", (int)spaces, "", word);
		column += spaces + text_width(word);
	}
	switch_style(page, style, false);
	fputc('\n', page->file);
}

void page_wrap(const struct page *page, size_t indent, const char *style, const char *text)
{
	wrap(page, indent, indent, SIZE_MAX, style, text);
}

void page_fit(const struct page *page, size_t indent, const char *style, const char *bytes)
{
	AUTO_FREE char *safe = text_safe(bytes);

	wrap(page, 0, indent, page->width > indent ? page->width - indent : SIZE_MAX, style, safe);
}

size_t page_name(const struct page *page, const char *style, const char *bytes, const char *suffix,
		 size_t room)
{
	size_t suffix_width = text_width(suffix);
	AUTO_FREE char *safe = text_safe(bytes);
	AUTO_FREE char *shown = text_shorten(safe, room > suffix_width ? room - suffix_width : 1);

	page_put(page, style, shown);
	if (*suffix)
		page_put(page, STYLE_DIM, suffix);
	return text_width(shown) + suffix_width;
}

void page_note(const struct page *page, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = text_format(format, arguments);
	va_end(arguments);
	fputc('\n', page->file);
	page_fit(page, 0, STYLE_DIM, text);
}

void page_cut_note(const struct page *page, const struct view_options *options, size_t shown,
		   size_t count, const char *things)
{
	if (shown < count)
		page_note(page, "%s of %s %s; %s 0 shows more", units_count(shown).text,
			  units_count(count).text, things,
			  options->limit && shown == options->limit ? "--limit" : "--min-percent");
}

void page_function(const struct page *page, const struct profile *profile, uint32_t function)
{
	AUTO_FREE char *title = xasprintf("%s in %s", profile->functions.items[function].name,
					  profile_file_of(profile, function)->name);

	page_name(page, STYLE_BOLD, title, "", page->width ?: SIZE_MAX);
	fputc('\n', page->file);
}

bool is_within_limits(const struct selection *selection, const struct view_options *options,
		      size_t shown, uint64_t weight)
{
	return (!options->limit || shown < options->limit) &&
	       weight >= selection_threshold(selection, options->min_percent);
}

size_t count_shown_rows(const struct selection *selection, const struct view_options *options,
			const void *rows, size_t count, size_t row_size, size_t weight_offset)
{
	for (size_t shown = 0; shown < count; shown++) {
		const uint64_t *weight = rows + shown * row_size + weight_offset;

		if (!is_within_limits(selection, options, shown, *weight))
			return shown;
	}
	return count;
}

int compare_costs(struct cost self, struct cost total, struct cost other_self,
		  struct cost other_total, bool by_total)
{
	int selves = (self.weight < other_self.weight) - (self.weight > other_self.weight);
	int totals = (total.weight < other_total.weight) - (total.weight > other_total.weight);

	return by_total ? totals ?: selves : selves ?: totals;
}

static struct cost_text cost_columns(const char *style, const char *amount, const char *share)
{
	struct cost_text cost = { .style = style };

	snprintf(cost.text, sizeof(cost.text), "%*s %*s", AMOUNT_COLUMNS, amount, SHARE_COLUMNS,
		 share);
	return cost;
}

struct cost_text cost_title(const char *title)
{
	return cost_columns(STYLE_BOLD, title, "%");
}

struct cost_text cost_text(const struct selection *selection, uint64_t weight, bool stressed)
{
	const char *style = STYLE_PLAIN;

	if (!weight)
		return cost_columns(STYLE_DIM, "-", "-");
	if (stressed && weight >= selection_threshold(selection, 10))
		style = STYLE_HOT;
	else if (stressed && weight >= selection_threshold(selection, 2))
		style = STYLE_WARM;
	return cost_columns(style, selection_amount(selection, weight).text,
			    units_percent(weight, selection->weight).text);
}

void page_cost_titles(const struct page *page, const char *first, const char *second)
{
	AUTO_FREE char *titles =
		xasprintf("%s  %s  ", cost_title(first).text, cost_title(second).text);

	page_put(page, STYLE_BOLD, titles);
}

void page_cost(const struct page *page, const struct selection *selection, uint64_t weight,
	       bool stressed)
{
	struct cost_text cost = cost_text(selection, weight, stressed);

	page_put(page, cost.style, cost.text);
	fputs("  ", page->file);
}

const char *frame_suffix(const struct profile_file *file, bool inlined)
{
	if (inlined)
		return INLINED_SUFFIX;
	return file && file->kind == OBJECT_KERNEL ? " [k]" : "";
}

const char *style_of(const struct profile_file *file)
{
	if (file->kind == OBJECT_KERNEL)
		return STYLE_KERNEL;
	if (file->kind == OBJECT_STATE)
		return STYLE_STATE;
	return file->kind == OBJECT_JIT || file->kind == OBJECT_LANGUAGE ? STYLE_JIT : STYLE_PLAIN;
}

void json_function(struct json *json, const char *name, const struct profile_file *file)
{
	json_string(json, "name", name);
	json_string(json, "file", file->path);
	json_string(json, "kind", profile_kind_name(file->kind));
}

void json_call(struct json *json, const char *name, const struct profile_file *file,
	       enum call_kind kind)
{
	if (file) {
		json_function(json, name, file);
	} else {
		json_string(json, "name", name);
		json_null(json, "file");
		json_string(json, "kind", kind == CALL_COMM ? "comm" : "truncated");
	}
	json_bool(json, "inlined", kind == CALL_INLINED);
}

void json_line(struct json *json, const char *source, uint32_t line)
{
	json_string(json, "source", *source ? source : NULL);
	if (line)
		json_uint(json, "line", line);
	else
		json_null(json, "line");
}

void json_costs(struct json *json, struct cost self, struct cost total)
{
	json_uint(json, "self", self.weight);
	json_uint(json, "total", total.weight);
	json_uint(json, "self_samples", self.samples);
	json_uint(json, "total_samples", total.samples);
}

void json_time(struct json *json, const char *key, uint64_t wall_time)
{
	time_t seconds = (time_t)(wall_time / NS_PER_SECOND);
	AUTO_FREE char *text = NULL;
	char date[32];
	struct tm utc;

	strftime(date, sizeof(date), "%FT%T", gmtime_r(&seconds, &utc));
	text = xasprintf("%s.%09lluZ", date, wall_time % NS_PER_SECOND);
	json_string(json, key, text);
}

void json_accounts(struct json *json, const struct profile_event *event)
{
	json_uint(json, "samples", event->samples);
	json_uint(json, "lost", profile_lost(event));
	json_uint(json, "missed", event->totals.missed);
	json_uint(json, "missed_returns", event->totals.missed_returns);
	json_uint(json, "throttled", event->totals.throttled);
	json_object(json, "user_stacks");
	json_uint(json, "complete", event->stacks.complete);
	json_uint(json, "guessed", event->stacks.guessed);
	json_uint(json, "truncated", event->stacks.truncated);
	json_uint(json, "in_kernel", event->stacks.in_kernel);
	json_uint(json, "by_frame_pointer", event->stacks.by_frame_pointer);
	json_uint(json, "stitched", event->stacks.stitched);
	json_uint(json, "left_unstitched", event->stacks.unstitched);
	json_object_end(json);
	json_uint(json, "without_user_stack", event->stacks.absent);
	json_uint(json, "truncated_kernel_stacks", event->stacks.kernel_truncated);
}

void json_field(struct json *json, const char *key, const struct sink_field *field)
{
	AUTO_FREE char *text = field ? field_text(field) : NULL;

	if (field && field->kind == KSONDE_FIELD_SIGNED)
		json_int(json, key, (int64_t)field->number);
	else if (field && field->kind == KSONDE_FIELD_UNSIGNED)
		json_uint(json, key, field->number);
	else
		json_string(json, key, text);
}
