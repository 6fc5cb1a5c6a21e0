// SPDX-License-Identifier: GPL-2.0-only
/* The page of export -f html, in a browser. Starting one takes seconds, so there are few cases. */
#include "lib/browser.h"
#include "lib/fakes/synthetic.h"
#include "lib/json_path.h"
#include "lib/run.h"

#include "kselftest_harness.h"

#define HOSTILE "a;\"'</script><img src=x onerror=alert(1)><!--&amp;\033[2J\n\xff"
#define HOSTILE_SHOWN "a;\"'</script><img src=x onerror=alert(1)><!--&amp;\\x1b[2J\\x0a\\xff"

#define NAMES "#function-rows .name"
#define CHOSEN_ROW "#function-rows [aria-selected=true] td"
#define LANE ".lane canvas"
#define FLAMES "#flame-canvas"
/* The middle of a row of the flame graph, in pixels. */
#define DEPTH(row) (19 * (row) + 9)

#define EXPECT_TEXT(expected, selector)                         \
	do {                                                    \
		char *found_ = browser_text(browser, selector); \
		EXPECT_STREQ(expected, found_);                 \
	} while (0)

static void repeat(struct synthetic *recording, int times, const char *stack)
{
	while (times--)
		synthetic_sample(recording, stack, SYNTHETIC_MS);
}

/* One second: the thread app parses for 300 ms and reads for 500, and then worker sorts. */
static void write_run(void)
{
	struct synthetic recording = synthetic_start("ksonde.data");

	scratch_file("app.c", "one\ntwo\nthree\nif (a < b)\nfive\nsix\nseven\neight\n");
	repeat(&recording, 200, "main parse@4");
	repeat(&recording, 100, "main parse@4 parse c:memcpy");
	repeat(&recording, 500, "main run c:read k:vfs_read");
	synthetic_thread(&recording, "worker", "");
	recording.next.user_end = KSONDE_END_NO_INFO;
	repeat(&recording, 200, "sort c:memcpy");
	recording.sink->totals(recording.sink, &(struct sink_totals){ .accounts.lost = { 250 } });
	recording.sink->notice(recording.sink, "250 samples were lost");
	synthetic_finish(&recording);
}

static void export_and_open(struct __test_metadata *_metadata, struct browser *browser,
			    const char *options)
{
	ASSERT_STATUS(0, run_shell("ksonde export -o page.html --source-dir . %s", options));
	browser_open(browser, scratch_path("page.html"));
}

/* Red, green and blue. */
static char *colour_at(struct browser *browser, const char *canvas, double x, int y)
{
	return browser_value(
		browser,
		"(c => c.getContext('2d').getImageData(c.width * %f, %d, 1, 1).data.slice(0, 3))%s'%s'))",
		x, y, "(document.querySelector(", canvas);
}

static void check_facts_and_sorting(struct __test_metadata *_metadata, struct browser *browser)
{
	EXPECT_TEXT("app", "#title");
	EXPECT_TEXT("1.00 s|1,000|250 (20.0%)|20.0%", "#figures dd");
	EXPECT_TEXT("250 samples were lost", "#notices li");
	EXPECT_TEXT("app|100|1.00 s|app|100|800 ms|worker|101|200 ms", "#lanes button > *");
	EXPECT_TEXT("app", ".process b");
	EXPECT_TEXT("500 ms 50.0%|500 ms 50.0%|vfs_read|[kernel]",
		    "#function-rows tr:first-child td");
	EXPECT_CONTAINS(browser_text(browser, NAMES), "vfs_read|memcpy|parse|main|");
	browser_click(browser, "#by-name");
	EXPECT_TEXT("main|memcpy|parse|read|run|sort|vfs_read", NAMES);
	browser_click(browser, "#by-name");
	EXPECT_TEXT("vfs_read|sort|run|read|parse|memcpy|main", NAMES);
	browser_click(browser, "#by-total");
	EXPECT_TEXT("main", "#function-rows tr:first-child .name");
	browser_click(browser, "#by-self");
	browser_click(browser, "#show-facts");
	EXPECT_CONTAINS(browser_text(browser, "dialog[open] pre"), "testbed");
	browser_press(browser, "Escape");
	EXPECT_TEXT("", "dialog[open]");
}

