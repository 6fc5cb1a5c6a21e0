// SPDX-License-Identifier: GPL-2.0-only
/* From the module's readings to what stat prints. */
#include "kselftest_harness.h"
#include "lib/json_path.h"
#include "lib/run.h"
#include "stat/history.h"

#define MS 1000000ULL
#define EXACT(value)          \
	{                     \
		value, MS, MS \
	}

static struct counts counts_of(const char *names)
{
	struct events *events = xcalloc(1, sizeof(*events));

	events->paths.pmus = scratch_directory();
	if (events_parse(events, names))
		abort();
	return (struct counts){ "job", KSONDE_MODE_COUNT, events };
}

/* A run of 2 ms. */
#define add_run(counts, ...)                                               \
	({                                                                 \
		static struct count_reading readings_[] = { __VA_ARGS__ }; \
		struct count_span *span_ = vector_add(&(counts)->spans);   \
		span_->elapsed_ns = 2 * MS;                                \
		vector_add(&span_->rows)->readings = readings_;            \
	})

static char *render(const struct counts *counts, bool as_json)
{
	char *text;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	if (as_json) {
		CLEANUP(json_destroy_cleanup) struct json *json = json_create(file);

		counts_json(json, counts);
	} else {
		counts_text(&(struct page){ file }, counts);
	}
	fclose(file);
	return text;
}

TEST(the_summary_has_sums_parts_and_rates)
{
	struct counts counts = counts_of("task-clock,cycles,instructions,cs");

	events_split((struct events *)counts.events);
	add_run(&counts, EXACT(MS), EXACT(2000000), EXACT(1000000), EXACT(5000000), EXACT(1000000),
		EXACT(3));
	EXPECT_STREQ("Counts for job\n"
		     "\n"
		     "          1.000 ms  task-clock    0.50 CPUs\n"
		     "         3,000,000  cycles        3.00 GHz\n"
		     "         2,000,000    user        66.7%\n"
		     "         1,000,000    kernel      33.3%\n"
		     "         6,000,000  instructions  2.00 per cycle\n"
		     "         5,000,000    user        83.3%, 2.50 per cycle\n"
		     "         1,000,000    kernel      16.7%, 1.00 per cycle\n"
		     "                 3  cs            1.50 k per second\n"
		     "\n"
		     "          2.000 ms  elapsed\n",
		     render(&counts, false));
}

TEST(a_multiplexed_count_is_scaled_and_marked_with_its_share)
{
	struct counts counts = counts_of("branches,branch-misses");
	yajl_val root;

	add_run(&counts, { 1000, 4 * MS, MS }, EXACT(40));
	EXPECT_CONTAINS(render(&counts, false), " ~4,000  branches");
	EXPECT_CONTAINS(render(&counts, false), "(estimate from 25.0% of the time)\n");
	EXPECT_CONTAINS(render(&counts, false), " 40  branch-misses  1.00% of branches\n");
	root = json_parse(render(&counts, true));
	EXPECT_STREQ("estimate", json_string_at(root, "events/0/status"));
	EXPECT_EQ(4000, json_integer_at(root, "events/0/count"));
	EXPECT_EQ(1000, json_integer_at(root, "events/0/raw_count"));
	EXPECT_TRUE(json_number_at(root, "events/0/share") == 0.25);
}

TEST(only_a_true_zero_is_shown_as_zero)
{
	struct counts counts = counts_of("cycles,instructions,cs");
	yajl_val root;

	counts.events->list.items[0].missing = xstrdup("no PMU");
	add_run(&counts, {}, { 0, MS, 0 }, {});
	EXPECT_CONTAINS(render(&counts, false), "     not supported  cycles\n"
						"       not counted  instructions\n"
						"                 0  cs\n");
	root = json_parse(render(&counts, true));
	EXPECT_TRUE(YAJL_IS_NULL(json_find(root, "events/status=not_supported/count")));
	EXPECT_TRUE(YAJL_IS_NULL(json_find(root, "events/status=not_counted/count")));
	EXPECT_EQ(0, json_integer_at(root, "events/status=exact/count"));
}

