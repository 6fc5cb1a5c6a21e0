// SPDX-License-Identifier: GPL-2.0-only
/* The summary: a line for each figure, then the times. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"
#include "report/parts.h"
#include "stat/counts.h"

#define AMOUNT_COLUMNS 18
#define SPREAD_COLUMNS 8

struct summary {
	const struct page *page;
	bool has_spread;
	size_t name_columns;
};

struct line {
	struct units_text amount;
	const char *style;
	const char *name;
	const struct count_spread *spread; /* or NULL */
	char remark[96];
	char warning[64];
};

static void print_line(const struct summary *summary, const struct line *line)
{
	const struct count_spread *spread = summary->has_spread ? line->spread : NULL;
	const struct page *page = summary->page;
	AUTO_FREE char *name = text_safe(line->name);
	/* Spaces that are owed, so that no line ends in any. */
	int gap = (int)(summary->name_columns - text_width(name)) + 2;

	fprintf(page->file, "%*s", MAX(AMOUNT_COLUMNS - (int)strlen(line->amount.text), 0), "");
	page_put(page, line->style, line->amount.text);
	fprintf(page->file, "  %s", name);
	if (spread && spread->mean > 0) {
		fprintf(page->file, "%*s± %5.2Lf%%", gap, "",
			100 * spread->deviation / spread->mean);
		gap = 2;
	} else if (summary->has_spread) {
		gap += SPREAD_COLUMNS + 2;
	}
	if (*line->remark) {
		fprintf(page->file, "%*s", gap, "");
		page_put(page, STYLE_DIM, line->remark);
		gap = 2;
	}
	if (*line->warning) {
		fprintf(page->file, "%*s", gap, "");
		page_put(page, STYLE_WARM, line->warning);
	}
	fputc('\n', page->file);
}

static bool is_part(const struct count_result *result)
{
	return result->event->part != EVENT_WHOLE && !result->is_sum;
}

static const char *name_of(const struct count_result *result)
{
	if (!is_part(result))
		return result->name;
	return result->event->part == EVENT_USER_PART ? "  user" : "  kernel";
}

static void write_remark(struct line *line, const struct count_result *result)
{
	const struct count_result *sum = result - (result->event->part - EVENT_WHOLE);
	struct units_text number = units_rounded(count_rounded(result->rate));
	const struct count_rate *kind = result->rate_kind;
	size_t length = 0;

	if (is_part(result) && sum->quality <= COUNT_ESTIMATE) {
		length = snprintf(line->remark, sizeof(line->remark), "%s",
				  units_percent(count_rounded(result->spread.mean),
						count_rounded(sum->spread.mean))
					  .text);
		/* Beside the share, only a ratio to another event adds anything. */
		if (kind && !strcmp(kind->key, "per_second"))
			return;
	}
	if (!kind || !result->spread.most)
		return;
	if (result->rate < 100)
		snprintf(number.text, sizeof(number.text), "%.2f", result->rate);
	snprintf(line->remark + length, sizeof(line->remark) - length, "%s%s%s", length ? ", " : "",
		 number.text, kind->words);
}

static void print_figure(const struct summary *summary, const struct count_result *result)
{
	const struct count_reading *reading = &result->reading;
	bool has_count = result->quality <= COUNT_ESTIMATE;
	struct line line = {
		.amount = count_text(result),
		.style = is_part(result) ? STYLE_PLAIN : STYLE_BOLD,
		.name = name_of(result),
		.spread = has_count ? &result->spread : NULL,
	};

	if (!has_count)
		line.style = STYLE_DIM;
	write_remark(&line, result);
	if (result->quality == COUNT_INCOMPLETE)
		snprintf(line.warning, sizeof(line.warning), "(incomplete)");
	if (result->quality == COUNT_ESTIMATE)
		snprintf(line.warning, sizeof(line.warning), "(estimate from %.8s of the time)",
			 units_percent(reading->running_ns, reading->enabled_ns).text);
	print_line(summary, &line);
}

static void print_time(const struct summary *summary, const char *name,
		       const struct count_spread *spread)
{
	struct line line = { count_milliseconds(spread->mean), STYLE_BOLD, name, spread };

	if (summary->has_spread)
		snprintf(line.remark, sizeof(line.remark), "%s to %s",
			 units_duration(spread->least).text, units_duration(spread->most).text);
	print_line(summary, &line);
}

static void print_title(const struct page *page, const struct counts *counts)
{
	AUTO_FREE char *lead = counts->spans.count > 1 ?
				       xasprintf("Mean of %zu runs of ", counts->spans.count) :
				       xstrdup("Counts for ");
	size_t used = strlen(lead);

	fputs(lead, page->file);
	page_name(page, STYLE_BOLD, counts->target, "",
		  page->width ? MAX(page->width, used + MIN_NAME_COLUMNS) - used : SIZE_MAX);
	fputs("\n\n", page->file);
}

/* Whether @result is a part of a sum that has said all there is to say. */
static bool is_redundant(const struct count_result *result)
{
	return is_part(result) && result->quality > COUNT_ESTIMATE;
}

void counts_text(const struct page *page, const struct counts *counts)
{
	CLEANUP(count_results_clear) count_results results = counts_results(counts, COUNT_ALL_ROWS);
	struct summary summary = { page, counts->spans.count > 1, strlen("  kernel") };
	struct count_times times = counts_times(counts);

	count_results_add_rates(&results, (double)times.elapsed.mean);
	vector_for_each(result, &results) {
		AUTO_FREE char *name = text_safe(name_of(result));

		summary.name_columns = MAX(summary.name_columns, text_width(name));
	}
	print_title(page, counts);
	if (counts->mode != KSONDE_MODE_COUNT) {
		counts_table(page, counts);
		fputc('\n', page->file);
	}
	vector_for_each(result, &results)
		if (!is_redundant(result))
			print_figure(&summary, result);
	fputc('\n', page->file);
	print_time(&summary, "elapsed", &times.elapsed);
	if (times.has_cpu_times) {
		print_time(&summary, "user", &times.user);
		print_time(&summary, "system", &times.system);
	}
}