static void check_selecting(struct __test_metadata *_metadata, struct browser *browser)
{
	const char *accent = "98,66,214";

	browser_click_at(browser, FLAMES, 0.1, DEPTH(3));
	EXPECT_TEXT("parse", "#selected");
	/* Its recursion counts once. */
	EXPECT_TEXT("200 ms 20.0%|300 ms 30.0%|parse|app", CHOSEN_ROW);
	EXPECT_TEXT("300 ms 30.0%|main", "#callers td");
	EXPECT_TEXT("100 ms 10.0%|memcpy", "#callees td");
	EXPECT_TEXT("|3|three|200 ms 20.0%|4|if (a < b)||5|five", "#lines td");
	EXPECT_TEXT("app.c (app.c is newer than the recording)", "#lines-title");
	/* It was zoomed to the whole width, and is marked while it ran. */
	EXPECT_STREQ(accent, colour_at(browser, FLAMES, 0.95, DEPTH(3)));
	EXPECT_STREQ(accent, colour_at(browser, LANE, 0.1, 18));
	EXPECT_STRNE(accent, colour_at(browser, LANE, 0.5, 18));
	browser_click(browser, "#unzoom");
	EXPECT_STRNE(accent, colour_at(browser, FLAMES, 0.7, DEPTH(3)));

	browser_click(browser, "#callees tr:last-child");
	EXPECT_TEXT("300 ms 30.0%|300 ms 30.0%|memcpy|libc.so.6", CHOSEN_ROW);
	EXPECT_TEXT("sort|parse", "#callers .name");
	EXPECT_STREQ(accent, colour_at(browser, FLAMES, 0.95, DEPTH(4)));

	browser_click(browser, "#invert");
	browser_click_at(browser, FLAMES, 0.6, DEPTH(2));
	EXPECT_TEXT("sort", "#selected");
	browser_click(browser, "#invert");
	browser_press(browser, "Escape");
	EXPECT_TEXT("", CHOSEN_ROW);
}

static void check_searching(struct __test_metadata *_metadata, struct browser *browser)
{
	browser_type(browser, "/pars|memc");
	EXPECT_TEXT("memcpy|parse", NAMES);
	EXPECT_TEXT("50.0% matches", "#matches");
	browser_type(browser, "(");
	EXPECT_TEXT("No match", "#function-rows td");
	browser_press(browser, "Escape");
	EXPECT_TEXT("", "#matches");
}

static void check_filtering(struct __test_metadata *_metadata, struct browser *browser)
{
	browser_drag(browser, LANE, 0.7, 0.4);
	EXPECT_TEXT("vfs_read|main|read|run", NAMES);
	EXPECT_CONTAINS(browser_text(browser, "#filter"),
			"400 ms to 700 ms (300 ms) · 300 of 1,000");
	browser_click_at(browser, FLAMES, 0.1, DEPTH(3));
	EXPECT_TEXT("run", "#selected");
	browser_click(browser, "#magnify");
	browser_drag(browser, LANE, 0.1, 0.5);
	EXPECT_CONTAINS(browser_text(browser, "#filter"), "430 ms to 550 ms");
	browser_click(browser, "#unmagnify");
	EXPECT_CONTAINS(browser_text(browser, "#filter"), "430 ms to 550 ms");
	browser_drag(browser, "#axis", 0.1, 0.2);
	EXPECT_TEXT("Filtered: 100 ms to 200 ms (100 ms). That leaves 100 ms in 100 samples.",
		    "#active");
	browser_click(browser, "#clear-filter");
	browser_click(browser, ".lane:last-child button");
	EXPECT_TEXT("memcpy|sort", NAMES);
	browser_click(browser, "#clear-filter");
}