TEST(a_count_keeps_all_64_bits)
{
	struct counts counts = counts_of("cycles");

	add_run(&counts, EXACT(UINT64_MAX - 2));
	EXPECT_CONTAINS(render(&counts, false), "18,446,744,073,709,551,613  cycles");
	EXPECT_CONTAINS(render(&counts, true), "\"count\": 18446744073709551613");
}

TEST(runs_give_a_mean_and_a_standard_deviation)
{
	struct counts counts = counts_of("cs");
	yajl_val root;

	add_run(&counts, EXACT(90));
	add_run(&counts, EXACT(100));
	add_run(&counts, EXACT(110));
	EXPECT_CONTAINS(render(&counts, false), "Mean of 3 runs of job");
	EXPECT_CONTAINS(render(&counts, false), " 100  cs        ± 10.00%");
	root = json_parse(render(&counts, true));
	EXPECT_TRUE(json_number_at(root, "events/0/spread/stddev") == 10);
	EXPECT_EQ(90, json_integer_at(root, "events/0/spread/min"));
	EXPECT_EQ(110, json_integer_at(root, "events/0/counts/2"));
}

TEST(a_scaled_event_is_shown_in_its_unit)
{
	struct counts counts = counts_of("r1");

	counts.events->list.items[0].scale = 0.25;
	counts.events->list.items[0].scaled_unit = xstrdup("Joules");
	add_run(&counts, EXACT(10));
	EXPECT_CONTAINS(render(&counts, false), "2.500 Joules  r1");
}

static struct count_history history_of(struct counts *counts, unsigned int sources)
{
	vector_extend(&((struct events *)counts->events)->event_of_source, sources);
	return (struct count_history){ counts->events, counts->mode, true };
}

#define update(history, ...)                                                              \
	({                                                                                \
		struct ksonde_count rows_[] = { __VA_ARGS__ };                            \
		count_history_update(history, &(count_list){ rows_, ARRAY_SIZE(rows_) }); \
	})

TEST(a_task_that_moves_between_core_types_is_counted_exactly)
{
	struct counts counts = counts_of("cycles");
	struct count_history history = history_of(&counts, 2);

	counts.events->list.items[0].is_hybrid = true;
	update(&history, { 300, 4 * MS, 3 * MS - 50 }, { 70, 4 * MS, MS, .source = 1 });
	count_history_since(&history, MARK_RUN, vector_add(&counts.spans));
	EXPECT_CONTAINS(render(&counts, false), " 370  cycles\n");
}

TEST(threads_keep_their_rows_through_exit_and_tid_reuse)
{
	struct counts counts = counts_of("cs");
	struct count_history history;
	struct count_span interval = {};

	counts.mode = KSONDE_MODE_COUNT_PER_THREAD;
	history = history_of(&counts, 1);
	update(&history, { 5, MS, MS, .thread = 1, .pid = 7, .tid = 8, .comm = "gone\033[2J" });
	count_history_mark(&history, MARK_INTERVAL);
	update(&history, { 20, MS, MS, .thread = 2, .pid = 8, .tid = 8, .comm = "new" });
	update(&history, { 30, 2 * MS, 2 * MS, .thread = 2, .pid = 8, .tid = 8, .comm = "new" });

	count_history_since(&history, MARK_INTERVAL, &interval);
	EXPECT_EQ(1, interval.rows.count);
	count_history_since(&history, MARK_RUN, vector_add(&counts.spans));
	EXPECT_CONTAINS(render(&counts, false), "      pid      tid  name             cs\n"
						"        8        8  new              30\n"
						"        7        8  gone\\x1b[2J       5\n"
						"\n"
						"                35  cs\n");
}

TEST_HARNESS_MAIN