static void check_keyboard(struct __test_metadata *_metadata, struct browser *browser)
{
	for (int i = 0; i < 4; i++)
		browser_press(browser, "Tab");
	browser_press(browser, "+");
	browser_press(browser, "ArrowRight");
	EXPECT_CONTAINS(browser_text(browser, "#filter"), "0.500 s to 1.000 s");
	browser_press(browser, "Escape");
	for (int i = 0; i < 4; i++)
		browser_press(browser, "Tab");
	for (int i = 0; i < 3; i++)
		browser_press(browser, "ArrowDown");
	EXPECT_TEXT("run", "#selected");
	browser_press(browser, "ArrowLeft");
	EXPECT_TEXT("parse", "#selected");
	for (int i = 0; i < 5; i++)
		browser_press(browser, "Tab");
	browser_press(browser, "ArrowUp");
	EXPECT_TEXT("memcpy", "#selected");
}

static void check_themes(struct __test_metadata *_metadata, struct browser *browser)
{
	const char *ground = "getComputedStyle(document.body).backgroundColor";

	browser_prefer_dark(browser, true);
	EXPECT_STREQ("rgb(17, 19, 24)", browser_value(browser, "%s", ground));
	browser_press(browser, "t");
	EXPECT_STREQ("rgb(241, 242, 245)", browser_value(browser, "%s", ground));
}

TEST(all_panels_follow_the_mouse_and_the_keys)
{
	struct browser *browser = browser_start();

	write_run();
	export_and_open(_metadata, browser, "");
	check_facts_and_sorting(_metadata, browser);
	check_selecting(_metadata, browser);
	check_searching(_metadata, browser);
	check_filtering(_metadata, browser);
	export_and_open(_metadata, browser, "");
	check_keyboard(_metadata, browser);
	check_themes(_metadata, browser);
	browser_stop(browser);
}

#define FIRST_PLACE "a-library-with-a-long-name-of-its-own.so+0x1100"
#define SECOND_PLACE "a-library-with-a-long-name-of-its-own.so+0x2200"

/* Two towers of 40 frames, two names that differ only at their ends, and many light functions. */
static void write_crowd(void)
{
	struct synthetic recording = synthetic_start("ksonde.data");

	for (int side = 0; side < 2; side++) {
		const char *tower = "main";

		for (int depth = 3; depth <= 40; depth++)
			tower = xasprintf("%s %c%d", tower, 'l' + side, depth);
		repeat(&recording, 1000, tower);
	}
	repeat(&recording, 200, "main " FIRST_PLACE);
	repeat(&recording, 200, "main " SECOND_PLACE);
	for (int i = 0; i < 300; i++)
		repeat(&recording, 1, xasprintf("main straw%d", i));
	synthetic_finish(&recording);
}

/* Of the flame graph as it is drawn next, those that match @pattern: "TEXT OPACITY|...". */
static char *labels(struct browser *browser, const char *pattern)
{
	return browser_value(
		browser,
		"(() => { const seen = new Set(), brush = CanvasRenderingContext2D.prototype;"
		"const { fillText } = brush;"
		"brush.fillText = function(text) { seen.add(`${text} ${this.globalAlpha}`); };"
		"dispatchEvent(new Event('resize')); brush.fillText = fillText;"
		"return [...seen].filter(label => /%s/.test(label)).sort().join('|'); })()",
		pattern);
}

static void check_labels(struct __test_metadata *_metadata, struct browser *browser)
{
	EXPECT_CONTAINS(labels(browser, "^a-"), "…+0x1100 1|");
	EXPECT_CONTAINS(labels(browser, "^a-"), "…+0x2200 1");
	browser_click_at(browser, FLAMES, 0.5, DEPTH(2));
	browser_type(browser, "/straw");
	EXPECT_STREQ("app 0.5|main 1", labels(browser, "^(app|main) "));
	browser_press(browser, "Escape");
	browser_click(browser, "#unzoom");
}

/* Its first click scrolls the graph, so that the second lands on another frame. */
static void check_double_click(struct __test_metadata *_metadata, struct browser *browser)
{
	const char *scroller = "document.getElementById('flame-scroller')";
	long row = strtol(browser_value(browser, "%s.clientHeight", scroller), NULL, 10) / 19 - 1;

	browser_double_click_at(browser, FLAMES, 0.3, DEPTH(row));
	EXPECT_STRNE("0", browser_value(browser, "%s.scrollTop", scroller));
	EXPECT_TEXT(xasprintf("l%ld", row), "#selected");
	browser_click(browser, "#unzoom");
}

static void check_browser_keys(struct __test_metadata *_metadata, struct browser *browser)
{
	browser_click(browser, "#function-rows tr:first-child");
	EXPECT_CONTAINS(browser_text(browser, "#function-rows tr:last-child"), "more");
	browser_press(browser, "Tab");
	EXPECT_STREQ("callers", browser_value(browser, "document.activeElement.parentNode.id"));
	browser_value(
		browser,
		"addEventListener('keydown', event => window.isTaken = event.defaultPrevented)");
	for (int i = 0; i < 2; i++) {
		browser_value(browser, "document.getElementById('%s').focus()",
			      i ? "tracks" : "flame-scroller");
		browser_press(browser, "ArrowLeft");
		EXPECT_STREQ("true", browser_value(browser, "isTaken"));
		browser_press(browser, "Alt+ArrowLeft");
		EXPECT_STREQ("false", browser_value(browser, "isTaken"));
	}
}

static void check_small_window(struct __test_metadata *_metadata, struct browser *browser)
{
	browser_resize(browser, 1024, 640);
	write_run();
	export_and_open(_metadata, browser, "");
	browser_click(browser, "#function-rows tr:first-child");
	EXPECT_STREQ(
		"read",
		browser_value(
			browser,
			"(r => document.elementFromPoint(r.x + 9, r.bottom - 2)?.textContent)(%s)",
			"document.querySelector('#callers .name').getBoundingClientRect()"));
}

TEST(a_crowded_page_and_a_small_window_stay_usable)
{
	struct browser *browser = browser_start();

	write_crowd();
	export_and_open(_metadata, browser, "");
	check_labels(_metadata, browser);
	check_double_click(_metadata, browser);
	export_and_open(_metadata, browser, "");
	check_browser_keys(_metadata, browser);
	check_small_window(_metadata, browser);
	browser_stop(browser);
}

static void write_hostile(void)
{
	struct synthetic recording = synthetic_start_target("ksonde.data", HOSTILE);
	const struct sink_place place = { HOSTILE, "/" HOSTILE "/app.c", 1 };
	struct sink *sink = recording.sink;

	scratch_file("app.c", "</script><b>\n");
	sink->object(sink, &(struct sink_object){ .path = "/x/<img src=x>" });
	sink->frame(sink, &(struct sink_frame){ SYNTHETIC_UNKNOWN + 1, 0, 0, &place, 1 });
	sink->notice(sink, HOSTILE);
	synthetic_thread(&recording, HOSTILE, HOSTILE);
	synthetic_sample_at(&recording, synthetic_node(&recording, 0, 1), 1);
	synthetic_finish(&recording);
}

/* 100 ms on the CPU, and then a wait of 900 ms. */
static void write_wait(void)
{
	struct synthetic recording = synthetic_start("ksonde.data");

	recording.sink->event(recording.sink,
			      &(struct sink_event){ OFF_CPU_EVENT, "ns", .period = 1 });
	repeat(&recording, 100, "main");
	recording.next.event = 1;
	recording.next.flags |= SINK_SAMPLE_WAIT;
	recording.next.wait = &(struct ksonde_wait){ .reason = KSONDE_WAIT_SLEEPING };
	recording.next.time += 899 * SYNTHETIC_MS;
	synthetic_sample(&recording, "main c:poll", 900 * SYNTHETIC_MS);
	synthetic_finish(&recording);
}

TEST(hostile_names_waits_and_empty_runs_are_shown_as_they_are)
{
	struct browser *browser = browser_start();
	struct synthetic empty = synthetic_start("empty.data");

	write_hostile();
	export_and_open(_metadata, browser, "--unredacted");
	browser_click_at(browser, FLAMES, 0.5, DEPTH(2));
	EXPECT_TEXT(HOSTILE_SHOWN "|" HOSTILE_SHOWN "|" HOSTILE_SHOWN "|" HOSTILE_SHOWN
				  "|" HOSTILE_SHOWN,
		    "#title, #notices li, " NAMES ", #selected, #callers .name");
	EXPECT_TEXT("<img src=x>|</script><b>", "td.file, #lines .code");
	EXPECT_STREQ("0 4",
		     browser_value(browser,
				   "`${document.images.length} ${document.scripts.length}`"));

	write_wait();
	export_and_open(_metadata, browser, "-e cpu-clock");
	EXPECT_TEXT("This shows only cpu-clock; the recording also has off-cpu", "#notices li");
	export_and_open(_metadata, browser, "--wall");
	EXPECT_TEXT("", "#notices li");
	browser_drag(browser, LANE, 0.4, 0.7);
	EXPECT_TEXT("300 ms 100.0%|300 ms 100.0%|[sleeping]|[scheduler]",
		    "#function-rows tr:first-child td");

	synthetic_finish(&empty);
	export_and_open(_metadata, browser, "empty.data");
	browser_click_at(browser, FLAMES, 0.5, DEPTH(0));
	browser_type(browser, "i");
	EXPECT_TEXT("No samples", "#function-rows td");
	browser_stop(browser);
}

static void go_back(struct browser *browser)
{
	browser_value(browser, "new Promise(done => { %s; history.back(); })",
		      "addEventListener('popstate', () => setTimeout(done), { once: true })");
}

/* In a fresh document, as whoever is sent the link. */
static void follow_link(struct browser *browser, const char *hash)
{
	browser_open(browser, scratch_file("other.html", ""));
	browser_open(browser, xasprintf("%s%s", scratch_path("page.html"), hash));
}

static void check_events(struct __test_metadata *_metadata, struct browser *browser)
{
	write_wait();
	export_and_open(_metadata, browser, "--comm app");
	EXPECT_TEXT("CPU|Waits|Wall time", "#events button");
	EXPECT_TEXT("main", NAMES);
	EXPECT_TEXT("Filtered: exported with --comm app. That leaves 100 ms in 100 samples.",
		    "#active");
	browser_click(browser, "#events :nth-child(2)");
	EXPECT_TEXT("900 ms", "#figures :first-child > dd");
	EXPECT_TEXT("Where it waited|900 ms 100.0%|main|sleeping in poll", "#selected, #lines td");
	browser_click(browser, "#function-rows tr:first-child");
	EXPECT_CONTAINS(browser_text(browser, "#lines td"), "A wait has no source line");
	browser_click(browser, "#events :nth-child(3)");
	follow_link(browser, browser_value(browser, "location.hash"));
	EXPECT_TEXT("Wall time", "#events [aria-pressed=true]");
	EXPECT_TEXT("1.00 s", "#figures :first-child > dd");
	browser_click(browser, "#events :nth-child(1)");
	go_back(browser);
	EXPECT_TEXT("1.00 s", "#figures :first-child > dd");
}

static void check_links(struct __test_metadata *_metadata, struct browser *browser)
{
	const char *seen =
		"#active, #selected, #selected-cost, #matches, #unzoom:not([hidden]), " NAMES;
	char *steps[4];

	write_run();
	export_and_open(_metadata, browser, "");
	steps[0] = browser_text(browser, seen);
	browser_drag(browser, LANE, 111.0 / 1100, 661.0 / 1100);
	steps[1] = browser_text(browser, seen);
	browser_click(browser, ".lane button");
	steps[2] = browser_text(browser, seen);
	browser_click_at(browser, FLAMES, 0.1, DEPTH(3));
	steps[3] = browser_text(browser, seen);
	browser_type(browser, "/memc");
	for (size_t step = ARRAY_SIZE(steps); step--;) {
		EXPECT_STRNE(steps[step], browser_text(browser, seen));
		if (step == ARRAY_SIZE(steps) - 1)
			scratch_file("link", browser_value(browser, "location.hash"));
		go_back(browser);
		EXPECT_TEXT(steps[step], seen);
	}
	follow_link(browser, run_shell("cat link").out);
	EXPECT_TEXT(
		"Filtered: 101 ms to 601 ms (500 ms) · 1 of 2 lanes. That leaves 500 ms in 500 samples.|"
		"20.0% matches|Reset zoom|memcpy|parse|total 200 ms (40.0%) · self 100 ms (20.0%) · 50.0% of it recursive",
		seen);
	follow_link(browser, "#event=x&range=9-1&magnified=a&threads=7&zoom=zz.-&function=y");
	EXPECT_TEXT(steps[0], seen);
}

static void check_comparison(struct __test_metadata *_metadata, struct browser *browser)
{
	struct synthetic recording = synthetic_start("later.data");

	repeat(&recording, 600, "main parse");
	repeat(&recording, 500, "main run c:read k:vfs_read");
	repeat(&recording, 100, "main <img/src=x>");
	synthetic_finish(&recording);
	ASSERT_STATUS(0, run_shell("ksonde diff ksonde.data later.data -o diff.html"));
	browser_open(browser, scratch_path("diff.html"));
	EXPECT_TEXT("ksonde.data → later.data|1.00 s|1.20 s|+200 ms (+20.0%)",
		    "#title, #figures dd");
	EXPECT_TEXT("+400 ms +40.0%|grew|200 ms|600 ms|parse|app", CHOSEN_ROW);
	EXPECT_TEXT("memcpy", "tr.shrank .name");
	EXPECT_TEXT("run|read|vfs_read", "#calls .noise");
	EXPECT_STREQ("0", browser_value(browser, "document.images.length"));
	browser_click(browser, "#calls .noise");
	EXPECT_TEXT("all|main|run|read|vfs_read", "#calls div");
	browser_click(browser, "#unzoom");
	EXPECT_TEXT("[truncated]|sort|memcpy|parse|memcpy", "#calls .shrank");

	write_crowd();
	ASSERT_STATUS(0, run_shell("ksonde diff ksonde.data ksonde.data -o diff.html"));
	browser_open(browser, scratch_path("diff.html"));
	EXPECT_CONTAINS(browser_text(browser, "#calls div"), "…+0x2200|");
}

TEST(events_links_the_way_back_and_a_comparison)
{
	struct browser *browser = browser_start();

	check_events(_metadata, browser);
	check_links(_metadata, browser);
	check_comparison(_metadata, browser);
	browser_stop(browser);
}

/* As "name weight|name weight". */
static char *reported_relatives(const char *function, const char *list)
{
	yajl_val json = json_parse(
		run_shell("ksonde report --json --weight samples --view callers --function %s",
			  function)
			.out);
	char *text = "";

	for (size_t i = 0; i < json_length_at(json, "%s", list); i++)
		text = xasprintf("%s%s%s %ld", text, i ? "|" : "",
				 json_string_at(json, "%s/%zu/name", list, i),
				 json_integer_at(json, "%s/%zu/weight", list, i));
	return text;
}

static void check_recursion(struct __test_metadata *_metadata, struct browser *browser)
{
	static const char *const functions[] = { "main", "eval", "apply", "alloc" };
	static const char *const lists[] = { "callers", "callees" };
	struct synthetic recording = synthetic_start("ksonde.data");

	repeat(&recording, 1, "main eval");
	repeat(&recording, 2, "main eval@1 eval@2 eval@3 alloc");
	repeat(&recording, 4, "main eval apply eval apply");
	repeat(&recording, 8, "main eval apply eval alloc");
	repeat(&recording, 16, "main apply eval apply alloc eval");
	recording.next.flags |= SINK_SAMPLE_GUESSED;
	repeat(&recording, 32, "main eval alloc");
	synthetic_finish(&recording);
	export_and_open(_metadata, browser, "--weight samples");
	EXPECT_TEXT("stacks guessed50.8%", "#figures .bad");
	EXPECT_STREQ("alloc 42|apply 4", reported_relatives("eval", "callees"));
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		browser_type(browser, xasprintf("/%s", functions[i]));
		browser_press(browser, "Enter");
		EXPECT_TEXT(functions[i], "#selected");
		for (size_t list = 0; list < ARRAY_SIZE(lists); list++) {
			char *shown = browser_value(
				browser,
				"[...document.querySelectorAll('#%s .name')].map(cell => "
				"`${cell.title} ${parseInt(cell.previousSibling.textContent)}`).join('|')",
				lists[list]);

			EXPECT_STREQ(reported_relatives(functions[i], lists[list]), shown);
		}
		browser_press(browser, "Escape");
	}
}

/* Of 100,000: 500 in one wide frame "needle", and 700 in as many that are too narrow to draw. */
static void write_haystack(void)
{
	struct synthetic recording = synthetic_start("ksonde.data");

	synthetic_sample(&recording, "main compute", 68800);
	synthetic_sample(&recording, "main [preempted]", 20000);
	synthetic_sample(&recording, "main operator()", 4000);
	synthetic_sample(&recording, "main operator+", 6000);
	synthetic_sample(&recording, "main needle needle", 500);
	for (int i = 0; i < 700; i++)
		synthetic_sample(&recording, xasprintf("main straw%d needle leaf", i), 1);
	synthetic_finish(&recording);
}

static void check_searches(struct __test_metadata *_metadata, struct browser *browser,
			   const char *status)
{
	static const char *const cases[][2] = {
		{ "[preempted]", "20.0% matches" },
		{ "[sleeping]", "0.0% matches" },
		{ "[sleeping]|[preempted]", "20.0% matches" },
		{ "operator()", "4.0% matches" },
		{ "needle", "1.2% matches" },
		{ "^straw[0-9]+$", "0.7% matches" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		browser_type(browser, xasprintf("/%s", cases[i][0]));
		EXPECT_TEXT(cases[i][1], status);
		browser_press(browser, "Escape");
	}
}

TEST(relatives_and_searches_give_the_true_shares)
{
	struct browser *browser = browser_start();

	check_recursion(_metadata, browser);
	write_haystack();
	export_and_open(_metadata, browser, "");
	check_searches(_metadata, browser, "#matches");
	ASSERT_STATUS(0, run_shell("ksonde export -o flame.svg"));
	browser_open(browser, scratch_path("flame.svg"));
	check_searches(_metadata, browser, "#header > text:last-child");
	browser_type(browser, "/[preempted]");
	EXPECT_TEXT("[preempted]", ".match text");
	browser_click(browser, ".match rect");
	EXPECT_TEXT("all|app|main|[preempted]", "#frames g:not(.hidden) text");
	browser_click(browser, "button");
	EXPECT_TEXT("", "#frames .hidden");
	browser_stop(browser);
}

TEST_HARNESS_MAIN
